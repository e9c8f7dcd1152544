"""Systems that are trained on typeset text, or that write the capitals of other languages."""

import warnings

import pytest

import mtfarm


@pytest.fixture
def corpus_of(warm, write):
    def add(lang, pairs):
        table = "".join(f"{source}\t{target}\n" for source, target in pairs)
        return warm.add_corpus(write("pairs.tsv", table), langs=("en", lang))

    return add


@pytest.fixture
def system_of(warm, corpus_of):
    def train(lang, pairs):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # It is a toy's text.
            return warm.train_phrase(corpus_of(lang, pairs * 3)).wait()

    return train


@pytest.mark.parametrize(
    ("lang", "pairs", "line", "expected"),
    [
        (
            "el",
            [("emergency exit", "έξοδος κινδύνου"), ("exit", "έξοδος")],
            "EMERGENCY EXIT",
            "ΕΞΟΔΟΣ ΚΙΝΔΥΝΟΥ",
        ),
        ("nl", [("ice is cold", "ijs is koud"), ("ice", "ijs")], "Ice is cold", "IJs is koud"),
    ],
)
def test_a_target_is_spelled_as_its_language_asks(warm, system_of, lang, pairs, line, expected):
    assert warm.translate(system_of(lang, pairs), [line]).lines() == [expected]


def test_a_saved_system_reads_every_typography_as_that_of_its_corpus(system_of, tmp_path):
    pairs = [("the man’s gui\xadtar", "la guitare de l’hom\xadme"), ("gui\xadtar", "guitare")]
    system_of("fr", [*pairs, ("«\xa0yes\xa0»", "«\xa0oui\xa0»")]).save(tmp_path / "saved")
    lines = ["The man's guitar", "The\xa0man’s guitar\u200e", "The Man's Guitar", "«yes»", '"yes"']
    found = mtfarm.load(tmp_path / "saved").translate(lines)
    assert found == ["La guitare de l’homme"] * 3 + ["«\xa0oui\xa0»"] * 2


def test_cleaning_finds_duplicates_that_differ_only_in_typography(warm, corpus_of):
    pairs = [("It’s a wo\xadman", "Eine\xa0Frau"), ("It's a woman", "Eine Frau"), ("\u200e", "Ja")]
    cleaned = warm.clean(corpus_of("de", pairs), drop_wrong_language=False)
    assert cleaned.source.lines() == ["It’s a wo\xadman"]
    assert (cleaned.stats["dropped"]["duplicate"], cleaned.stats["dropped"]["empty"]) == (1, 1)
