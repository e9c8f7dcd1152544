from itertools import product

import pytest

from mtfarm.core.auto.budget import AutoSettings, Budget, Capacity
from mtfarm.core.auto.small_corpus import MIN_WORDS, with_advice
from mtfarm.core.errors import InputError

LAPTOP, FARM = Capacity(2, 0, 2), Capacity(32, 4, 8)
TINY, CAPTIONS, NEWS = (500, 6000), (29_000, 320_000), (273_000, 7_900_000)


def plan(size, minutes, farm=LAPTOP, init=False, **settings):
    return Budget(*size, AutoSettings(minutes, **settings), farm, init).plan()


@pytest.mark.parametrize(
    ("arguments", "models", "reason"),
    [
        ((TINY, 10), ["brnn"], "need 100,000 words"),
        ((TINY, 10, LAPTOP, True), ["neural", "brnn"], "combination"),
        ((NEWS, 10, LAPTOP, True), ["neural"], "combination"),
        ((CAPTIONS, 10, Capacity(8, 0, 0)), [], "no live worker"),
        (((5_000_000, 10**8), 10), [], "time to read only"),
        ((CAPTIONS, 10), ["neural"], "combination"),
        ((CAPTIONS, 120), ["neural", "brnn", "channel"], "other direction"),
        ((NEWS, 10), [], "would need"),
        ((NEWS, 3), [], "random pairs, for lack of time"),
        ((NEWS, 30, FARM), ["neural"], "4 GPUs"),
        ((NEWS, None), ["neural", "brnn", "channel"], "until dev stops improving"),
    ],
)
def test_the_plan_fits_the_corpus_the_time_and_the_farm(arguments, models, reason):
    found = plan(*arguments)
    assert (list(found.models), reason in str(found)) == (models, True)


@pytest.mark.parametrize(
    ("size", "minutes", "farm"),
    list(
        product(
            [TINY, CAPTIONS, NEWS], [2, 10, 600], [Capacity(1, 0, 1), LAPTOP, Capacity(8, 1, 8)]
        )
    ),
)
def test_one_device_s_models_and_the_last_steps_fit_the_minutes(size, minutes, farm):
    for engines in ("phrase", "neural"), ("neural",):
        found = plan(size, minutes, farm, engines=engines)
        seconds = (
            60 * sum(found.models.values()) + found.rescoring_seconds + found.combining_seconds
        )
        assert seconds + found.take_back_seconds <= 60 * minutes
        assert found.phrase_pairs or found.models


@pytest.mark.parametrize(
    ("size", "minutes", "engines", "tables"),
    [
        (CAPTIONS, 10, "phrase hiero neural", "phrase"),
        (CAPTIONS, 60, "phrase hiero neural", "phrase hiero"),
        (NEWS, None, "phrase hiero neural", "phrase"),
        (NEWS, 60, "phrase hiero", "phrase hiero"),
        (NEWS, 5, "phrase hiero", "phrase"),
        (CAPTIONS, 10, "hiero neural", "hiero"),
    ],
)
def test_a_grammar_is_built_where_it_pays(size, minutes, engines, tables):
    assert plan(size, minutes, engines=tuple(engines.split())).tables == tuple(tables.split())


@pytest.mark.parametrize(
    ("size", "minutes", "engines", "refusal"),
    [
        (TINY, 1, "phrase hiero neural", None),
        (CAPTIONS, 10, "phrase hiero neural", None),
        (NEWS, None, "phrase hiero neural", None),
        (NEWS, 15, "phrase", None),
        (NEWS, 15, "phrase neural", "no time"),
        (NEWS, 3, "phrase", "no time"),
        ((5_000_000, 10**8), None, "phrase", "add little"),
        (CAPTIONS, 10, "neural", "no dev set"),
    ],
)
def test_held_out_pairs_are_taken_back_where_that_is_cheap(size, minutes, engines, refusal):
    found = plan(size, minutes, engines=tuple(engines.split()))
    assert bool(found.take_back_seconds) == (refusal is None)
    assert (refusal or "the tables learn") in found.reasons[-1]


def test_taking_back_comes_out_of_the_networks_time_unless_nothing_is_held_out():
    taking, given = (
        Budget(*CAPTIONS, AutoSettings(10), LAPTOP, False, holds_out=holds_out).plan()
        for holds_out in (True, False)
    )
    gained = 60 * (given.models["neural"] - taking.models["neural"])
    assert gained == pytest.approx(taking.take_back_seconds, abs=1) != 0
    assert (given.take_back_seconds, "held-out" in str(given)) == (0, False)


def test_a_small_corpus_is_told_what_to_start_from():
    found = plan(TINY, 10)
    assert with_advice(found, MIN_WORDS, ("en", "pl")) == found
    (advice,) = (advised := with_advice(found, 6000, ("en", "pl"))).warnings
    assert advice == advised.reasons[-1]
    assert "--langs en pl --name pretrained-pl`" in advice
    assert "--langs en pl --init pretrained-pl`" in advice


def test_engines_limit_the_members():
    only = plan(TINY, 5, engines=("neural",))
    assert (only.phrase_pairs, list(only.models), only.combining_seconds) == (0, ["neural"], 0)
    assert plan(CAPTIONS, 60, engines=("phrase",)).models == {}
    with pytest.raises(InputError, match="phrase, hiero, neural"):
        AutoSettings(engines=("moses",))
