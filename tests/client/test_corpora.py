import gzip
import os
import sqlite3
import unicodedata

import pytest
from toy_text import write_corpus

import mtfarm
from mtfarm import InputError
from mtfarm.files import inputs
from mtfarm.workers import texts

DE, EN = "Grüße\n\nein Haus\n", "Greetings\n\na house\n"
LANGS = {"langs": ("de", "en")}


@pytest.fixture
def corpus(farm, write):
    return farm.add_corpus(write("a.de", DE), write("a.en", EN), **LANGS)


def query(tmp_path, sql):
    with sqlite3.connect(tmp_path / "home" / "mtfarm.db") as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("bom.de", DE.replace("\n", "\r\n").encode("utf-8-sig"), None),
        ("wide.de", DE.rstrip().encode("utf-16"), None),
        ("mac.de.gz", gzip.compress(unicodedata.normalize("NFD", DE).encode()), None),
        ("old.de", DE.encode("cp1252"), "windows-1252"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_corpus_is_named_by_its_content(farm, corpus, write, name, content, encoding):
    sides = write(name, content), write("other.en", EN)
    assert farm.add_corpus(*sides, langs=("DE", "eng"), encoding=encoding).id == corpus.id


def test_a_table_is_the_same_corpus_as_its_two_columns(farm, write):
    table = write("a.tsv", "en\tde\nGreetings\tGrüße\na house\tein Haus\n")
    sides = write("a.de", "Grüße\nein Haus\n"), write("a.en", "Greetings\na house\n")
    assert farm.add_corpus(table, **LANGS).id == farm.add_corpus(*sides, **LANGS).id


def test_a_corpus_has_stats_and_a_row(corpus, tmp_path):
    assert corpus.stats == {"lines": 3, "source_words": 3, "target_words": 3, "references": 1}
    sql = f"SELECT source_lang, target_lang, lines FROM corpora WHERE job_id = '{corpus.id}'"
    assert query(tmp_path, sql) == [("de", "en", 3)]


def test_sides_of_different_lengths_are_refused_before_any_job_is_recorded(farm, write, tmp_path):
    with pytest.raises(InputError, match=r"b\.en has 1 line and .*a\.de has 3\."):
        farm.add_corpus(write("a.de", DE), write("b.en", "one"), **LANGS)
    assert query(tmp_path, "SELECT * FROM jobs") == []


def test_corpora_are_added_reversed_lowercased_and_saved(farm, corpus, tmp_path):
    both = (corpus + corpus).reversed()
    assert both.langs == ("en", "de")
    both.save(tmp_path / "out.en", tmp_path / "out.de.gz")
    assert (tmp_path / "out.en").read_text() == EN * 2
    assert gzip.decompress((tmp_path / "out.de.gz").read_bytes()).decode() == DE * 2
    lower = farm.add_corpus(corpus.source, corpus.target, lowercase=True, **LANGS)
    assert lower.source.lines() == ["grüße", "", "ein haus"]
    with pytest.raises(InputError, match="The languages don't match"):
        corpus + both
    with pytest.raises(InputError, match="lowercase=True"):
        corpus + lower


def test_a_text_spans_chunks(farm, write):
    lines = [f"line {n}" for n in range(2 * texts.CHUNK_LINES + 1)]
    assert farm.add_text(write("long", "\n".join(lines)), lang="en").lines() == lines


def test_a_split_is_a_partition_that_shares_no_sentence(farm, tmp_path):
    def pairs(corpus):
        return list(zip(corpus.source, corpus.target, strict=True))

    corpus = farm.add_corpus(*write_corpus(tmp_path, 400), **LANGS)
    train, dev, test = map(pairs, corpus.split(30, 0.1))
    assert (len(dev), len(test)) == (30, 40)
    assert sorted(train + dev + test) == sorted(pairs(corpus))
    assert not set(dev + test) & set(train)
    rows = query(tmp_path, "SELECT pool_id, lines FROM selections ORDER BY lines")
    assert rows == [(corpus.id, 30), (corpus.id, 40), (corpus.id, 330)]
    with pytest.raises(mtfarm.JobFailed, match="Cannot hold out 400 of 400"):
        corpus.split(400)[1].wait()


def test_a_file_is_read_again_only_when_it_has_changed(farm, write, monkeypatch):
    reads, read = [], inputs.read_lines
    monkeypatch.setattr(inputs, "_SETTLE_NS", 0)
    monkeypatch.setattr(inputs, "read_lines", lambda *how: reads.append(how) or read(*how))
    path = write("a.en", "one")
    assert farm.add_text(path, lang="en").id == farm.add_text(path, lang="en").id
    assert len(reads) == 1
    os.utime(write("a.en", "two"), ns=(0, 0))
    assert farm.add_text(path, lang="en").lines() == ["two"]


def test_adding_a_file_again_restores_its_lost_chunks(farm, corpus, tmp_path):
    for chunk in (tmp_path / "home" / "store" / "texts").iterdir():
        chunk.unlink()
    assert farm.add_corpus(tmp_path / "a.de", tmp_path / "a.en", **LANGS).target.lines()[2:] == [
        "a house"
    ]


def test_another_client_finds_a_result_by_name_or_id(farm, write, tmp_path):
    text = farm.add_text(write("a.de", DE), lang="de", name="greetings")
    with mtfarm.connect(tmp_path / "home") as other:
        for key in ("greetings", text.id, text.id[:8]):
            found = other.get(key)
            assert (type(found), found.id, found.lang) == (mtfarm.Text, text.id, "de")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, c: f.add_text("missing.txt", lang="de"), "missing.txt does not exist"),
        (lambda f, c: f.add_corpus(c.source, c.target, langs="de-en"), "langs must be two codes"),
        (lambda f, c: f.add_corpus(c.target, c.source, **LANGS), "is in en, and langs= says de"),
        (lambda f, c: f.add_corpus(c.source, **LANGS), "needs a target"),
        (lambda f, c: f.add_corpus(c.source, c.target, tokenized=True, **LANGS), "tokenized="),
        (lambda f, c: f.train_nmt(c, c.reversed()), "languages don't match"),
        (lambda f, c: f.train_nmt("train.tsv", c), "corpus must be a Corpus"),
        (lambda f, c: f.train_nmt(c, c, minute=5), "Did you mean minutes="),
        (lambda f, c: f.train_nmt(c, c, arch="lstm"), "Choose from transformer, rnnsearch"),
        (lambda f, c: f.train_nmt(c, c, name=""), "name must be"),
        (lambda f, c: f.train_nmt(c, c, priority="high"), "priority must be"),
        (lambda f, c: f.translate("toy", ["Haus"]), "system must be a System"),
        (lambda f, c: f.evaluate([], c), "at least one system"),
        (lambda f, c: f.get("nothing"), "Nothing has the name"),
        (lambda f, c: f.get(None), "Nothing has the name"),
        (lambda f, c: c.split(1.5), "Sizes must be"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(farm, corpus, call, message):
    with pytest.raises(InputError, match=message):
        call(farm, corpus)


def test_lower_case_follows_the_language_and_never_spreads_unasked(farm, write):
    path = write("a.tr", "IŞIK İstanbul\n")
    text = farm.add_text(path, lang="tr", lowercase=True)
    assert text.lines() == ["ışık istanbul"]
    with pytest.raises(InputError, match="One side has lowercase=True"):
        farm.add_corpus(text, path, langs=("tr", "en"))


def test_a_result_whose_file_is_lost_is_made_again_when_it_is_read(farm, write):
    lines = write("a", "".join(f"line {n}\n" for n in range(9)))
    _, part = farm.add_corpus(lines, lines, langs=("de", "en")).split(3)
    before = part.source.lines()
    farm._session.store.remove(part._result["sides"][0]["chunks"][0]["file"]["path"])
    assert part.source.lines() == before


def test_a_result_of_a_newer_mtfarm_is_refused_by_name(farm, corpus, tmp_path):
    corpus.wait()
    query(tmp_path, "UPDATE jobs SET edition = edition + 1")
    with pytest.raises(InputError, match=r"A newer mtfarm saved.*Upgrade"):
        farm.get(corpus.id)


def test_a_result_that_the_client_never_sees_is_not_made_for_ever(farm, write, monkeypatch):
    lines = write("a", "".join(f"line {n}\n" for n in range(9)))
    _, part = farm.add_corpus(lines, write("b", "b\n" * 9), langs=("de", "en")).split(3)
    path = part._result["sides"][0]["chunks"][0]["file"]["path"]
    store = farm._session.store
    monkeypatch.setattr(
        store, "exists", lambda asked, exists=store.exists: asked != path and exists(asked)
    )
    with pytest.raises(OSError, match=r"each time that it is made.*MTFARM_STORE"):
        part.source.lines()
