"""Batch k-best MIRA (Cherry and Foster 2012).

For each sentence in turn, the hope is the hypothesis with the best model score plus gain, and the
fear that with the best model score minus gain. The weights take the smallest step, up to a limit,
that puts the hope ahead of the fear by the difference of their gains. The result is their average.

Departures: steps are measured as in `directions.py` and gains by their spread, so that no constant
depends on the features' scales or on the metric. Gains are those of `gains.py`.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.metrics.metric import Statistics
from mtfarm.core.tune.gains import Rows, all_gains, choose_row, sums_with_each
from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.search import Point, Search
from mtfarm.core.tune.settings import TuneSettings

_EPOCHS = 30

#: The spread of model scores that the search starts with, for a spread of gains of 1.
_INITIAL_SPREAD = 2.0

#: The most that a step may be of the difference between the hope's features and the fear's. With
#: fewer sentences than this for each weight it is less, so that the weights stay near their start.
_MAX_STEP, _SENTENCES_PER_WEIGHT = 0.02, 20


class _State(NamedTuple):
    """A row's model score is its `base` plus its features times `move`."""

    features: NDArray[np.float32]
    base: Floats
    statistics: Statistics
    starts: Rows
    chosen: Rows
    sums: Statistics
    move: Floats
    summed: Floats  # The `move` after each sentence so far, added up.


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
    state = _State(features, base, *lists, chosen, sums, move, summed)
    write_scores = pool.metric.write_scores
    learn = (_compiled_epoch if is_jitted(write_scores) else _epoch)(write_scores)
    limit = _MAX_STEP * min(1, len(chosen) / len(move) / _SENTENCES_PER_WEIGHT)
    for epoch in range(1, _EPOCHS + 1):
        search.host.raise_if_stopping()
        order = generator.permutation(len(chosen))
        learn(state, order, pool.metric.sign * spread, limit)
        mean = search.point(start + directions.weights_of(summed / (epoch * len(order))) / scale)
        best = mean if mean.score >= best.score else best
        search.host.progress(epoch, _EPOCHS, "optimizing")
    return best


def _epoch(write_scores: Callable[..., None]) -> Callable[..., None]:
    """Return a function that learns from each line in `order`, by a metric's `write_scores`."""

    def epoch(state: _State, order: Rows, spread: float, limit: float) -> None:
        for line in order:
            sums = sums_with_each(state.statistics, state.starts, line, state.chosen, state.sums)
            scores = np.empty(len(sums))
            write_scores(sums, scores)
            _update(state, line, scores, spread, limit)

    return epoch


@cache
def _compiled_epoch(write_scores: Callable[..., None]) -> Callable[..., None]:
    epoch = _epoch(write_scores)
    # Cached machine code is linked by name, so each metric's epoch needs a name of its own.
    epoch.__qualname__ += f".{write_scores.__module__}.{write_scores.__qualname__}"
    return kernel(epoch)


@step
def _update(state: _State, line: int, scores: Floats, spread: float, limit: float) -> None:
    """Learn from one line. A row's gain is its score over `spread`, which has the metric's sign."""
    features, base, statistics, starts, chosen, sums, move, summed = state
    best = hope = fear = start = starts[line]
    best_total = hope_total = fear_total = base[start] + _dot(features[start], move)
    hope_gain = fear_gain = scores[0] / spread
    for row in range(start + 1, starts[line + 1]):
        total, gain = base[row] + _dot(features[row], move), scores[row - start] / spread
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
