import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural import data, shards
from mtfarm.core.neural.batches import Prepared, token_batches
from mtfarm.core.neural.copying import marked_pair
from mtfarm.core.neural.stored_vocabulary import load_pieces
from mtfarm.core.neural.units import Units
from mtfarm.core.neural.vocabulary import END, UNKNOWN, Vocabulary, count_words
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS

ODD = [
    "<s> a </s> <unk> <pad> <0x41>",
    "nul \0 tab \t feed \f separator \u2028 next \x85 return \r",
    "▁ ▁▁a b▁ ▁",
    "  two  spaces ",
    "ﬁ ½ Ａ e\u0301 \u00a0 \u200b \ufffd ⁇ ▅",
    "||| [x] ((( &amp;",
    "日本語 ไทย 🙂",
    f"{MARKS[0]}a{MARKS[1]} {MARKS[31]} b {MARKS[2]}  c{MARKS[3]} .",
    "",
]
PAIRS = [("ein Hund", "a dog"), ("eine Katze", "a cat"), ("ein Haus", "a house"), ("ja", "yes")]


def prepare(pairs, folder, *, tokenized=False, size=None, init=None):
    convention = Convention("de", "en", tokenized)
    return data.prepare(
        lambda: iter(pairs), convention, folder, vocabulary_size=size, init=init, host=Host()
    )


def texts(corpus, side):
    ids = side.padded(np.arange(len(side.lengths)))
    return [corpus.vocabulary.decode(row) for row in ids.tolist()]


@pytest.mark.parametrize("marks", [False, True])
@pytest.mark.parametrize("corpus", [ODD * 20, ["plain words"], ["\0"]], ids=["seen", "new", "none"])
def test_odd_text_round_trips(corpus, marks):
    vocabulary = Vocabulary.learn(count_words(corpus), 600, marks=marks)
    for text in ODD:
        *ids, end = vocabulary.encode(text)
        assert end == END
        assert all(piece > END for piece in ids)
        assert vocabulary.decode(ids) == text


@pytest.mark.parametrize("units", ["characters", "mixed"])
@pytest.mark.parametrize("marks", [False, True])
@pytest.mark.parametrize("corpus", [ODD * 20, ["plain words"], ["\0"]], ids=["seen", "new", "none"])
def test_odd_text_round_trips_in_other_units(units, corpus, marks, tmp_path):
    Units.learn(units, count_words(corpus), 600, marks=marks).save(tmp_path)
    vocabulary = load_pieces(tmp_path)
    assert [vocabulary.decode(vocabulary.encode(text)) for text in ODD] == ODD


@pytest.mark.parametrize(
    ("units", "pieces", "words"),
    [
        ("words", [" the", "", ",", " the"], [0, 1, -1, 2]),
        ("mixed", [" the", " M", "i", "k", "i", ",", " the"], [0, 1, 1, 1, 1, -1, 2]),
        ("characters", list(" the Miki, the"), [0] * 4 + [1] * 5 + [-1] + [2] * 4),
    ],
)
def test_the_units_of_a_rare_word(units, pieces, words):
    vocabulary = Units.learn(units, count_words(["the Miki, the,"]), 500, marks=True)
    ids = vocabulary.encode("the Miki, the")
    assert [vocabulary.decode([*vocabulary.encode("the")[:-1], n])[3:] for n in ids[:-1]] == pieces
    assert vocabulary.words(ids, "the Miki, the", source=True) == [*words, -1]
    assert (UNKNOWN in ids) == (units == "words")
    assert (ids[2] == ids[4]) is False  # In "mixed", an i in the middle is not an i at the end.
    assert set(vocabulary.encode(f"the {MARKS[0]}the{MARKS[1]}")) > set(vocabulary.marks[:2])


@pytest.mark.parametrize("units", ["pieces", "words", "characters", "mixed"])
@pytest.mark.parametrize("tokenized", [False, True])
def test_encoding_by_words_gives_the_ids_of_whole_sentences(units, tokenized, monkeypatch):
    monkeypatch.setattr("mtfarm.core.neural.vocabulary._CACHED_WORDS", 20)
    convention = Convention("de", "en", tokenized)
    vocabulary = data.learn_vocabulary(count_words(ODD * 20), {"bytes": 0}, convention, units, 600)
    chance, encode = random.Random(0), vocabulary.caching_encoder()
    parts = [*" ".join(ODD).split(" "), *" " * 20, "unseen"]
    for text in ODD + ["".join(chance.choices(parts, k=8)) for _ in range(300)]:
        assert list(encode(text)) == vocabulary.encode(text)


def test_a_word_weighs_as_much_as_its_count():
    for common, rare in ("abcd", "wxyz"), ("wxyz", "abcd"):
        vocabulary = Vocabulary.learn({rare: 2, common: 3}, 305, marks=True)
        assert len(vocabulary.encode(common)) < len(vocabulary.encode(rare))


def test_a_mark_is_one_piece_and_cannot_be_spelled_in_bytes():
    vocabulary = Vocabulary.learn(count_words(["a b"]), 500, marks=True)
    assert vocabulary.encode(MARKS)[1:-1] == vocabulary.marks
    in_bytes = Vocabulary.learn(count_words(["a b"]), 500, marks=False).encode(MARKS[0])[1:-1]
    assert vocabulary.decode(piece + len(MARKS) for piece in in_bytes) == ""


def test_a_word_inside_a_tag_has_its_usual_pieces():
    vocabulary = Vocabulary.learn(count_words(["a word"] * 5), 500, marks=True)
    word, _ = vocabulary.encode("word")
    assert word in vocabulary.encode(f"a {MARKS[0]}word{MARKS[1]}")


def test_an_alphabet_larger_than_the_vocabulary():
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 3000)))
    vocabulary = Vocabulary.learn(count_words([text]), 500, marks=True)
    assert len(vocabulary) <= 500
    assert UNKNOWN not in vocabulary.encode(text)
    assert vocabulary.decode(vocabulary.encode(text)) == text


def test_four_sentences_are_enough_and_bad_pairs_are_counted(tmp_path):
    many_pieces = " ".join(f"w{n}" for n in range(100, 200))
    stats = prepare([*PAIRS, ("", "x"), ("Wort " * 5000, "x"), (many_pieces, "x")], tmp_path)
    assert (stats["pairs"], stats["empty"], stats["too_long"]) == (4, 1, 2)
    corpus = Prepared(tmp_path)
    sides = texts(corpus, corpus.source), texts(corpus, corpus.target)
    assert list(zip(*sides, strict=True)) == PAIRS
    assert stats["target_tokens"] == len(np.load(tmp_path / "target.npy"))


def test_a_corpus_with_nothing_to_train_on(tmp_path):
    with pytest.raises(InputError, match="2 have an empty side"):
        prepare([("", "a"), ("b", " ")], tmp_path)


def test_preparing_from_a_sample_is_repeatable(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "SAMPLE_PAIRS", 20)
    files = []
    for name in "ab":
        assert prepare(toy.pairs(200, seed=0), tmp_path / name)["pairs"] == 200
        files.append({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()})
    assert files[0] == files[1]


@pytest.mark.parametrize(("lines", "count"), [(0, 1), (5000, 1), (5001, 2), (10**8 + 7, 256)])
def test_shards_hold_each_line_once(lines, count):
    ranges = [shard.lines for shard in shards.shards_of(lines)]
    assert len(ranges) == count
    assert [0, *(part.stop for part in ranges)] == [*(part.start for part in ranges), lines]


@pytest.mark.parametrize("tokenized", [False, True])
def test_shards_change_neither_the_vocabulary_nor_the_ids(toy, tmp_path, monkeypatch, tokenized):
    pairs = (
        [("", "empty")] * 400
        + toy.pairs(1100, seed=0)
        + [("Nimm 2 mit. Geh.", "Take 2 along. Go.")]
    )
    whole = prepare(pairs, tmp_path / "whole", tokenized=tokenized)
    monkeypatch.setattr(shards, "SMALL_CORPUS", 100)
    assert len(shards.shards_of(len(pairs))) == 4
    assert prepare(pairs, tmp_path / "cut", tokenized=tokenized) == whole
    for file in (tmp_path / "whole").iterdir():
        assert (tmp_path / "cut" / file.name).read_bytes() == file.read_bytes(), file.name


def test_the_sample_comes_from_the_whole_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SMALL_CORPUS", 100)
    monkeypatch.setattr(data, "SAMPLE_PAIRS", 200)
    words = [letter * 4 for letter in "abcdefgh"]
    prepare([(word, word) for word in words for _ in range(100)], tmp_path, tokenized=True)
    assert set(Prepared(tmp_path).source.lengths) == {2}


def test_ids_beyond_16_bits_are_kept(tmp_path):
    pairs = [(f"a{n} b{n}", f"a{n} b{n}") for n in range(33_000)]
    options = {"vocabulary_size": 70_000, "init": None, "host": Host(), "units": "words"}
    data.prepare(lambda: pairs, Convention("de", "en", True), tmp_path, **options)
    corpus = Prepared(tmp_path)
    (last,) = corpus.target.padded(np.array([len(pairs) - 1])).tolist()
    assert max(last) > 1 << 16
    assert corpus.vocabulary.decode(last) == pairs[-1][1]


def test_init_keeps_its_vocabulary(toy, tmp_path):
    prepare(PAIRS, tmp_path, init=toy.data)
    assert Vocabulary.load(tmp_path).encode("hund") == Vocabulary.load(toy.data).encode("hund")
    with pytest.raises(InputError, match="vocabulary_size"):
        prepare(PAIRS, tmp_path, init=toy.data, size=1000)


def test_made_up_marks_stand_for_a_shared_word():
    a, b = MARKS[:2]
    made = {marked_pair("Anna ist {da}", "it is Anna", random.Random(n)) for n in range(40)}
    assert {
        (f"{a} ist {{da}}", f"it is {a}"),
        (f"{a}Anna{b} ist {{da}}", f"it is {a}Anna{b}"),
    } < made
    assert marked_pair("in Rom", "in Rome", random.Random(0)) is None


@pytest.mark.parametrize(("tokenized", "expected"), [(False, 4), (True, 0)])
def test_a_few_pairs_of_raw_text_teach_copying(tmp_path, tokenized, expected):
    prepare([("Anna singt", "Anna sings")] * 110, tmp_path, tokenized=tokenized)
    corpus = Prepared(tmp_path)
    assert sum(MARKS[0] in text for text in texts(corpus, corpus.target)) == expected


def test_batches_hold_every_pair_once_within_the_budget():
    chance = np.random.default_rng(0)
    target = chance.integers(2, 40, 20_000)
    source = target + chance.integers(0, 10, len(target))
    batches = token_batches(source, target, 1000, chance)
    assert sorted(np.concatenate(batches)) == list(range(len(target)))
    sizes = [len(batch) * (source[batch].max() + target[batch].max()) for batch in batches]
    assert max(sizes) <= 2 * 1000
    assert sum(sizes) < 1.04 * (source + target).sum()
    assert [len(batch) for batch in token_batches(source[:3], target[:3], 1)] == [1, 1, 1]


@pytest.mark.parametrize("longest", [3, 256, 1024])
def test_batches_go_by_target_length_and_then_up_and_down_by_source_length(longest):
    source, target = np.random.default_rng(0).integers(1, longest + 1, (2, 5000), np.int32)
    source[:2] = target[:2] = 1, longest
    shuffled = np.random.default_rng(1).permutation(len(source))
    expected = sorted(shuffled, key=lambda n: (target[n], source[n] * (target[n] % 2 or -1)))
    batches = token_batches(source, target, 2000, np.random.default_rng(1))
    assert list(np.concatenate(batches)) == expected


def test_threads_get_the_same_batches(toy):
    corpus = Prepared(toy.data)

    def epoch(number):
        return [corpus.source.padded(batch).tolist() for batch in corpus.batches(200, 1, number)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(epoch, range(4))) == list(map(epoch, range(4)))


def test_verbatim_pairs_need_no_text_pipeline(tmp_path):
    pairs = [("Nimm 2. Geh.", "TAKE 2.\nGO."), *PAIRS]
    script = f"""
import pathlib, sys
absent = ["langcodes", "babel", "numba", "mtfarm.core.text.training_pairs"]
sys.modules.update(dict.fromkeys(absent))
from mtfarm.core.io.host import Host
from mtfarm.core.neural.data import Convention, prepare
prepare(lambda: {pairs!a}, Convention("de", "en"), pathlib.Path(sys.argv[1]),
        vocabulary_size=None, init=None, host=Host(), verbatim=True)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    corpus = Prepared(tmp_path)
    sides = texts(corpus, corpus.source), texts(corpus, corpus.target)
    assert list(zip(*sides, strict=True)) == pairs


def test_settings_and_preparation_load_no_pytorch():
    script = (
        "import sys, mtfarm.core.neural.settings; assert 'numpy' not in sys.modules;"
        "import mtfarm.core.neural.data; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
