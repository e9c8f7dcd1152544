"""JSON Lines, Parquet and WMT's formats, without a farm."""

import datetime
import gzip
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

from mtfarm.core.documents.corpora import jsonl, parquet
from mtfarm.core.documents.corpora.line_inputs import format_of_lines
from mtfarm.core.documents.corpora.segments import read_both, read_one
from mtfarm.core.documents.formats import FORMATS, format_of
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_lines

EN_DE = "en", "de"

XML = """<?xml version="1.0" encoding="utf-8"?>
<dataset id="toy"><collection id="general">
<doc id="a" origlang="en" domain="news">
  <src lang="en"><p><seg id="1">Cats &amp; dogs</seg><seg id="2">Two</seg></p></src>
  <ref lang="de" translator="B">
    <p><seg id="2">zwo</seg><seg id="1">Miezen &amp; Hunde</seg></p></ref>
  <ref lang="de" translator="A">
    <p><seg id="1">Katzen &amp; Hunde</seg><seg id="2">Zwei</seg></p></ref>
  <hyp lang="de" system="X"><p><seg id="1">x1</seg><seg id="2"/></p></hyp>
  <hyp lang="de" system="Y"><p><seg id="1">y1</seg><seg id="2">y2</seg></p></hyp>
</doc>
<doc id="b" origlang="de" domain="talk">
  <src lang="en" translator="A"><p><seg id="1">Three</seg></p></src>
  <ref lang="de" translator="A"><p><seg id="1">Drei</seg></p></ref>
  <hyp lang="de" system="X"><p><seg id="1">x3</seg></p></hyp>
  <hyp lang="de" system="Y"><p><seg id="1">y3</seg></p></hyp>
</doc></collection><collection id="testsuites">
<doc id="s" origlang="en" testsuite="idioms">
  <src lang="en"><p><seg id="1">Suite</seg></p></src>
  <ref lang="de" translator="A"><p><seg id="1">unused</seg></p></ref>
  <hyp lang="de" system="X"><p><seg id="1">x4</seg></p></hyp>
</doc></collection></dataset>
"""


@pytest.fixture
def write(tmp_path):
    def write(name, content, encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        data = content if isinstance(content, bytes) else content.encode(encoding)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def both(path, langs=EN_DE):
    return list(read_both(FORMATS[format_of(path)].code.read_segments, path, langs, None))


def one(path, lang, **choice):
    read = FORMATS[format_of_lines(path, lang)].code.read_segments
    return [texts for texts, _ in read_one(read, path, lang, None, **choice)]


@pytest.mark.parametrize(
    ("record", "columns"),
    [
        ({"translation": {"de": "Hund", "en": "dog"}}, {}),
        ({"translation": {"en": "dog", "de": "Hund", "fr": "x"}}, {"translation": {"fr": "x"}}),
        ({"translation": {"language": ["de", "en"], "translation": ["Hund", "dog"]}}, {}),
        ({"translation": {"src": "dog", "tgt": "Hund"}}, {}),
        ({"id": "7", "de": "Hund", "en": "dog", "source": "web"}, {"id": "7", "source": "web"}),
        ({"German": "Hund", "English": "dog", "note": None}, {}),
        ({"sentence_eng_Latn": "dog", "sentence_deu_Latn": "Hund"}, {}),
        ({"sourceText": "dog", "targetText": "Hund", "source_id": "a"}, {"source_id": "a"}),
        ({"text": "dog", "translation": "Hund"}, {}),
        ({"src": "dog", "mt": "Köter", "ref": "Hund"}, {"mt": "Köter"}),
        ({"source": {"id": "1", "text": "dog"}, "target": "Hund"}, {"source": {"id": "1"}}),
        ({"lp": "de-en", "source": "Hund", "target": "dog"}, {"lp": "de-en"}),
        (
            {"lp": "en-de_DE", "source": "dog", "target": "Hund", "original_target": "Köter"},
            {"lp": "en-de_DE", "original_target": "Köter"},
        ),
        (["dog", "Hund"], {}),
    ],
)
def test_shapes_of_records(write, record, columns):
    assert both(write("a.jsonl", [record])) == [(["dog", "Hund"], columns)]


@pytest.mark.parametrize(
    ("lang", "record"),
    [
        ("id", {"id": "7", "translation": {"en": "a", "id": "b"}}),
        ("id", {"id": "7", "segment_id": 1, "lp": "en-id_ID", "source": "a", "target": "b"}),
        ("id", {"id": "7", "source": "a", "target": "b"}),
        ("id", {"sentence_id": "7", "en": "a", "id": "b"}),
        ("mt", {"en": "a", "mt": "b"}),
        ("mt", {"translation": {"en": "a", "mt": "b"}}),
        ("mt", {"src": "a", "mt": "x", "ref": "b"}),
        ("nb", {"en": "a", "no": "b", "source": "web"}),
        ("pt-BR", {"en": "a", "pt-PT": "x", "pt_BR": "b"}),
    ],
)
def test_keys_that_may_be_languages(write, lang, record):
    assert both(write("a.jsonl", [record]), ("en", lang))[0].texts == ["a", "b"]


def test_a_file_of_many_pairs_gives_the_one_that_is_asked_for(write):
    def record(source, target, text, **refs):
        refs = {name: {"ref": own} for name, own in refs.items()}
        return {"src_lang": source, "tgt_lang": target, "src_text": text, "refs": refs}

    path = write(
        "wmt25.jsonl",
        [
            record("en", "de_DE", "One.\n\nTwo.", refB="1. 2.", refA="Eins.\n\nZwei."),
            record("en", "pt_BR", "One.", refA="Um."),
            record("en", "pt_PT", "One.", refA="Um!"),
            record("de", "en", "Vier.", refA="Four."),
            record("en", "de_DE", "Three.", refA="Drei."),
            record("en", "de_DE", "No reference."),
        ],
    )
    assert [texts for texts, _ in both(path)] == [
        ["One. Two.", "Eins. Zwei.", "1. 2."],
        ["Three.", "Drei.", "Drei."],
    ]
    assert one(path, "en", other="de") == [["One. Two."], ["Three."], ["No reference."]]
    assert both(path, ("en", "pt-PT"))[0].texts == ["One.", "Um!"]
    with pytest.raises(InputError, match="has pt-BR and pt-PT"):
        both(path, ("en", "pt"))
    with pytest.raises(InputError, match=r"no pairs of en and fr\. It has src_text in en"):
        both(path, ("en", "fr"))


def test_one_side_of_records(write):
    path = write("a.jsonl", [{"src": "a", "ref": "b", "hypothesis": "c", "x": "d"}, {"src": None}])
    assert one(path, "en") == [["a"], [""]]
    assert one(path, "de", purpose="target")[0] == ["b"]
    assert one(path, "de", purpose="output")[0] == ["c"]
    assert one(path, "de", purpose="text", column="x") == [["d"], [""]]
    assert one(write("b.jsonl", [{"text": "a", "source": "web"}, "b"]), "en") == [["a"], ["b"]]
    with pytest.raises(InputError, match=r"It has source, target\. .* column="):
        one(write("c.jsonl", [{"source": "a", "target": "b"}]), "en", purpose="text")
    with pytest.raises(InputError, match="no text in en"):
        one(write("d.jsonl", [{"fr": "a", "de": "b", "source": "web"}]), "en")


RECORDS = [{"en": f"Größe {n}\u2028" + "x" * (n % 90), "de": f"{n}"} for n in range(2000)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ndjson", LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.JSONL", LINES.rstrip("\n").encode("utf-16")),
        ("a.jsonl.gz", gzip.compress(LINES.replace("ö", "o\u0308").encode())),
        ("lines.json", LINES),
        ("array.json", json.dumps(RECORDS)),
        ("codes.json", json.dumps(RECORDS).replace('"en"', '"eng"').replace('"de"', '"deu"')),
        ("array.jsonl", json.dumps(RECORDS, indent=2)),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_ways_to_save_json(write, name, content):
    assert [texts for texts, _ in both(write(name, content))] == [[*r.values()] for r in RECORDS]


@pytest.mark.parametrize(
    "messages",
    [{"en": "English", "de": "German"}, [{"id": "hello", "translation": "Hello"}], ["a", "b"]],
)
def test_messages_are_no_corpus(write, messages):
    assert format_of(write("en.json", json.dumps(messages, indent=1))) != "jsonl"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + '{"en": "a" "de": "b"}\n' + LINES, "line 2,001 .* not valid JSON"),
        (LINES + '{"en": "a', "line 2,001 .* not valid JSON"),
        (json.dumps(RECORDS)[:-1], "ends inside the array"),
        (LINES + "7\n", "line 2,001 is no record"),
        ('{"a":' * 50_000, "nests too deeply"),
        ('{"en": "' + "a" * 500_000, "over the limit of 200,000"),
        ('{"de": "b", "en": "%s"}' % ("a" * 100_001), "over 100,000 characters"),
        ('{"en": "a\\ud83d", "de": "b"}', "lone surrogate"),
        ('{"source": "a", "input": "b", "target": "c"}', "several texts .*: input, source"),
    ],
    ids=lambda value: value if len(value) < 45 else "",
)
def test_bad_json(write, content, message, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_RECORD_CHARS", 200_000)
    with pytest.raises(InputError, match=message):
        both(write("a.jsonl", content))


def test_parquet_with_structs_maps_times_and_bytes(tmp_path):
    table = {
        "translation": [{"en": "dog", "de": "Hund"}, {"en": "cat", "de": None}],
        "notes": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
        "day": [datetime.date(2020, 1, 2)] * 2,
        "time": pa.array([[{"at": 1}]] * 2, pa.list_(pa.struct({"at": pa.timestamp("ns")}))),
        "domain": pa.array(["pets", "pets"]).dictionary_encode(),
        "audio": [{"bytes": b"\xff", "path": "a"}] * 2,
        "__index_level_0__": [5, 6],
    }
    pq.write_table(pa.table(table), path := tmp_path / "a.parquet", row_group_size=1)
    rows = read_both(parquet.read_segments, path, EN_DE, None)
    columns = {
        "notes": {"k": 1},
        "day": "2020-01-02",
        "time": [{"at": "1970-01-01 00:00:00.000000001"}],
    }
    assert list(rows) == [(["dog", "Hund"], columns | {"domain": "pets"})]
    assert rows.left_out == 1
    assert one(path, "de") == [["Hund"], [""]]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated, damaged or not a Parquet file"):
        both(path)


def test_columns_of_mixed_types_are_saved_as_text(tmp_path):
    records = [{"a": 1, "b": 1, "c": {"x": [1]}, "d": {}}, {"a": "x", "b": 0.5, "c": {"y": True}}]
    parquet.write_records(path := tmp_path / "a.parquet", lambda: iter(records))
    assert pq.read_table(path).to_pydict() == {
        "a": ["1", "x"],
        "b": [1.0, 0.5],
        "c": [{"x": [1], "y": None}, {"x": None, "y": True}],
        "d": ["{}", None],
    }


def test_parquet_names_its_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"pip install pyarrow"):
        both(write("a.parquet", b"PAR1"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_wmt_xml_agrees_with_sacrebleu(write, encoding):
    theirs = WMTXMLDataset._unwrap_wmt21_or_later(str(write("theirs.xml", XML)))
    rows = both(path := write("a.xml", XML, encoding))
    source, first, second = map(list, zip(*(texts for texts, _ in rows), strict=True))
    assert (source, first) == (theirs["src"], theirs["ref:A"])
    assert second == [b or a for a, b in zip(first, theirs["ref:B"], strict=True)]
    assert [columns["doc_id"] for _, columns in rows] == theirs["docid"]
    assert rows[1].columns == {"doc_id": "a", "origlang": "en", "domain": "news", "segment_id": 2}
    assert one(path, "de", purpose="output", column="X", suites=False) == [[x] for x in theirs["X"]]
    assert one(path, "en") == [[line] for line in [*source, "Suite"]]
    assert both(path, ("de", "en"))[0].texts == ["Katzen & Hunde", "Cats & dogs"]
    with pytest.raises(InputError, match="could be meant: X in de, Y in de"):
        one(path, "de", purpose="output")


SGML = """<!-- <seg id="0">no</seg> -->
<refset setid=toy srclang="any" trglang="English">
<DOC sysid="r1" docid="a&amp;b" genre='news'>
<hl><seg id=1> AT&T: 1 < 2 &amp; <b>so</b> &#233; &copy=1 &amp;lt; </seg></hl>
<p><seg id="2">Two
  rows</seg><seg id="3"/></p>
</DOC>
<doc sysid="r2" docid="a&amp;b"><seg id="2">b</seg><seg id="1">a</seg><seg id="3">c</seg></doc>
</refset>
"""


def test_sgml_as_real_files_have_it(write):
    assert one(write("ref.sgm", SGML), "en", purpose="target") == [
        ["AT&T: 1 < 2 & <b>so</b> é &copy=1 &lt;", "a"],
        ["Two rows", "b"],
        ["", "c"],
    ]
    iwslt = write("tst.xml", f'<?xml version="1.0"?>\n<mteval>{SGML}</mteval>')
    assert one(iwslt, "en", purpose="text", column="r2") == [["a"], ["b"], ["c"]]
    assert len(one(write("header-is-wrong.de.sgm", SGML), "de")) == 3


@pytest.mark.parametrize(
    ("content", "lang", "message"),
    [
        (SGML, "de", "no text in de. It has r1 in en"),
        (SGML.replace("rows</seg>", "rows"), "en", "line 5: the segment does not end"),
        (SGML.partition("</doc>")[0], "en", "ends inside a document"),
        ("Only prose.\n", "en", "is not a test set"),
    ],
    ids=lambda value: value if len(value) < 45 else "",
)
def test_bad_sgml(write, content, lang, message):
    with pytest.raises(InputError, match=message):
        one(write("ref.sgm", content), lang)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("a.PDF", "Save it as DOCX"),
        ("a.xlsx", "as CSV"),
        ("a.tar.gz", "Unpack it"),
        ("a.png", "an image"),
        ("a.wav", "transcript"),
        ("model.pt", "import_model"),
        ("a.arrow", "as Parquet"),
        ("a.docx", "Give it to translate"),
    ],
)
def test_binary_files_are_refused_by_suffix(write, name, remedy):
    with pytest.raises(InputError, match=remedy) as error:
        read_lines(write(name, b"PK\3\4\xff"))
    assert "encoding" not in str(error.value).removeprefix(str(write(name, "")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_suffix_may_be_a_language(write, encoding):
    assert list(read_lines(write("train.pt", "Olá\n", encoding))) == ["Olá"]
    assert format_of_lines(write("train.ts", "Avuxeni\n", encoding), "ts") == "text"


@pytest.mark.parametrize("name", ["a.html", "a.po", "a.tmx", "a.srt"])
def test_a_document_is_not_lines(write, name):
    with pytest.raises(InputError, match="must not be read as lines"):
        format_of_lines(write(name, "x"), "en")
