import random

import pytest

from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.tokenizer import space_separated
from mtfarm.core.translate import line_lists
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines

A, B = MARKS[:2]
RAW = Convention("en", "de")
TOKENIZED = Convention("en", "de", tokenized=True)


class Engine:
    """Answers with `answer(sentence)`, a list of texts with their links."""

    def __init__(self, answer, limit=1000):
        self.answer, self.limit = answer, limit

    carries = Carries.EVERYTHING

    def fits(self, sentence):
        return len(sentence) <= self.limit

    def translate(self, sentences, nbest, pairs):
        return [
            [
                Hypothesis(text, -n, {"f": 1}, links)
                for n, (text, links) in enumerate(self.answer(s))
            ]
            for s in sentences
        ]


def reverse(sentence):
    words = sentence.split(" ")
    return [(" ".join(words[::-1]), [(i, len(words) - 1 - i) for i in range(len(words))])]


def linked(line, answer=reverse, convention=RAW, limit=1000):
    [result] = translate_lines(Engine(answer, limit), [line], convention)
    text, links = result.hypotheses[0].text, result.hypotheses[0].links
    return text, links if links is None else " ".join(f"{i}-{j}" for i, j in links)


@pytest.mark.parametrize(
    ("line", "text", "links"),
    [
        ("a  b c", "c b a", "0-2 1-1 2-0"),
        ("  1. Aa bb. Cc d\te", "  1. bb. Aa d Cc\te", "0-0 1-2 2-1 3-4 4-3 5-5"),
        ("see `x y z` now", "now `x y z` see", "0-4 1-1 2-2 3-3 4-0"),
        ('go <a id="x">here</a>', '<a id="x">here</a> go', "0-2 1-0 2-1"),
        ("STRAßE ZU", "ZU STRASSE", "0-1 1-0"),
        ("a\xa0b c", "c b a", "0-1 0-2 1-0"),
        ("%s has %d", "%s has %d", "0-0 1-1 2-2"),
    ],
)
def test_links_count_the_words_of_the_lines(line, text, links):
    assert linked(line) == (text, links)


def test_links_cross_the_cuts_of_a_long_line():
    assert linked(" a b , c d", convention=TOKENIZED, limit=5) == (
        " , b a d c",
        "0-2 1-1 2-0 3-4 4-3",
    )
    assert linked("abcd e", lambda s: [("x y", [(0, 1)])], limit=2) == ("x yx y x y", "0-1 0-2 1-4")


def test_links_follow_the_spaces_that_a_language_adds_or_drops():
    def answer(text):
        return lambda _: [(text, [(0, 0)])]

    assert linked("一。二。", answer("Yes."), Convention("zh", "en")) == ("Yes. Yes.", "0-0 0-1")
    assert linked("One. Two.", answer("好。"), Convention("en", "zh")) == ("好。好。", "0-0 1-0")


@pytest.mark.parametrize(
    ("answer", "links", "expected"),
    [
        ("Dateien übrig", [(1, 0), (2, 1)], ("{n} Dateien übrig", "0-0 1-1 2-2")),
        (
            f"{A} {B} <b> übrig Dateien",
            [(1, 4), (2, 3), (2, 2)],
            ("{n} übrig Dateien", "0-0 1-2 2-1"),
        ),
        (f" {A}  Dateien\u2028übrig", [(1, 1)], ("{n} Dateien übrig", "0-0 1-1 1-2")),
        (f"{A} Dateien", [(9, 1), (1, 9)], ("{n} Dateien", "0-0")),
    ],
)
def test_links_follow_a_repair(answer, links, expected):
    assert linked("{n} files left", lambda _: [(answer, links)]) == expected


def test_without_links_from_the_engine_there_are_none_and_no_work_for_them(monkeypatch):
    monkeypatch.setattr(line_lists, "locate", None)
    assert linked("One {x}. Two.", lambda s: [(s, None)]) == ("One {x}. Two.", None)
    assert linked("One. Two.", lambda s: [(s, [] if s == "One." else None)])[1] is None
    assert linked("***") == ("***", None)


@pytest.mark.parametrize("convention", [RAW, TOKENIZED])
def test_every_word_is_linked_to_itself_in_every_hypothesis(convention):
    rng = random.Random(1)
    forms = ["w#", "w#", "W#.", "W#", "{v#}", "`c# d#`", "9#", "<i>w#</i>", "`x#\xa0y#`", "(w#),"]

    def shuffles(sentence):
        words = sentence.split(" ")
        for _ in range(3):
            order = rng.sample(range(len(words)), len(words))
            yield " ".join(words[i] for i in order), [(i, j) for j, i in enumerate(order)]

    lines = [
        "".join(
            rng.choice(forms).replace("#", str(n)) + rng.choice([" ", " ", " ", "  ", "\t"])
            for n in range(rng.randint(1, 15))
        )
        for _ in range(200)
    ]
    results = translate_lines(Engine(shuffles, 25), lines, convention, 5)
    checked = 0
    for line, result in zip(lines, results, strict=True):
        source = space_separated(line)
        for hypothesis in result.hypotheses:
            if hypothesis.features:
                target = space_separated(hypothesis.text)
                assert sorted(hypothesis.links) == [
                    (i, target.index(w)) for i, w in enumerate(source)
                ]
                checked += 1
    assert checked > 500
