import gzip
import math
import random
import re

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.lm import arpa_import, from_lists, ngram_iterator
from mtfarm.core.lm.query import EMPTY, SPECIALS, follow
from mtfarm.core.lm.scoring import NgramScorer
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.line_files import read_lines

SMALL = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-1.5\t<unk>
-99\t<s>\t-0.25
-0.5\t</s>
-0.75\tà\t-0.125

\\2-grams:
-0.1\t<s> à
-0.2\tà </s>

\\end\\
"""

FILES = [
    "cmu-slm-3gram.arpa",
    "irstlm-3gram.arpa",
    "kenlm-lmplz-toy-3gram.arpa",
    "kenlm-test-5gram.arpa",
    "srilm-5gram.arpa.gz",
]


def backed_off(table, gram):
    """The definition of an ARPA model's score."""
    if gram in table:
        return table[gram][0]
    return table.get(gram[:-1], (0, 0))[1] + backed_off(table, gram[1:])


def assert_scores_follow(model, table, sentences):
    table, expected = {("<unk>",): (-100, 0), **table}, []
    for sentence in sentences:
        words = tuple(w if (w,) in table else "<unk>" for w in ["<s>", *sentence, "</s>"])
        for end in range(2, len(words) + 1):
            expected.append(backed_off(table, words[max(0, end - model.order) : end]))
    scores = NgramScorer(model).token_scores(Encoded.of(sentences), Host()) / math.log(10)
    np.testing.assert_allclose(scores, expected, atol=3e-5)


def sentences_from(table):
    """Every n-gram, followed by another."""
    grams = [
        ["?" if word in SPECIALS else word for word in gram if word != "<s>"] for gram in table
    ]
    rng = random.Random(1)
    return [gram + rng.choice(grams) for gram in grams]


@pytest.mark.parametrize("name", FILES)
def test_files_of_other_tools_score_by_the_definition_and_export_again(models, data, name):
    table, model = models.table(data / "arpa" / name), models.read(data / "arpa" / name)
    assert_scores_follow(model, table, sentences_from(table))
    missing = sum((special,) not in table for special in SPECIALS)
    assert len(models.stats["warnings"]) == missing
    exported = models.listing(model)
    assert len(exported) == len(table) + missing + models.stats["added_contexts"]
    np.testing.assert_allclose([exported[gram] for gram in table], list(table.values()), atol=1e-5)


def test_the_scores_that_kenlm_expects_of_its_test_model(models, data):
    model = models.read(data / "arpa/kenlm-test-5gram.arpa")
    text = Encoded.of([["looking", "on", "a", "little", "the", "biarritz", "not_found", "more"]])
    expected = [
        -0.484652,
        -0.348837,
        -0.0155266,
        -0.00306122,
        -4.04005,
        -1.9889,
        -2.29666,
        -21.2063,
    ]
    scores = NgramScorer(model).token_scores(text, Host()) / math.log(10)
    assert scores[:-1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(18))
def test_models_with_any_ngrams_missing(models, monkeypatch, seed):
    for module in (arpa_import, ngram_iterator, from_lists):
        monkeypatch.setattr(module, "BATCH", 7)
    rng, order, words = random.Random(seed), seed % 6 + 1, ["<unk>", *"abcdefgh"[: 2 + seed // 2]]
    levels = [[(word,) for word in ["<s>", "</s>", *words]]]
    for n in range(2, order + 1):
        count = rng.choice([0, 5, 80])
        grams = [(rng.choice(["<s>", *words]), *rng.choices(words, k=n - 1)) for _ in range(count)]
        levels.append(list(dict.fromkeys(grams)))
    lines = ["\\data\\", *(f"ngram {n}={len(level)}" for n, level in enumerate(levels, 1))]
    for n, level in enumerate(levels, 1):
        lines.append(f"\\{n}-grams:")
        for gram in level:
            backoff = rng.choice(["", "0", f"{rng.uniform(-1, 0):.3e}"]) * (n < order)
            lines.append(f"{rng.uniform(-3, 0):.5f} {' '.join(gram)} {backoff}")
    model = models.parse("\n".join([*lines, "\\end\\"]))
    table = models.table(models.root / "given.arpa")
    assert_scores_follow(model, table, sentences_from(table))
    assert_scores_follow(model, models.listing(model), sentences_from(table))


def test_a_state_forgets_what_no_longer_matters(models, data):
    model = models.read(data / "arpa/kenlm-test-5gram.arpa")

    def state_after(text):
        state = EMPTY
        for word in model.ids_of(text.split()).tolist():
            state = follow(model.arrays.cells, state, word)[1]
        return state

    assert state_after("a little more loin") == state_after("loin") != EMPTY
    assert state_after("looking on a little") != state_after("on a little")
    assert state_after("baz") == EMPTY  # It has no backoff, and nothing follows it.
    assert state_after("foo") != EMPTY != state_after("bar")


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_a_trained_model_comes_back_from_its_file(models, zipf, suffix):
    model = models.train(zipf(300), prune=(0, 0, 1))
    again = models.read(models.export(model, suffix))
    assert (again.words, again.counts) == (model.words, model.counts)
    assert_scores_follow(again, models.listing(model), zipf(100, words=70, seed=2))


def test_ngrams_are_sorted_as_the_unigrams_are(models, zipf):
    model = models.train(zipf(300))
    grams = [[model.words.index(word) for word in gram] for gram in models.listing(model)]
    assert grams == sorted(grams, key=lambda gram: (len(gram), gram))


def test_words_and_weights_of_every_length_are_written(models):
    weights = ["0", "-1", "-0.0000001", "-0.5", "-0.1234567", "-9.25", "-10", "-99", "-100.5"]
    lines = [f"{weights[n % 9]}\t{'x' * n}\t{weights[n // 9]}" for n in range(1, 70)]
    lines += ["-1\t<unk>\t0.25", "-1\t<s>\t12", "-1\t</s>\t0"]
    text = "\n".join(["\\data\\", "ngram 1=72", "ngram 2=0", "\\1-grams:", *lines, "\\2-grams:"])
    written = list(read_lines(models.export(models.parse(text + "\n\\end\\"))))[5:77]
    for ours, given in zip(
        *(sorted(map(str.split, side), key=lambda f: f[1]) for side in (written, lines)),
        strict=True,
    ):
        assert ours[1] == given[1]
        for number, exact in zip(ours[::2], given[::2], strict=True):
            assert re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]{0,6}[1-9])?", number) and number != "-0"
            assert float(number) == pytest.approx(float(exact), rel=3e-7)


def test_a_texts_own_markers_are_ordinary_words(models, zipf):
    odd = ["<s>", "</s>", "<unk>", "<UNK>", "␛<s>", "a\rb", "\0", "\\end\\", "|||", "%20", "\u2028"]
    names = {f"w{n}": word for n, word in enumerate(odd)}
    plain = zipf(200)
    renamed = [[names.get(word, word) for word in sentence] for sentence in plain]
    expected = NgramScorer(models.train(plain)).token_scores(Encoded.of(plain), Host())
    model = models.train(renamed)
    for each in (model, models.read(path := models.export(model))):
        assert NgramScorer(each).token_scores(Encoded.of(renamed), Host()) == pytest.approx(
            expected, abs=1e-5
        )
    unigrams = [line.split("\t")[1] for line in list(read_lines(path))[8:][: model.counts[0]]]
    assert len(set(unigrams)) == len(unigrams)
    assert {"␛<s>", "␛a%0Db", "|||", "%20"} < set(unigrams)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        "The mark \\data\\ starts it.\n\\1-grams:\n" + SMALL + "The end.",
        SMALL.replace("\t", "  ").replace("\n", " \n\n\t"),
        SMALL.replace("\n\n", "\n").replace("ngram 1=", "ngram  1=   ").rstrip(),
        SMALL.replace("à", "a\u0300").replace("<unk>", "<UNK>"),
        SMALL.replace("-0.75", "-7.5E-1").replace("-0.5", "-.5").replace("-1.5", "-0.15e+01"),
        SMALL.replace("-99", "-inf"),
    ],
)
def test_other_ways_to_write_a_file(models, text):
    assert models.listing(models.parse(text)) == models.listing(models.parse(SMALL))


def test_missing_sentence_markers_are_scored_as_unknown_words(models):
    text = "\\data\\\nngram 1=2\nngram 2=3\n\\1-grams:\n-1 <unk> -2\n-3 a -4\n\\2-grams:\n"
    model = models.parse(text + "-5 <unk> a\n-6 a <unk>\n-7 <unk> <unk>\n\\end\\")
    scores = NgramScorer(model).token_scores(Encoded.of([["a", "a"], []]), Host()) / math.log(10)
    assert scores == pytest.approx([-5, -4 - 3, -6, -7])
    assert len(models.stats["warnings"]) == 2


def test_repeats_and_probabilities_above_one_are_repaired_with_warnings(models):
    text = SMALL.replace("2=2", "2=3").replace("-0.2\tà </s>", "1e-3\tà </s>\n-2\t<s> à")
    table = models.listing(models.parse(text))
    assert (table["à", "</s>"], table["<s>", "à"]) == ((0, 0), (-0.1, 0))
    assert ["above 0" in w for w in models.stats["warnings"]] == [True, False]
    assert "repeats 1 n-grams" in models.stats["warnings"][1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", "has no line"),
        ("\\data\\", "iARPA\n\\data\\", "compile-lm"),
        ("\\data\\", "mmap lm ", "KenLM binary"),
        ("ngram 2=2", "ngram 3=2", "line 3: ngram 2=<count> should come here"),
        ("ngram 2=2", "\n".join(f"ngram {n}=0" for n in range(2, 8)), "line 8: .* order 6"),
        ("2=2", "2=99999999999", "line 3: the limits"),
        ("2=2", "2=9", "line 15: the 2-grams end after 2 of the 9"),
        ("1=4", "1=3", r"line 9: \\2-grams: should come here"),
        ("\\end\\\n", "", "line 14: the file ends before"),
        ("-0.2\t", "-0,2\t", "line 13: '-0,2' is not a log probability"),
        ("-0.2\t", "nan\t", "line 13: 'nan' is not a log probability"),
        ("-0.125", "-1e", "line 9: '-1e' is not a backoff"),
        ("-0.125", "1e999", "line 9: '1e999' is not a backoff"),
        ("à </s>", "à", "line 13: .* this line has 2 fields"),
        ("à </s>", "à </s> 0 0", "line 13: .* this line has 5 fields"),
        ("à </s>", "b </s>", "line 13: the word 'b' is not among the 1-grams"),
    ],
)
def test_errors_name_the_file_and_the_line(models, old, new, message):
    with pytest.raises(InputError, match=f"/given.arpa.* {message}"):
        models.parse(SMALL.replace(old, new))


def test_encodings_and_damaged_files(models):
    (path := models.root / "latin.arpa").write_bytes(SMALL.encode("latin-1"))
    with pytest.raises(InputError, match=r"line 9: .* encoding="):
        models.read(path)
    assert models.read(path, encoding="latin-1").words[3:] == ["à"]
    (path := models.root / "cut.arpa.gz").write_bytes(gzip.compress(SMALL.encode())[:-3])
    with pytest.raises(InputError, match="truncated"):
        models.read(path)
