"""chrF (Popović 2015): the F-score of character n-grams, in which recall counts twice.

A row is sacreBLEU's: for n = 1…6, the n-grams of the hypothesis, those of its best reference, and
their matches. Kernels count and score the rows of n-best lists.
"""

from functools import cached_property

import numpy as np
from sacrebleu.metrics.chrf import CHRF

from mtfarm.core.jit.kernels import step
from mtfarm.core.metrics.list_layout import Int64s, interleaved, list_sizes, sentence_lengths
from mtfarm.core.metrics.metric import Lines, Scores, Statistics, Texts
from mtfarm.core.metrics.ngram_matches import count_matches
from mtfarm.core.metrics.sacrebleu_adapter import SacreBleuMetric, preprocessor

ORDER, BETA = 6, 2


class Chrf(SacreBleuMetric):
    key = "chrf"

    @cached_property
    def scorer(self) -> CHRF:
        return CHRF(lowercase=self.lowercase)

    def list_statistics(self, source: Lines, lists: Texts, references: Texts) -> Statistics:
        rows = np.stack([self._rows(lists, reference) for reference in references])
        best = np.argmax([self.scores(against_one) for against_one in rows], 0)
        return np.array(rows[best, np.arange(len(best))], np.int32)

    @staticmethod
    @step
    def write_scores(sums: Statistics, scores: Scores) -> None:
        for row in range(len(sums)):
            scores[row] = _score(sums[row])

    def sentence_scores(self, lists: Texts, references: Texts) -> Scores:
        """Return the chrF of each hypothesis of each list in turn, against its best reference."""
        best: Scores = np.max([self.scores(self._rows(lists, side)) for side in references], 0)
        return best

    def _rows(self, lists: Texts, reference: Lines) -> Int64s:
        texts = map(preprocessor(self.scorer), interleaved(lists, [reference]))
        letters, sizes = ["".join(text.split()) for text in texts], list_sizes(lists)
        ids = np.frombuffer("".join(letters).encode("utf-32-le"), np.int32).copy()
        starts = np.cumsum([0, *map(len, letters)])
        matches = np.zeros((sizes.sum(), ORDER), np.int32)
        count_matches(ids, starts, 1, sizes, matches)
        lengths = sentence_lengths(starts, 1, sizes)
        ours, theirs = (np.maximum(length - np.arange(ORDER), 0) for length in lengths)
        return np.stack([ours * (theirs > 0), theirs, matches], -1).reshape(-1, 3 * ORDER)


@step
def _score(sums: Int64s) -> float:
    """Return chrF in per cent. Precision and recall are means over the orders that both have."""
    precision = recall = orders = 0.0
    for n in range(0, len(sums), 3):
        if sums[n] and sums[n + 1]:
            precision += sums[n + 2] / sums[n]
            recall += sums[n + 2] / sums[n + 1]
            orders += 1
    if not precision:
        return 0.0
    precision, recall = precision / orders, recall / orders
    return 100 * ((1 + BETA**2) * precision * recall / (BETA**2 * precision + recall))
