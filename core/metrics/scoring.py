"""sacreBLEU's metrics, with confidence intervals and the paired bootstrap (Koehn 2004).

Each sentence's statistics are computed once. A resample is a weighted sum of them, and every
system is scored on the same resamples. These are sacreBLEU's resamples and its test, with two
departures: memory does not grow with the number of resamples, and a difference that equals the
observed one counts towards p, so that identical outputs get p = 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER
from sacrebleu.significance import estimate_ci

from mtfarm.core.metrics.settings import ScoreSettings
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


SCORERS: dict[str, Callable[[str, bool, bool], Metric]] = {"bleu": bleu, "chrf": chrf, "ter": ter}


def compare(
    outputs: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    settings: ScoreSettings,
    lang: str,
    tokenized: bool,
) -> list[dict[str, Score]]:
    """Each system's scores. `references` has a list of lines for each reference."""
    table: list[dict[str, Score]] = [{} for _ in outputs]
    for name in settings.metrics:
        metric = SCORERS[name](lang, tokenized, settings.lowercase)
        for row, score in zip(
            table, _bootstrap(metric, outputs, references, settings), strict=True
        ):
            row[name] = score
    return table


def _bootstrap(
    metric: Metric,
    outputs: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    settings: ScoreSettings,
) -> list[Score]:
    # (system, sentence, statistic)
    statistics = np.array(
        [metric._extract_corpus_statistics(o, references) for o in outputs], float
    )
    sentences = statistics.shape[1]

    def score(weights: np.ndarray) -> list[float]:
        return [metric._compute_score_from_stats(s.tolist()).score for s in weights @ statistics]

    random = np.random.default_rng(settings.seed)
    draws = (random.choice(sentences, sentences) for _ in range(settings.resamples))
    samples = np.array([score(np.bincount(draw, minlength=sentences)) for draw in draws]).T
    observed = score(np.ones(sentences))
    signature = f"{metric.get_signature()}|bs:{settings.resamples}|seed:{settings.seed}"
    scores = []
    for system, sample in enumerate(samples):
        differences = np.abs(sample - samples[0])
        by_chance = differences - differences.mean() >= abs(observed[system] - observed[0])
        p_value = (int(by_chance.sum()) + 1) / (settings.resamples + 1) if system else None
        scores.append(Score(observed[system], float(estimate_ci(sample)[1]), p_value, signature))
    return scores
