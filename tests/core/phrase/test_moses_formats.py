import gzip
import math
import subprocess
import sys

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.phrase import moses_export
from mtfarm.core.phrase.building import build_table
from mtfarm.core.phrase.moses_export import export_model
from mtfarm.core.phrase.moses_ini import read_ini
from mtfarm.core.phrase.moses_tables import import_tables
from mtfarm.core.phrase.settings import MAX_DISTORTION, SearchSettings, default_weights
from mtfarm.core.phrase.table import Entry
from mtfarm.core.text.line_files import read_lines

INI = """\
[mapping]
0 T 0
[distortion-limit]
4  # A comment.
[feature]
UnknownWordPenalty
WordPenalty
PhraseDictionaryMemory name=TM num-features=2 path=table input-factor=0 output-factor=0
LexicalReordering type=wbe-msd-bidirectional-fe-allff num-features=6 path=turns
KENLM path=a.arpa order=1
KENLM path=b.arpa oov-feature=0
[weight]
TM= 0.1 -2e-1
KENLM1= 0.7
KENLM0= 0.6
WordPenalty0= -1
LexicalReordering0= 1 2 3 4 5 6
"""


@pytest.fixture
def ini(tmp_path):
    """Reads `INI` with one change, in a folder that has its files."""
    for name in ("table", "turns.gz", "a.arpa", "b.arpa"):
        (tmp_path / name).write_text("\\data\\\nngram 1=3\nngram 2=2\n")
    (tmp_path / "lm.bin").write_bytes(b"mmap lm " + b"\xff" * 50)

    def read(old="", new=""):
        (tmp_path / "moses.ini").write_text(INI.replace(old, new, 1))
        return read_ini(tmp_path / "moses.ini")

    return read


@pytest.fixture
def tables(tmp_path):
    def read(phrases, reordering=None, **options):
        (tmp_path / "table").write_bytes(phrases.encode())
        (tmp_path / "turns").write_bytes((reordering or "").encode())
        turns = None if reordering is None else tmp_path / "turns"
        return import_tables(tmp_path / "table", turns, tmp_path / "imported", **options)

    return read


def fields(path):
    return [[field.split() for field in line.split("|||")] for line in read_lines(path)]


def export(table, folder):
    weights = default_weights(scores=len(table.score_names), lms=0, reordering=table.has_reordering)
    export_model(table, weights, SearchSettings(), [], folder)


def test_an_ini(ini, tmp_path):
    model = ini()
    assert model.phrase_table == tmp_path / "table"
    assert model.reordering_table == tmp_path / "turns.gz"
    assert model.lms == (tmp_path / "a.arpa", tmp_path / "b.arpa")
    assert model.search == SearchSettings(distortion_limit=4, table_limit=20)
    assert (model.scores, model.max_phrase_length, model.warnings) == (2, 20, ())
    assert model.weights == {
        **{"tm0": 0.1, "tm1": -0.2, "lm0": 0.6, "lm1": 0.7, "word_penalty": -1, "unknown": 1},
        **{"monotone_previous": 1, "swap_previous": 2, "discontinuous_previous": 3},
        **{"monotone_next": 4, "swap_next": 5, "discontinuous_next": 6},
        **{"distortion": 0, "phrase_penalty": 0},
    }


def test_search_options(ini):
    assert ini("", "[search-algorithm]\n1\n[cube-pruning-pop-limit]\n50\n").search.beam == 50
    assert ini("", "[stack]\n5000\n").search.beam == 5000
    assert ini("path=table", "path=table table-limit=0").search.table_limit == 100_000
    assert ini("", "[threads]\nall\n[drop-unknown]\n0\n[xml-input]\npass-through\n") == ini()
    unlimited = ini("4  #", "-1 #")
    assert unlimited.search.distortion_limit == MAX_DISTORTION
    assert "no distortion limit" in unlimited.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("UnknownWordPenalty\n", "OpSequenceModel path=x\n", "line 6: .* feature OpSequenceModel"),
        ("PhraseDictionaryMemory", "PhraseDictionaryCompact", "Compact is a binary table"),
        ("PhraseDictionaryMemory", "#", "no phrase table"),
        ("KENLM path=a.arpa order=1", "PhraseDictionaryMemory", "a second PhraseDictionaryMemory"),
        ("output-factor=0", "output-factor=0,1", "output-factor=0,1 makes a factored model"),
        ("wbe-msd", "hier-msd", "reordering model hier-msd"),
        ("bidirectional", "backward", "reordering model wbe-msd-backward"),
        ("path=turns", "path=turns default-scores=1", "option default-scores"),
        ("oov-feature=0", "oov-feature=1", "option oov-feature=1"),
        ("oov-feature=0", "name=TM", "two features are named TM"),
        ("oov-feature=0", "num-features=2", "must have num-features=1"),
        ("num-features=2 ", "", "needs num-features="),
        ("KENLM path=a", "SRILM path=a", "order=1 is below"),
        ("b.arpa", "lm.bin", "binary language model"),
        ("b.arpa", "c.arpa", "line 11: .*c.arpa is not a file"),
        ("b.arpa", "my b.arpa", "expected key=value"),
        ("0 T 0", "0 T 0\n0 G 0", r"line 3: .*\[mapping\] 0 G 0"),
        ("", "[drop-unknown]\n1\n", r"\[drop-unknown\]"),
        ("", "[early-distortion-cost]\ntrue\n", r"\[early-distortion-cost\]"),
        ("", "[search-algorithm]\n3\n", r"\[search-algorithm\] 3"),
        ("", "[output-factors]\n1\n", r"\[output-factors\] 1"),
        ("", "[weight-file]\nsparse\n", r"\[weight-file\]"),
        ("", "a ||| b\n", "line 1: expected a heading"),
        ("4  #", "63 #", r"\[distortion-limit\] must be .* to 62"),
        ("[feature]", "[ttable-file]", "before 2013"),
        ("TM= 0.1 -2e-1", "TM= 0.1", "expected 2 weights"),
        ("0.7", "nan", "expected one weight"),
        ("KENLM1=", "TM_sparse=", "no feature is named 'TM_sparse'"),
    ],
)
def test_an_ini_is_refused_by_name(ini, old, new, message):
    with pytest.raises(InputError, match=message):
        ini(old, new)


def test_a_client_can_read_an_ini():
    code = (
        "import sys, mtfarm.core.phrase.moses_ini, mtfarm.core.phrase.table_settings;"
        "print({'numpy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_tables_in_any_order(tables):
    table = tables(
        "b &apos; ||| x  y ||| 0.5 2.718 ||| 1-0 0-1 ||| 4 3 ||| ||| {{Tree x}}\r\n"
        "a |||  ||| 0 1e-300\n\n"
        " ||| skipped ||| 1 1\n"
        "a a a ||| long ||| 1 1\n"
        "b &apos;|||[ ]|||1 1|||\n",
        "a ||| other ||| 1 1 1 1 1 .5\nb &apos; ||| x y ||| .1 .2 .7 .3 .3 .4\n",
        max_phrase_length=2,
    )
    short, first, second = sorted(table, key=lambda entry: entry.source)
    assert first.source == second.source == ("b", "&apos;")
    assert (first.target, first.links) == (("x", "y"), ((0, 1), (1, 0)))
    assert np.exp(first.scores) == pytest.approx([0.5, 2.718])
    assert np.exp(first.reordering) == pytest.approx([0.1, 0.2, 0.7, 0.3, 0.3, 0.4])
    assert second[1:] == (("[", "]"), (0, 0), (), (0,) * 6)
    assert short == Entry(("a",), (), (-100, -100), (), (0,) * 6)
    assert len(table) == 3


@pytest.mark.parametrize(
    ("phrases", "reordering", "message"),
    [
        ("", None, "table has no phrase pairs"),
        ("a\tb\t1", None, "line 1: expected 'source"),
        ("a ||| b ||| 1\nc ||| d ||| 1 1", None, "line 2: expected 1 probabilities, and found 2"),
        ("a ||| b ||| -1.5", None, "'-1.5' is not a probability"),
        ("a ||| b ||| nan", None, "'nan' is not a probability"),
        ("a ||| b ||| 0,5", None, "'0,5' is not a probability"),
        ("a ||| b ||| 1 ||| 0-1", None, "point outside"),
        ("a ||| b ||| 1 ||| 4 3", None, "expected links"),
        ("a [X][X] [X] ||| b [X][X] [X] ||| 1", None, "nonterminal"),
        ("a " * 256 + "||| b ||| 1", None, "limit of 255 words"),
        ("a ||| b ||| 1", "a ||| b ||| 1 1 1", "turns, line 1: expected 6"),
        ("a ||| b ||| 1", "a ||| c ||| 1 1 1 1 1 .5", "none of the phrase table's pairs"),
        ("a ||| b ||| 1", "\n", "turns has no phrase pairs"),
    ],
)
def test_bad_tables(tables, phrases, reordering, message):
    with pytest.raises(InputError, match=message):
        tables(phrases, reordering)


@pytest.mark.parametrize(
    ("name", "entries", "distortion", "warnings"),
    [("fr-en", 41_915, 0.5, 0), ("de-en", 4813, 0.6, 2)],
)
def test_moses_models_come_back_as_they_were(data, tmp_path, name, entries, distortion, warnings):
    model = read_ini(data / "moses-model" / name / "moses.ini")
    reordered = model.reordering_table is not None
    usual = default_weights(scores=5, reordering=reordered)
    assert model.weights == usual | {"distortion": distortion, "phrase_penalty": 0}
    assert (model.search, len(model.warnings)) == (SearchSettings(), warnings)
    table = import_tables(model.phrase_table, model.reordering_table, tmp_path / "table", scores=5)
    assert (len(table), table.has_reordering) == (entries, name == "fr-en")

    export_model(table, model.weights, model.search, [str(model.lms[0])], tmp_path)
    again = read_ini(tmp_path / "moses.ini")
    assert (again.weights, again.search, again.lms) == (model.weights, model.search, model.lms)
    for file in ["phrase_table", "reordering_table"][: 1 + reordered]:
        theirs, ours = (sorted(fields(getattr(m, file))) for m in (model, again))
        assert [line[:2] for line in ours] == [line[:2] for line in theirs]
        scores = [np.array([line[2] for line in lines], float) for lines in (ours, theirs)]
        np.testing.assert_allclose(*scores, rtol=1.1e-5)
        if name == "de-en":
            assert [set(line[3]) for line in ours] == [set(line[3]) for line in theirs]


def test_words_that_would_break_the_format(tmp_path):
    words = ["|", "|||", "a|b", "[x]", "[", "&amp;", "&", "<s>", "w" * 500]
    escaped = ["&#124;", "&#124;" * 3, "a&#124;b", "&#91;x&#93;", *words[4:]]
    table = build_table([Entry((w,), (w,), (0,), ((0, 0),), ()) for w in words], tmp_path / "ours")
    export(table, tmp_path)
    lines = gzip.decompress((tmp_path / "phrase-table.gz").read_bytes()).decode().splitlines()
    assert lines == [f"{w} ||| {w.replace('<s>', '␛<s>')} ||| 1 ||| 0-0" for w in escaped]
    again = import_tables(tmp_path / "phrase-table.gz", None, tmp_path / "again")
    assert [entry[:2] for entry in again] == [((word,), (word,)) for word in escaped]


def test_probabilities_are_written_as_python_writes_them(tmp_path, monkeypatch):
    monkeypatch.setattr(moses_export, "_BATCH_ENTRIES", 7)
    edges = [math.log(p) for p in (1, 0.1, 0.9999999, 1e-4, 9.9e-5, 1e-10, 2.718, 10, 1234.5)]
    scores = np.float32([*edges, -100, *np.random.default_rng(1).uniform(-60, 3, 500)]).tolist()
    entries = [Entry(("a",) * (1 + n % 3), (), (s,), (), ()) for n, s in enumerate(scores)]
    table = build_table(entries, tmp_path / "ours")
    export(table, tmp_path)
    written = [(tuple(f), float(p)) for f, _, (p,), _ in fields(tmp_path / "phrase-table.gz")]
    assert written == [(e.source, float(f"{math.exp(e.scores[0]):.6g}")) for e in table]


def test_a_pair_without_reordering_scores_stays_without(tables, tmp_path):
    turns = "b ||| y ||| 0.1 0.2 0.7 0.3 0.3 0.4"
    export(tables("a ||| x ||| 1\nb ||| y ||| 1", turns), tmp_path)
    assert list(read_lines(tmp_path / "reordering-table.gz")) == [turns]


def test_a_feature_that_moses_lacks_is_not_exported(tables, tmp_path):
    with pytest.raises(InputError, match="Moses lacks: joint"):
        export_model(
            tables("a ||| b ||| 1"), {"tm0": 1, "joint": 0.1}, SearchSettings(), [], tmp_path
        )
