"""NIST (Doddington 2002), as `mteval` computes it: n-gram matches, weighted by their information.

A row has the output's length and the references' mean length, the information of the matches for
n = 1…5, and the output's n-grams for n = 1…5. Information is estimated from all the references.
"""

import math
from collections import Counter
from functools import reduce
from operator import or_

from mtfarm.core.metrics.word_metric import Sentence, WordMetric

ORDER = 5


class Nist(WordMetric):
    key = "nist"

    def word_statistics(self, sentences: list[Sentence]) -> list[list[float]]:
        counts = Counter[tuple[str, ...]]()
        for reference in (reference for _, references in sentences for reference in references):
            counts.update(_ngrams(reference))
            counts[()] += len(reference)
        rows = []
        for output, references in sentences:
            information = [0.0] * ORDER
            for ngram, count in (_ngrams(output) & reduce(or_, map(_ngrams, references))).items():
                information[len(ngram) - 1] += count * math.log2(counts[ngram[:-1]] / counts[ngram])
            totals = [max(len(output) - n, 0) for n in range(ORDER)]
            mean_length = sum(map(len, references)) / len(references)
            rows.append([len(output), mean_length, *information, *totals])
        return rows

    def score(self, sums: list[float]) -> float:
        ours, theirs, *orders = sums
        if not ours or not theirs:
            return 0.0
        # Output that is two thirds as long as the references gets half the score.
        brevity = math.pow(0.5, math.log(min(ours / theirs, 1), 1.5) ** 2)
        return brevity * sum(i / max(n, 1) for i, n in zip(orders, orders[ORDER:], strict=False))


def _ngrams(words: list[str]) -> Counter[tuple[str, ...]]:
    return Counter(
        tuple(words[start : start + n])
        for n in range(1, ORDER + 1)
        for start in range(len(words) - n + 1)
    )
