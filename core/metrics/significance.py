"""Confidence intervals, and whether a system differs from the first by more than chance.

Each sentence's statistics are computed once, and a resample is a weighted sum of them. The paired
bootstrap (Koehn 2004) draws sentences with replacement. Approximate randomization (Riezler and
Maxwell 2005) swaps the two systems' outputs at random. These are sacreBLEU's tests, with two
departures: memory does not grow with the number of resamples, and a difference that equals the
observed one counts towards p, so that identical outputs get p = 1.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sacrebleu.significance import estimate_ci

from mtfarm.core.metrics.settings import ScoreSettings

_Floats = NDArray[np.float64]

#: Differences this close are equal.
_ROUNDING = 1e-9


def margins_and_p_values(
    statistics: _Floats, score: Callable[[list[float]], float], settings: ScoreSettings
) -> tuple[list[float], list[float]]:
    """Return half the width of each system's 95% interval, and its p against the first system.

    `statistics[system, sentence]` is a row of the metric's statistics.
    """

    def scores(sums: _Floats) -> list[float]:
        return [score(row) for row in sums.tolist()]

    sentences, rounds = statistics.shape[1], range(settings.resamples)
    random = np.random.default_rng(settings.seed)
    draws = (np.bincount(random.choice(sentences, sentences), minlength=sentences) for _ in rounds)
    samples = np.array([scores(weights @ statistics) for weights in draws])
    if settings.test == "bootstrap":
        differences = np.abs(samples - samples[:, :1])
        by_chance = differences - differences.mean(0)
    else:
        sums, changes = statistics.sum(1), statistics - statistics[0]
        swaps = (random.integers(2, size=sentences) @ changes for _ in rounds)
        by_chance = np.abs([np.subtract(scores(sums - s), scores(sums[0] + s)) for s in swaps])
    observed = np.array(scores(statistics.sum(1)))
    counts = (by_chance >= np.abs(observed - observed[0]) - _ROUNDING).sum(0)
    margins = [float(estimate_ci(sample)[1]) for sample in samples.T]
    return margins, ((counts + 1) / (settings.resamples + 1)).tolist()
