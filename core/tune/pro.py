"""Pairwise ranking optimization (Hopkins and May 2011).

From each list it draws pairs of hypotheses, keeps those whose gains differ most, and fits a
logistic regression that tells the better of each pair.

Departures: gains are those of `gains.py`. Pairs are drawn mostly from the top of a list, which is
where the output comes from. In place of a fixed tenth of the way, the weights move as far as an
exact line search says, and that is repeated on the same lists. Fits tend to give output that is by
turns too long and too short, so the line between the last two is searched too.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.tune.gains import Rows, all_gains
from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.search import Point, Search
from mtfarm.core.tune.settings import TuneSettings

#: The pairs that are drawn from a list, and those that are kept.
_DRAWN, _KEPT = 500, 50

_ROUNDS, _NEWTON_STEPS = 14, 6

#: The penalty on the square of the regression's weights, against a loss of 1 for each list.
_RIDGE = 1.0

#: A drawn rank is the size of the list times a uniform number to this power.
_SKEW = 12


def pro(search: Search, settings: TuneSettings) -> Point:
    features, generator = search.directions.whitened(search.pool), search.generator()
    best, fits = search.first, [search.first]
    for done in range(_ROUNDS):
        search.host.raise_if_stopping()
        fits.append(_fit(search, features, best if done % 2 == 0 else fits[-1], generator))
        for origin, goal in (fits[-1], fits[-2]), (best, fits[-1]), (best, fits[-2]):
            way, totals = goal.weights - origin.weights, search.surface.totals(origin.weights)
            best = max(best, search.best_along(origin, totals, way), key=lambda p: p.score)
        search.host.progress(done + 1, _ROUNDS, "optimizing")
    return best


def _fit(
    search: Search, features: NDArray[np.float32], point: Point, generator: np.random.Generator
) -> Point:
    """Fit the regression to the pairs and gains at this point, and return its weights."""
    totals, directions = search.surface.totals(point.weights), search.directions
    gains = all_gains(search.pool, search.surface.winners(point.weights))
    better, worse = _pairs(search.pool.starts, totals, gains, generator)
    found = directions.weights_of(_regress((features[better] - features[worse]).astype(float)))
    if not (length := directions.length(found)):
        return point
    return search.point(np.where(directions.free, search.unit / length * found, point.weights))


def _pairs(starts: Rows, totals: Floats, gains: Floats, generator: np.random.Generator) -> Rows:
    """Sample pairs from each list, and return the better and the worse row of each."""
    kept = []
    for start, end in pairwise(starts.tolist()):
        ranked = start + np.argsort(-totals[start:end], kind="stable")
        pairs = ranked[(len(ranked) * generator.random((2, _DRAWN)) ** _SKEW).astype(np.int64)]
        differences = gains[pairs[0]] - gains[pairs[1]]
        widest = np.argsort(-np.abs(differences), kind="stable")[:_KEPT]
        widest = widest[differences[widest] != 0]
        kept.append(np.where(differences[widest] > 0, pairs[:, widest], pairs[::-1, widest]))
    return np.hstack(kept)


def _regress(differences: Floats) -> Floats:
    """Fit by Newton's method, without BLAS, whose last bits may depend on its threads."""
    weights = np.zeros(differences.shape[1])
    ridge = _RIDGE * _KEPT * np.eye(len(weights))
    for _ in range(_NEWTON_STEPS):
        wrong = 0.5 - 0.5 * np.tanh(np.einsum("pi,i->p", differences, weights) / 2)
        gradient = np.einsum("pi,p->i", differences, wrong) - ridge @ weights
        curved = differences * (wrong * (1 - wrong))[:, None]
        weights += np.linalg.solve(np.einsum("pi,pj->ij", curved, differences) + ridge, gradient)
    return weights
