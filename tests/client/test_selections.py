"""Selecting and cleaning through the public API."""

import csv

import numpy as np
import pytest
import sqlalchemy as sa

import mtfarm
from mtfarm import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*estimate the discounts")


@pytest.fixture(scope="module")
def pool(warm, captions):
    return captions(warm, "train", 3000)


@pytest.fixture(scope="module")
def dev(warm, captions):
    return captions(warm, "dev", 150)


def pairs(corpus):
    return list(zip(corpus.source, corpus.target, strict=True))


def row_of(farm, selection):
    query = sa.text(f"SELECT * FROM selections WHERE job_id = '{selection.wait().id}'")
    (row,) = farm._session.database.execute(query)
    return row


@pytest.mark.parametrize("method", ["fda5", "infrequent", "cross-entropy", "random"])
def test_a_selection_is_a_row_and_a_corpus_of_those_lines(warm, pool, dev, method):
    selection = warm.select(pool, like=dev, method=method, words=4000)
    row, everything = row_of(warm, selection), pairs(pool)
    numbers = np.load(f"{warm._session.store.url}/{row.line_numbers}")
    assert (row.pool_id, row.method, row.lines) == (pool.id, method, len(numbers))
    assert pairs(warm.get(selection.id)) == [everything[n] for n in numbers]
    assert 3950 < selection.stats["source_words"] <= 4000
    known = set(" ".join(selection.source).split())
    wanted = " ".join(dev.source).split()
    assert selection.stats["unknown"] == sum(word not in known for word in wanted)
    assert selection.stats["coverage"][0] == pytest.approx(
        len(known & set(wanted)) / len(set(wanted))
    )


def test_selecting_beats_chance_and_serves_wherever_a_corpus_does(warm, pool, dev):
    chosen, drawn = (warm.select(pool, like=dev, method=m, words=4000) for m in ("fda5", "random"))
    assert chosen.stats["coverage"][1] > drawn.stats["coverage"][1] + 0.1
    rows = warm.evaluate(
        [warm.train_phrase(c) for c in (drawn, chosen)], dev, metrics="bleu"
    ).rows()
    assert rows[1]["bleu"] > rows[0]["bleu"] + 3
    again = warm.select(chosen.reversed() + drawn.reversed(), like=dev.target, words=500)
    assert again.langs == ("en", "de")
    assert set(pairs(again.reversed())) < set(pairs(pool))


def test_only_the_source_of_like_is_read_and_a_text_can_be_the_pool(warm, pool, dev):
    selection = warm.select(pool, like=dev, words=4000)
    assert selection.id == warm.select(pool, like=dev.source, words=4000).id
    text = warm.select(pool.source, like=dev, words=4000)
    assert (type(warm.get(text.id)), text.lines()) == (mtfarm.Text, selection.source.lines())
    assert row_of(warm, text).pool_id == pool.source.id


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "tfidf"}, "fda5, infrequent, cross-entropy, random"),
        ({"like": None}, "needs like="),
        ({"like": "dev.de"}, "like must be a Corpus"),
        ({"words": 0.5}, "words must be"),
        ({"decay": 1.5}, "decay must be"),
        ({"threshold": 3}, "no setting threshold="),
    ],
)
def test_bad_arguments(warm, pool, dev, keywords, message):
    with pytest.raises(InputError, match=message):
        warm.select(pool, **{"like": dev} | keywords)
    with pytest.raises(InputError, match="languages don't match"):
        warm.select(pool, like=dev.target)


def test_cleaning_counts_and_keeps_what_it_drops(warm, write, tmp_path):
    source = write("a.de", 'Ein Haus.\n=1+1 "Öl"\nEin Haus.\nHallo Welt\nEin Baum.\n')
    target = write("a.en", "A house.\n\nA house.\nHallo Welt\nA tree.\n")
    other = write("b.en", "One house.\nx\ny\nz\nOne tree.\n")
    corpus = warm.add_corpus(source, [target, other], langs=("de", "en"))
    cleaned = warm.clean(corpus, name="clean")
    assert pairs(cleaned) == [("Ein Haus.", "A house."), ("Ein Baum.", "A tree.")]
    assert (cleaned.stats["references"], sum(cleaned.stats["dropped"].values())) == (2, 3)
    assert warm.get("clean").dropped[1:] == [
        mtfarm.Dropped(3, "duplicate", "Ein Haus.", "A house."),
        mtfarm.Dropped(4, "untranslated", "Hallo Welt", "Hallo Welt"),
    ]
    assert row_of(warm, cleaned).method == "clean"
    for name, delimiter in ("dropped.csv", ","), ("dropped.tsv", "\t"):
        cleaned.save_dropped(tmp_path / name)
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file, delimiter=delimiter))
        assert rows[:2] == [["line", "reason", "de", "en"], ["2", "empty", '\'=1+1 "Öl"', ""]]
    with pytest.raises(InputError, match="also open"):
        cleaned.save_dropped(tmp_path / "dropped.xlsx")
    assert warm.clean(cleaned).dropped == []
    with pytest.raises(InputError, match=r"alone has \.dropped"):
        corpus.save_dropped(tmp_path / "none.csv")
