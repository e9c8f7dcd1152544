import random

import numpy as np
import pytest

from mtfarm.core.metrics.bleu import Bleu
from mtfarm.core.metrics.chrf import Chrf
from mtfarm.core.metrics.ter import Ter
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.translate.moses_nbest import read_nbest

PIECES = [*"aab1 1   ..,-'(好。Σİ\xa0\t\u2028", " a", " a b ", "A", "&amp;", "&quot;", "<skipped>"]


def sacrebleu_statistics(lists, references, metric):
    texts = [text for found in lists for text in found]
    repeated = [[r[n] for n, found in enumerate(lists) for _ in found] for r in references]
    return metric.statistics((), texts, repeated)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(("lang", "tokenized"), [("en", 1), ("en", 0), ("zh", 0), ("ja", 0)])
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("kind", [Bleu, Chrf, Ter])
def test_random_text_is_counted_as_sacrebleu_counts_it(kind, lang, tokenized, lowercase, count):
    rng, metric = random.Random(count), kind(lang, tokenized, lowercase)

    def texts(size):
        return ["".join(rng.choices(PIECES, k=rng.randint(0, 30))) for _ in range(size)]

    lines = 30 if kind is Ter else 80  # sacreBLEU's is slow.
    lists = [texts(rng.randint(0, 8)) for _ in range(lines)]
    check_against_sacrebleu(lists, [texts(lines) for _ in range(count)], metric)


def check_against_sacrebleu(lists, references, metric):
    statistics = metric.list_statistics((), lists, references).astype(np.int64)
    expected, is_ter = sacrebleu_statistics(lists, references, metric), type(metric) is Ter
    assert statistics / (len(references) if is_ter else 1) == pytest.approx(np.array(expected))
    assert metric.scores(statistics) == pytest.approx(list(map(metric.score, expected)))


@pytest.mark.parametrize("kind", [Chrf, Ter])
def test_real_outputs_are_counted_as_sacrebleu_counts_them(data, kind):
    files = ["reference-A.en", "reference-B.en", "systems/LT22.en", "systems/Online-A.en"]
    a, b, *systems = (list(read_lines(data / "wmt22-systems" / file))[::12] for file in files)
    check_against_sacrebleu(list(zip(*systems, strict=True)), [a, b], kind("en"))


@pytest.mark.parametrize(
    ("ours", "theirs", "words"), [(45, 50, 4), (70, 90, 40), (2, 130, 9), (90, 3, 5)]
)
def test_ter_keeps_sacrebleu_s_limits_on_long_and_lopsided_sentences(ours, theirs, words):
    rng = np.random.default_rng(ours)
    text, reference = (" ".join(map(str, rng.integers(0, words, n))) for n in (ours, theirs))
    check_against_sacrebleu([[text]], [[reference]], Ter("en"))


def test_real_systems_have_their_published_bleu_against_two_references(data):
    folder, metric = data / "wmt22-systems", Bleu("en")
    references = [list(read_lines(folder / f"reference-{name}.en")) for name in "AB"]
    systems = [read_lines(folder / f"systems/{name}.en") for name in ("LT22", "Online-A")]
    statistics = metric.list_statistics((), list(zip(*systems, strict=True)), references)
    scores = metric.scores(np.array([statistics[n::2].sum(0) for n in (0, 1)]))
    assert scores == pytest.approx([40.35, 50.15], abs=0.005)


def test_statistics_are_those_that_moses_extracts(data):
    folder = data / "moses-mert"
    lists = [[h.text for h in found] for found in read_nbest(folder / "nbest.1.gz")]
    references = [list(read_lines(folder / "reference.en"))]
    statistics = Bleu("en", tokenized=True).list_statistics((), lists, references)
    expected = np.loadtxt(folder / "scores.txt", int, comments="SCORES")
    assert statistics[:, [2, 6, 3, 7, 4, 8, 5, 9, 1]].tolist() == expected.tolist()
