"""Scoring systems by any metric. A new one is a `Measure`, and a line here and in the settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

from mtfarm.core.metrics.settings import TESTS, ScoreSettings
from mtfarm.core.metrics.significance import margins_and_p_values
from mtfarm.core.metrics.word_metric import Meteor, Nist, Wer
from mtfarm.core.text.languages import base_language, spaces_words


@dataclass(frozen=True)
class Score:
    score: float
    #: Half the width of the 95% confidence interval.
    margin: float
    #: Against the first system, which itself has none.
    p_value: float | None
    signature: str


def bleu(lang: str, tokenized: bool, lowercase: bool) -> BLEU:
    if tokenized:
        tokenizer = "none"
    elif spaces_words(lang):
        tokenizer = "13a"
    else:
        tokenizer = "zh" if base_language(lang) == "zh" else "char"
    return BLEU(lowercase=lowercase, tokenize=tokenizer, force=True)


def chrf(lang: str, tokenized: bool, lowercase: bool) -> CHRF:
    return CHRF(lowercase=lowercase)


def ter(lang: str, tokenized: bool, lowercase: bool) -> TER:
    """TER ignores case, as it does by default in sacreBLEU and TERCOM."""
    unspaced = not tokenized and not spaces_words(lang)
    return TER(normalized=unspaced, asian_support=unspaced)


#: sacreBLEU's metrics, which can also be tuned for.
SCORERS: dict[str, Callable[[str, bool, bool], Metric]] = {"bleu": bleu, "chrf": chrf, "ter": ter}


class Measure(Protocol):
    def statistics(
        self, outputs: Sequence[str], references: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """A row for each sentence. `references` has a list of lines for each reference."""

    def score(self, sums: list[float]) -> float: ...

    def signature(self, references: int) -> str: ...


#: Those that count the tokens of BLEU.
_OTHERS: dict[str, Callable[[BLEU, str], Measure]] = {"meteor": Meteor, "nist": Nist, "wer": Wer}


@dataclass(frozen=True)
class _Sacre:
    metric: Metric

    def statistics(
        self, outputs: Sequence[str], references: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        return list(self.metric._extract_corpus_statistics(outputs, references))

    def score(self, sums: list[float]) -> float:
        return float(self.metric._compute_score_from_stats(sums).score)

    def signature(self, references: int) -> str:
        return str(self.metric.get_signature())


def compare(
    outputs: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    settings: ScoreSettings,
    lang: str,
    tokenized: bool,
) -> list[dict[str, Score]]:
    """Each system's scores. `references` has a list of lines for each reference."""
    table: list[dict[str, Score]] = [{} for _ in outputs]
    test = f"{TESTS[settings.test]}:{settings.resamples}|seed:{settings.seed}"
    for name in settings.metrics:
        metric = _measure(name, lang, tokenized, settings.lowercase)
        statistics = np.array([metric.statistics(output, references) for output in outputs], float)
        margins, p_values = margins_and_p_values(statistics, metric.score, settings)
        signature = f"{metric.signature(len(references))}|{test}"
        for n, sums in enumerate(statistics.sum(1).tolist()):
            p_value = p_values[n] if n else None
            table[n][name] = Score(metric.score(sums), margins[n], p_value, signature)
    return table


def _measure(name: str, lang: str, tokenized: bool, lowercase: bool) -> Measure:
    if name in SCORERS:
        return _Sacre(SCORERS[name](lang, tokenized, lowercase))
    return _OTHERS[name](bleu(lang, tokenized, lowercase), lang)
