"""BLEU (Papineni et al. 2002): the geometric mean of n-gram precisions, with a brevity penalty.

A row is sacreBLEU's: the hypothesis's length and the nearest reference's, the matches for n = 1…4,
and the hypothesis's n-grams for n = 1…4. Kernels count and score the rows of n-best lists.
"""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from mtfarm.core.jit.kernels import step
from mtfarm.core.metrics.list_layout import Int64s, interleaved, list_sizes, sentence_lengths
from mtfarm.core.metrics.metric import Lines, Scores, Statistics, Texts
from mtfarm.core.metrics.ngram_matches import count_matches
from mtfarm.core.metrics.sacrebleu_adapter import SacreBleuMetric, bleu_scorer, preprocessor
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.interning import intern_lines, rewrite

ORDER = 4
LENGTH, REFERENCE_LENGTH, MATCHES, TOTALS = 0, 1, 2, 2 + ORDER


class Bleu(SacreBleuMetric):
    key = "bleu"

    @cached_property
    def scorer(self) -> BLEU:
        return bleu_scorer(self.lang, self.tokenized, self.lowercase)

    def list_statistics(self, source: Lines, lists: Texts, references: Texts) -> Statistics:
        text, sizes = self._tokens(interleaved(lists, references)), list_sizes(lists)
        ours, theirs = sentence_lengths(text.starts, len(references), sizes)
        matches = np.zeros((len(ours), ORDER), np.int32)
        count_matches(text.ids, text.starts, len(references), sizes, matches)
        # Of two references that are equally near in length, the shorter counts.
        nearest = (2 * np.abs(theirs - ours) + (theirs > ours)).argmin(1, keepdims=True)
        totals = np.maximum(ours - np.arange(ORDER), 0)
        columns = ours, np.take_along_axis(theirs, nearest, 1), matches, totals
        return np.hstack(columns).astype(np.int32)

    @staticmethod
    @step
    def write_scores(sums: Statistics, scores: Scores) -> None:
        for row in range(len(sums)):
            scores[row] = _score(sums[row])

    def why_untunable(self, statistics: Statistics) -> str | None:
        if statistics[:, MATCHES + ORDER - 1].any():
            return None
        return (
            f"No translation of the dev set shares {ORDER} words in a row with its reference, so "
            "BLEU without smoothing is 0 whatever the weights, and they were left as they are. "
            "Tune on more or longer sentences, like those that the system was trained on."
        )

    def _tokens(self, sentences: Iterable[str]) -> Encoded:
        """Tokenize each distinct word once, unless the rules depend on where a sentence ends."""
        tokenize = preprocessor(self.scorer)
        if self.scorer.tokenizer_signature == "zh":
            return intern_lines(map(tokenize, sentences))
        return rewrite(intern_lines(sentences), lambda word: tokenize(word).split())


@step
def _score(sums: Int64s) -> float:
    """Return BLEU in per cent, with sacreBLEU's smoothing of an order that has no match."""
    if sums[MATCHES] == 0 or sums[TOTALS + ORDER - 1] == 0:
        return 0.0
    product = smoothed = 1.0
    for n in range(ORDER):
        if sums[MATCHES + n] == 0:
            smoothed /= 2
        product *= (float(sums[MATCHES + n]) or smoothed) / sums[TOTALS + n]
    brevity = min(0.0, 1 - sums[REFERENCE_LENGTH] / sums[LENGTH])
    return 100 * math.exp(brevity + math.log(product) / ORDER)
