"""Scoring several systems' outputs by any metrics, with intervals and tests of significance."""

from dataclasses import dataclass

import numpy as np

from mtfarm.core.metrics.metric import Lines, Texts
from mtfarm.core.metrics.registry import load_metric
from mtfarm.core.metrics.settings import TESTS, ScoreSettings
from mtfarm.core.metrics.significance import margins_and_p_values


@dataclass(frozen=True)
class Score:
    score: float
    #: Half the width of the 95% confidence interval.
    margin: float
    #: The p-value against the first system, which itself has none.
    p_value: float | None
    signature: str


def compare(
    source: Lines,
    outputs: Texts,
    references: Texts,
    settings: ScoreSettings,
    lang: str,
    tokenized: bool,
) -> list[dict[str, Score]]:
    """Return each system's scores. `references` has a list of lines for each reference."""
    table: list[dict[str, Score]] = [{} for _ in outputs]
    test = f"{TESTS[settings.test]}:{settings.resamples}|seed:{settings.seed}"
    for key in settings.metrics:
        metric = load_metric(key, lang, tokenized, settings.lowercase)
        rows = [metric.statistics(source, output, references) for output in outputs]
        statistics = np.array(rows, float)
        margins, p_values = margins_and_p_values(statistics, metric.score, settings)
        signature = f"{metric.signature(len(references))}|{test}"
        for n, sums in enumerate(statistics.sum(1).tolist()):
            p_value = p_values[n] if n else None
            table[n][key] = Score(metric.score(sums), margins[n], p_value, signature)
    return table
