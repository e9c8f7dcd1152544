"""Corpora from JSON Lines, Parquet and WMT's formats, and the columns that they keep."""

import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from mtfarm import Doubt, InputError, Review

LANGS = {"langs": ("en", "de")}
WORDS = ["red", "green", "blue", "big", "small", "old"]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def sgml(kind, *documents):
    """Each document is its `sysid`, its `docid` and its texts."""
    lines = [f'<{kind} srclang="any" trglang="de">']
    for sysid, docid, *texts in documents:
        segments = (f'<seg id="{n}">{text}</seg>' for n, text in enumerate(texts, 1))
        lines += [f'<doc sysid="{sysid}" docid="{docid}">', *segments, "</doc>"]
    return "\n".join([*lines, f"</{kind}>"])


@pytest.fixture
def records():
    return [
        {"doc": word, "translation": {"en": f"a {word} dog", "de": f"ein {word}er Hund"}}
        for word in WORDS
    ]


def test_records_without_columns_are_the_same_corpus_as_a_table(warm, write):
    table = warm.add_corpus(write("a.tsv", "dog\tHund\n"), **LANGS)
    path = write("a.jsonl", jsonl([{"translation": {"en": "dog", "de": "Hund"}}]))
    assert warm.add_corpus(path, **LANGS).id == warm.add_corpus(path, path, **LANGS).id
    assert warm.add_corpus(path, **LANGS).id == table.id
    assert warm.add_text(path, lang="de").lines() == ["Hund"]
    assert table.columns() == {}
    assert [*table._result] == ["sides"]


def test_columns_follow_their_pairs(warm, write, records):
    corpus = warm.add_corpus(write("a.jsonl", jsonl([*records, records[0]])), **LANGS)
    plain = warm.add_corpus(write("a.tsv", "a plain dog\tein Hund\n"), **LANGS)
    assert (plain + corpus + plain).columns() == {"doc": [None, *WORDS, "red", None]}
    assert corpus.reversed().columns() == corpus.columns()
    cleaned = warm.clean(corpus, drop_wrong_language=False)
    parts = *corpus.split(2), cleaned, warm.select(corpus, method="random", words=6)
    for part in parts:
        assert 0 < len(lines := part.source.lines()) < 7
        assert part.columns()["doc"] == [line.split()[1] for line in lines]


@pytest.mark.parametrize("name", ["out.jsonl.gz", "out.parquet"])
def test_a_saved_corpus_reads_back_the_same(warm, write, tmp_path, name):
    records = [
        {"doc_id": "a", "n": 1, "source": "dog", "references": ["Hund", "Köter"]},
        {"doc_id": "b", "n": 2, "tags": ["x"], "source": "cat", "references": ["Katze"]},
    ]
    corpus = warm.add_corpus(write("a.jsonl", jsonl(records)), **LANGS)
    assert corpus.stats["references"] == 2
    corpus.save(path := tmp_path / name)
    assert warm.add_corpus(path, **LANGS).id == corpus.id
    if name == "out.parquet":
        assert pq.read_table(path)["translation"][0].as_py() == {"en": "dog", "de": "Hund"}


def test_test_sets_are_paired_by_their_ids(warm, write):
    source = write("s.sgm", sgml("srcset", ("", "a", "one", "two"), ("", "b", "three")))
    documents = [("A", "b", "drei"), ("A", "a", "eins", "zwei"), ("B", "a", "1", "2")]
    corpus = warm.add_corpus(source, write("r.sgm", sgml("refset", *documents)), **LANGS)
    assert corpus.target.lines() == ["eins", "zwei", "drei"]
    assert corpus.stats["references"] == 2
    assert corpus.columns() == {"doc_id": ["a", "a", "b"], "segment_id": [1, 2, 1]}
    with pytest.raises(InputError, match="lacks segment 1 of the document 'b'"):
        warm.add_corpus(source, write("few.sgm", sgml("refset", *documents[1:])), **LANGS)
    renamed = write("renamed.sgm", sgml("refset", ("A", "x", "eins", "zwei", "drei")))
    assert warm.add_corpus(source, renamed, **LANGS).target.lines() == corpus.target.lines()

    outputs = write("t.sgm", sgml("tstset", ("B", "suite", "x"), ("B", "b", "3"), *documents))
    with pytest.raises(InputError, match="column='A'"):
        warm.add_outputs({corpus: outputs})
    system = warm.add_outputs({corpus: outputs}, column="B")
    assert warm.translate(system, source).lines() == ["1", "2", "3"]


def test_a_folder_leaves_out_records_without_pairs(warm, write, tmp_path, records):
    write("a.jsonl", jsonl([*records, {"translation": {"en": "alone"}}]))
    write("log.jsonl", jsonl([{"event": "start"}]))
    with pytest.warns(UserWarning) as caught:
        assert warm.add_corpus(tmp_path, **LANGS).stats["lines"] == len(records)
    assert [str(warning.message).rpartition("/")[2] for warning in caught] == [
        "log.jsonl: It has no pairs of en and de, and is left out.",
        "a.jsonl: Left out for not having both en and de: 1 segment.",
    ]


def test_two_documents_or_folders_are_paired_by_their_keys(warm, write, tmp_path):
    for lang, strings in ("en", {"a": "dog", "b": "cat"}), ("de", {"b": "Katze", "a": "Hund"}):
        (tmp_path / lang).mkdir()
        write(f"{lang}/app.json", json.dumps(strings, indent=1))
    corpus = warm.add_corpus(tmp_path / "en/app.json", tmp_path / "de/app.json", **LANGS)
    assert (corpus.source.lines(), corpus.target.lines()) == (["dog", "cat"], ["Hund", "Katze"])
    assert warm.add_corpus(tmp_path / "en", tmp_path / "de", **LANGS).id == corpus.id
    with pytest.raises(InputError, match="must not be read as lines"):
        warm.add_text(tmp_path / "en/app.json", lang="en")


@pytest.mark.filterwarnings("ignore:.*taken as approved")
def test_a_review_sheet_is_a_memory_with_its_contexts(warm, write, tmp_path):
    corpus = warm.add_corpus(write("a.tsv", "+ Open\t+ Auf\n"), **LANGS)
    system = warm.add_outputs({corpus: write("a.de", "Draft\n")})
    approved = {"door": "+ Offen", "menu": "+ Öffnen"}
    doubts = (Doubt(1, "", "+ Open", text, "a.po", context) for context, text in approved.items())
    Review(doubts).save(sheet := tmp_path / "check.csv")
    entries = (f'msgctxt "{context}"\nmsgid "+ Open"\nmsgstr ""\n\n' for context in approved)
    warm.translate(system, write("a.po", "".join(entries)), memory=sheet).save(tmp_path / "de.po")
    saved = (tmp_path / "de.po").read_text()
    for context, text in approved.items():
        assert f'msgctxt "{context}"\nmsgid "+ Open"\nmsgstr "{text}"' in saved


def test_only_parquet_loads_pyarrow(write, tmp_path, records):
    write("a.jsonl", jsonl(records))
    write("a.sgm", sgml("refset", ("A", "a", "eins")))
    script = """import sys, mtfarm
with mtfarm.connect("home") as farm:
    farm.add_corpus("a.jsonl", langs=("en", "de")).save("b.jsonl")
    farm.add_text("a.sgm", lang="de")
print({"pyarrow", "numpy"} & {*sys.modules})"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"set()\n"
