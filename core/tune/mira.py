"""Batch k-best MIRA (Cherry and Foster 2012).

For each sentence in turn, the hope is the hypothesis with the best model score plus gain, and the
fear that with the best model score minus gain. The weights take the smallest step, up to a limit,
that puts the hope ahead of the fear by the difference of their gains. The result is their average.

Departures: steps are measured as in `directions.py` and gains by their spread, so that no constant
depends on the features' scales or on the metric. Gains are those of `gains.py`.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.tune.gains import Rows, Statistics, all_gains, exchange, list_gains
from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.search import Point, Search
from mtfarm.core.tune.settings import TuneSettings

_EPOCHS = 30

#: The spread of model scores that the search starts with, for a spread of gains of 1.
_SHARPNESS = 2.0

#: The most that a step may be of the difference between the hope's features and the fear's. With
#: fewer sentences than this for each weight it is less, so that the weights stay near their start.
_STEP, _SENTENCES_A_WEIGHT = 0.02, 20


def mira(search: Search, settings: TuneSettings) -> Point:
    pool, directions, start = search.pool, search.directions, search.first.weights
    chosen = search.surface.winners(start)
    spread = pool.spread(all_gains(pool, chosen))
    if not spread:
        return search.first
    scale, generator = _SHARPNESS / search.unit, search.generator()
    base, features = scale * search.surface.totals(start), directions.whitened(pool)
    move, summed = np.zeros((2, features.shape[1]))
    lists, sums, best = (pool.statistics, pool.starts), pool.sums(chosen), search.first
    limit = _STEP * min(1, len(chosen) / len(move) / _SENTENCES_A_WEIGHT)
    for epoch in range(1, _EPOCHS + 1):
        search.poll()
        order = generator.permutation(len(chosen))
        _epoch(features, base, *lists, chosen, sums, order, spread, limit, move, summed)
        mean = search.point(start + directions.weights_of(summed / (epoch * len(order))) / scale)
        best = mean if mean.score >= best.score else best
        search.host.progress(epoch, _EPOCHS, "optimizing")
    return best


@kernel
def _epoch(
    features: NDArray[np.float32],
    base: Floats,
    statistics: Statistics,
    starts: Rows,
    chosen: Rows,
    sums: Rows,
    order: Rows,
    spread: float,
    limit: float,
    move: Floats,
    summed: Floats,
) -> None:
    """A row's model score is its `base` plus its features times the `move`."""
    gains, totals = np.empty(len(base)), np.empty(len(base))
    for line in order:
        best = hope = fear = starts[line]
        list_gains(statistics, starts[line], starts[line + 1], chosen[line], sums, gains)
        for row in range(starts[line], starts[line + 1]):
            totals[row], gains[row] = base[row] + _dot(features[row], move), gains[row] / spread
            best = row if totals[row] > totals[best] else best
            hope = row if totals[row] + gains[row] > totals[hope] + gains[hope] else hope
            fear = row if totals[row] - gains[row] > totals[fear] - gains[fear] else fear
        exchange(statistics, chosen[line], best, sums)
        chosen[line] = best
        loss = gains[hope] - gains[fear] - (totals[hope] - totals[fear])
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
