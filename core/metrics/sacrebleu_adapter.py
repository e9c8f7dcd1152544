"""Metrics that sacreBLEU computes, so that a reported score is the one that its signature names.

sacreBLEU has no public way to get a sentence's statistics or its tokens. Its private methods are
called only here, and `tests/core/metrics/` checks the results against its public ones.
"""

from abc import abstractmethod
from collections.abc import Callable

from sacrebleu.metrics import base
from sacrebleu.metrics.bleu import BLEU

from mtfarm.core.metrics.metric import Lines, Metric, Texts
from mtfarm.core.text.languages import base_language, spaces_words


class SacreBleuMetric(Metric):
    @property
    @abstractmethod
    def scorer(self) -> base.Metric:
        """sacreBLEU's metric with these settings. A subclass caches it."""

    def statistics(self, source: Lines, outputs: Lines, references: Texts) -> list[list[float]]:
        return list(self.scorer._extract_corpus_statistics(outputs, references))

    def score(self, sums: list[float]) -> float:
        return float(self.scorer._compute_score_from_stats(sums).score)

    def signature(self, references: int) -> str:
        return str(self.scorer.get_signature())


def bleu_scorer(lang: str, tokenized: bool, lowercase: bool) -> BLEU:
    """Return sacreBLEU's BLEU, with the tokenizer that suits the text. This needs no Numba."""
    if tokenized:
        tokenizer = "none"
    elif spaces_words(lang):
        tokenizer = "13a"
    else:
        tokenizer = "zh" if base_language(lang) == "zh" else "char"
    return BLEU(lowercase=lowercase, tokenize=tokenizer, force=True)


def preprocessor(scorer: base.Metric) -> Callable[[str], str]:
    """Return the function with which the scorer lowercases and tokenizes a sentence."""
    return scorer._preprocess_segment
