"""Aligning, importing, saving and scoring links through the public API."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

import mtfarm
from mtfarm import InputError
from mtfarm.core.align.settings import AlignSettings
from mtfarm.workers.kinds.align.words import Align
from mtfarm.workers.kinds.data.tokens import EncodeCorpus


@pytest.fixture
def little(warm, write):
    sides = write("a.de", "a b c\nd e\n\n"), write("a.en", "x y\nz\nw\n")
    return warm.add_corpus(*sides, langs=("de", "en"), tokenized=True)


def test_saved_links_import_as_they_were_and_score_no_errors(warm, captions, tmp_path):
    corpus = captions(warm, "train", 3000)
    alignment = warm.align(corpus, name="links")
    alignment.save(path := tmp_path / "links")
    assert len(path.read_text().split("\n")) == 3001
    warm.import_alignment(corpus, path).save(tmp_path / "again")
    assert (tmp_path / "again").read_text() == path.read_text()
    assert warm.get("links").score(path) == {
        "aer": 0,
        "precision": 100,
        "recall": 100,
        "pairs": 3000,
    }


def test_the_links_of_raw_text_count_the_saved_tokens(warm, captions, tmp_path):
    paths = [tmp_path / name for name in ("links", "de", "en")]
    warm.align(captions(warm, "train", 3000, tokenized=False)).save(*paths)
    linked = []
    for links, source, target in zip(*(p.read_text().splitlines() for p in paths), strict=True):
        pairs = (map(int, link.split("-")) for link in links.split())
        linked += [(source.split()[i], target.split()[j]) for i, j in pairs]
    dogs = [target for source, target in linked if source == "Hund"]
    assert dogs.count("dog") > 0.9 * len(dogs) > 100


def test_a_dictionary_and_a_drawing(warm, write, tmp_path):
    sides = "Hund <b> bellt\nHund .\nHund =rennt\n", "dog & barks\ndog .\nhound =runs\n"
    corpus = warm.add_corpus(*map(write, "st", sides), langs=("de", "en"), tokenized=True)
    alignment = warm.import_alignment(corpus, write("links", "0-0 2-2\n0-0 1-1\n0-0 1-1\n"))
    alignment.save_dictionary(tmp_path / "words.csv", min_count=1)
    assert (tmp_path / "words.csv").read_text("utf-8-sig").replace('"', "").splitlines() == [
        "de,en,links,p(en | de),p(de | en)",
        "'=rennt,'=runs,1,1.0,1.0",
        "bellt,barks,1,1.0,1.0",
        "Hund,dog,2,0.6667,1.0",
        "Hund,hound,1,0.3333,1.0",
    ]
    alignment.save_drawing(1, tmp_path / "first.svg")
    drawing = ElementTree.parse(tmp_path / "first.svg")
    words = [text.text for text in drawing.iterfind("{*}text")]
    assert words == ["Hund", "<b>", "bellt", "dog", "&", "barks"]
    assert len(drawing.findall("{*}rect")) == 2
    with pytest.raises(InputError, match="line"):
        alignment.save_drawing(4, tmp_path / "none.svg")


@pytest.mark.parametrize("model", ["hmm", "ibm4"])
def test_shards_give_the_links_of_one_job(warm, captions, tmp_path, model):
    corpus, settings = captions(warm, "train", 9000), AlignSettings(model, iterations=1)
    job = replace(Align(EncodeCorpus(corpus._ref), settings), shard_batches=1)
    whole = warm.align(corpus, model, iterations=1)
    sharded = mtfarm.Alignment._ask(warm._session, job, "in shards")
    whole.save(tmp_path / "whole")
    sharded.save(tmp_path / "sharded")
    assert (tmp_path / "sharded").read_text() == (tmp_path / "whole").read_text()
    assert sharded.stats == whole.stats
    kinds = [step["kind"] for step in sharded.lineage()]
    assert (kinds.count("count_links"), kinds.count("link_shard")) == (
        3 * len(settings.schedule),
        3,
    )


def test_the_order_and_spacing_of_imported_links_do_not_count(warm, little, write):
    clean, messy = (
        write("clean", "0-0 2-1\n1-0\n\n"),
        write("messy", "\ufeff2-1\t0-0 \r\n1-0\r\n\r\n"),
    )
    assert warm.import_alignment(little, clean).id == warm.import_alignment(little, messy).id


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0-0\n0-0\n", "has 2 lines and a.de has 3"),
        ("0-0\n0:0\n\n", "line 2: '0:0' is not a link"),
        ("0-0\n0-0 1-\n\n", "line 2: '1-' is not a link"),
        ("0-2\n0-1\n\n", "line 1: .* put the source position first"),
        ("3-2\n2-1\n\n", "count them from 0"),
    ],
)
def test_links_that_do_not_fit_are_refused(warm, little, write, content, message):
    with pytest.raises(InputError, match=message):
        warm.import_alignment(little, write("links", content)).wait()


def test_an_alignment_serves_only_its_own_corpus(warm, little):
    with pytest.raises(InputError, match="another corpus"):
        warm.train_phrase(little.reversed(), alignment=warm.align(little))


def test_links_that_count_spaces_get_a_warning_on_raw_text(warm, write):
    sides = write("a.de", "Ein Hund.\n" * 12), write("a.en", "A dog.\n" * 12)
    corpus = warm.add_corpus(*sides, langs=("de", "en"))
    fitting = warm.import_alignment(corpus, write("ours", "0-0 1-1 2-2\n" * 12))
    assert fitting.stats["warnings"] == []
    with pytest.warns(UserWarning, match="seem to count what spaces separate"):
        warm.import_alignment(corpus, spaced := write("spaced", "0-0 1-1\n" * 12)).wait()
    with pytest.warns(UserWarning, match="seem to count what spaces separate"):
        fitting.score(spaced)
