"""Batch k-best MIRA (Cherry and Foster 2012).

For each sentence in turn, the hope is the hypothesis with the best model score plus gain, and the
fear that with the best model score minus gain. The weights take the smallest step, up to a limit,
that puts the hope ahead of the fear by the difference of their gains. The result is their average.

Departures: steps are measured as in `directions.py` and gains by their spread, so that no constant
depends on the features' scales or on the metric. Gains are those of `gains.py`.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step
from mtfarm.core.metrics.metric import Statistics
from mtfarm.core.tune.gains import Rows, all_gains, choose_row, list_gains
from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.search import Point, Search
from mtfarm.core.tune.settings import TuneSettings

_EPOCHS = 30

#: The spread of model scores that the search starts with, for a spread of gains of 1.
_INITIAL_SPREAD = 2.0

#: The most that a step may be of the difference between the hope's features and the fear's. With
#: fewer sentences than this for each weight it is less, so that the weights stay near their start.
_MAX_STEP, _SENTENCES_PER_WEIGHT = 0.02, 20


def mira(search: Search, settings: TuneSettings) -> Point:
    pool, directions, start = search.pool, search.directions, search.first.weights
    chosen = search.surface.winners(start)
    spread = pool.spread(all_gains(pool, chosen))
    if not spread:
        return search.first
    scale, generator = _INITIAL_SPREAD / search.unit, search.generator()
    base, features = scale * search.surface.totals(start), directions.whitened(pool)
    move, summed = np.zeros((2, features.shape[1]))
    lists, sums, best = (pool.statistics, pool.starts), pool.sums(chosen), search.first
    limit = _MAX_STEP * min(1, len(chosen) / len(move) / _SENTENCES_PER_WEIGHT)
    for epoch in range(1, _EPOCHS + 1):
        search.host.raise_if_stopping()
        order = generator.permutation(len(chosen))
        for line in order.tolist():
            gains = list_gains(pool, line, chosen, sums)
            _update(features, base, *lists, chosen, sums, line, gains, spread, limit, move, summed)
        mean = search.point(start + directions.weights_of(summed / (epoch * len(order))) / scale)
        best = mean if mean.score >= best.score else best
        search.host.progress(epoch, _EPOCHS, "optimizing")
    return best


@step
def _update(
    features: NDArray[np.float32],
    base: Floats,
    statistics: Statistics,
    starts: Rows,
    chosen: Rows,
    sums: Statistics,
    line: int,
    gains: Floats,
    spread: float,
    limit: float,
    move: Floats,
    summed: Floats,
) -> None:
    """Learn from one line. A row's model score is its `base` plus its features times `move`."""
    best = hope = fear = start = starts[line]
    best_total = hope_total = fear_total = base[start] + _dot(features[start], move)
    hope_gain = fear_gain = gains[0] / spread
    for row in range(start + 1, starts[line + 1]):
        total, gain = base[row] + _dot(features[row], move), gains[row - start] / spread
        if total > best_total:
            best, best_total = row, total
        if total + gain > hope_total + hope_gain:
            hope, hope_total, hope_gain = row, total, gain
        if total - gain > fear_total - fear_gain:
            fear, fear_total, fear_gain = row, total, gain
    choose_row(statistics, line, best, chosen, sums)
    loss = hope_gain - fear_gain - (hope_total - fear_total)
    _step(features[hope], features[fear], loss, limit, move)
    for n in range(len(move)):
        summed[n] += move[n]


@step
def _step(
    hope: NDArray[np.float32], fear: NDArray[np.float32], loss: float, limit: float, move: Floats
) -> None:
    distance = 0.0
    for n in range(len(move)):
        distance += (hope[n] - fear[n]) ** 2
    if loss > 0 and distance > 0:
        for n in range(len(move)):
            move[n] += min(limit, loss / distance) * (hope[n] - fear[n])


@step
def _dot(features: NDArray[np.float32], weights: Floats) -> float:
    total = 0.0
    for n in range(len(weights)):
        total += features[n] * weights[n]
    return total
