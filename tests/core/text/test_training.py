from collections import Counter

import pytest

from mtfarm.core.text import training_pairs as training
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence, segment
from mtfarm.core.text.training_pairs import training_pairs

A, B = MARKS[:2]
RAW = Convention("en", "de")


def transform(source, target, convention=RAW):
    return list(training_pairs([(source, target)], convention, Counter()))


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("{a} has {b}", "{b} gehört {a}", [(f"{A} has {B}", f"{B} gehört {A}")]),
        ("2 of {n}", "zwei von {n}", [(f"2 of {A}", f"zwei von {A}")]),
        ("1,500 or 2.5 g", "2,5 oder 1.500 g", [(f"{A} or {B} g", f"{B} oder {A} g")]),
        (f"a {B} b", "c 3", [("a b", "c 3")]),
        (" - <b>Go  on</b>", "- <b>Weiter</b> ", [("Go on", "Weiter")]),
        ("STOP {X}", "HALT {X}", [(f"stop {A}", f"halt {A}")]),
        ("The UN", "UNO", [("The UN", "UNO")]),
        ("Go. Take 2.", "Geh. Nimm 2.", [("Go.", "Geh."), (f"Take {A}.", f"Nimm {A}.")]),
        ("Go.\tNow.", "Geh jetzt.", [("Go. Now.", "Geh jetzt.")]),
    ],
)
def test_forms(source, target, expected):
    assert transform(source, target) == expected


def test_sentences_that_do_not_correspond_stay_together():
    long = "This sentence is a great deal longer than the other."
    assert len(transform(f"Yes. {long}", f"{long} Ja.")) == 1
    assert len(transform("Take {x}. Go on.", "Nimm das. Geh {x}.")) == 1


def test_conventions():
    tokenized = Convention("en", "de", tokenized=True)
    assert transform("1. STOP  %s . Go", "A . B", tokenized) == [("1. STOP %s . Go", "A . B")]
    assert transform("Go", "Geh", Convention("en", "de", lowercase=True)) == [("go", "geh")]


def test_what_is_left_out_is_counted():
    counts = Counter()
    empty = [("", "a"), ("a", " "), ("***", "***"), ("a", "<b></b>")]
    long = [("Go on. " * 2500,) * 2, ("a", "好" * 5000), ("a" * 9000, "b"), ("a 1 " * 40,) * 2]
    assert list(training_pairs([*empty, *long, ("a", "b")], RAW, counts)) == [("a", "b")]
    assert counts == {"empty": 4, "too_long": 4}


@pytest.mark.parametrize(("corpus", "lang"), [("multi30k", "de"), ("python-docs", "es")])
def test_real_pairs_look_like_what_translation_sends(data, corpus, lang):
    convention = Convention("en", lang)
    sources, targets = (list(read_lines(data / corpus / f"dev.{side}")) for side in ("en", lang))
    pairs = list(training_pairs(zip(sources, targets, strict=True), convention, Counter()))
    for source, target in pairs:
        marks = MARK.findall(source)
        assert marks == sorted(MARK.findall(target)) == list(MARKS[: len(marks)])
    parts = (part for line in sources for part in segment(line, convention, lambda _: True))
    sent = {part.text for part in parts if isinstance(part, Sentence)}
    assert sum(source in sent for source, _ in pairs) > 0.9 * len(pairs)


@pytest.mark.parametrize(("corpus", "lang"), [("multi30k", "de"), ("python-docs", "es")])
def test_plain_pairs_come_out_the_same_without_their_shortcut(data, corpus, lang, monkeypatch):
    sides = (read_lines(data / corpus / f"dev.{side}") for side in ("en", lang))
    pairs = [*zip(*sides, strict=True), ("a) Go", "Geh"), ("Go  on", "GEH"), ("Go", "Geh\xa0")]
    assert sum(all(map(training.is_plain, pair)) for pair in pairs) > 100
    quick = list(training_pairs(pairs, RAW, Counter()))
    monkeypatch.setattr(training, "is_plain", lambda line: False)
    assert quick == list(training_pairs(pairs, RAW, Counter()))
