import random

import numpy as np
import pytest

from mtfarm.core.metrics.scoring import bleu
from mtfarm.core.text.reading import read_lines
from mtfarm.core.tune.nbest import read_nbest
from mtfarm.core.tune.statistics import corpus_bleu, list_statistics

PIECES = [*"aab1 1   ..,-'(好。Σİ\xa0\t\u2028", " a", " a b ", "A", "&amp;", "&quot;", "<skipped>"]


def sacrebleu_statistics(lists, references, metric):
    texts = [text for found in lists for text in found]
    repeated = [[r[n] for n, found in enumerate(lists) for _ in found] for r in references]
    return metric._extract_corpus_statistics(texts, repeated)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(("lang", "tokenized"), [("en", 1), ("en", 0), ("zh", 0), ("ja", 0)])
@pytest.mark.parametrize("count", [1, 3])
def test_random_text_is_counted_as_sacrebleu_counts_it(lang, tokenized, lowercase, count):
    rng, metric = random.Random(count), bleu(lang, tokenized, lowercase)

    def texts(size):
        return ["".join(rng.choices(PIECES, k=rng.randint(0, 30))) for _ in range(size)]

    lists, references = (
        [texts(rng.randint(0, 8)) for _ in range(80)],
        [texts(80) for _ in range(count)],
    )
    statistics = list_statistics(lists, references, metric)
    assert statistics.tolist() == sacrebleu_statistics(lists, references, metric)
    for row in statistics.astype(np.int64):
        assert corpus_bleu(row) == pytest.approx(
            metric._compute_score_from_stats(row.tolist()).score
        )


def test_real_systems_have_their_published_bleu_against_two_references(data):
    folder, metric = data / "wmt22-systems", bleu("en", False, False)
    references = [list(read_lines(folder / f"reference-{name}.en")) for name in "AB"]
    systems = [read_lines(folder / f"systems/{name}.en") for name in ("LT22", "Online-A")]
    statistics = list_statistics(list(zip(*systems, strict=True)), references, metric)
    scores = [corpus_bleu(statistics[n::2].sum(0, np.int64)) for n in (0, 1)]
    assert scores == pytest.approx([40.35, 50.15], abs=0.005)


def test_statistics_are_those_that_moses_extracts(data, metric):
    folder = data / "moses-mert"
    lists = [[h.text for h in found] for found in read_nbest(folder / "nbest.1.gz")]
    statistics = list_statistics(lists, [list(read_lines(folder / "reference.en"))], metric)
    expected = np.loadtxt(folder / "scores.txt", int, comments="SCORES")
    assert statistics[:, [2, 6, 3, 7, 4, 8, 5, 9, 1]].tolist() == expected.tolist()
