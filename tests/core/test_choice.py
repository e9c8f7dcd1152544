from mtfarm.core.auto.choice import choose


def table(*rows):
    return [{"score": score, "p_value": p} for score, p in rows]


def test_the_cheapest_system_that_none_beats_significantly_is_chosen():
    tables = [
        table((30, None), (33, 0.01), (33.4, 0.001)),
        table((33, None), (33.4, 0.2)),
        table((33.4, None)),
    ]
    chosen, why = choose(["phrase", "neural", "combined"], tables)
    assert chosen == 1
    assert why == [
        "Not phrase: combined is 3.4 BLEU better on dev (p = 0.001).",
        "Chose neural, with dev BLEU 33.0.",
        "Not combined: it costs more, and its gain of 0.4 is not significant (p = 0.200).",
    ]
    assert choose(["a", "b"], [table((30, None), (20, 0.001)), table((20, None))])[0] == 0
    assert choose(["a", "b"], [table((30, None), (32, 0.001)), table((32, None))])[0] == 1


def test_a_system_that_a_cheaper_one_beats_is_never_chosen():
    tables = [table((30, None), (29, 0.2), (31, 0.01)), table((29, None), (31, 0.07))]
    assert choose(["phrase", "neural", "rescored"], [*tables, table((31, None))])[0] == 2
