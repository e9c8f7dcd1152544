"""The downhill simplex method (Nelder and Mead 1965), with which Thot tunes.

Each move reflects the worst corner of a simplex in the centroid of the others, and expands or
contracts that step. The factors depend on the dimension (Gao and Han 2012).
"""

import numpy as np

from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.search import Point, Search
from mtfarm.core.tune.settings import TuneSettings

#: The edges of the first simplex, in units of the weights' length.
_EDGE = 0.5

#: A climb ends when the corners' scores are this close, or after this many moves for each corner.
_SPREAD, _MOVES = 0.02, 20


def simplex(search: Search, settings: TuneSettings) -> Point:
    return search.restarting(_climb, settings.restarts or 0)


def _climb(search: Search, point: Point, generator: np.random.Generator) -> Point:
    def at(weights: Floats) -> Point:
        return Point(weights, search.surface.score(weights))

    def between(origin: Floats, corner: Point, share: float) -> Point:
        return at(origin + share * (corner.weights - origin))

    edges = _EDGE * search.unit * search.directions.random_basis(generator)
    corners, n = [point, *map(at, point.weights + edges)], max(len(edges), 2)
    expansion, contraction, shrinking = 1 + 2 / n, 0.75 - 0.5 / n, 1 - 1 / n
    for _ in range(_MOVES * len(corners)):
        search.host.raise_if_stopping()
        *others, worst = sorted(corners, key=lambda corner: -corner.score)
        best = others[0]
        if best.score - worst.score < _SPREAD:
            break
        centre = best.weights + np.mean([corner.weights - best.weights for corner in others], 0)
        new = reflected = between(centre, worst, -1)
        if reflected.score > best.score:
            new = max(reflected, between(centre, reflected, expansion), key=_score)
        elif reflected.score <= others[-1].score:
            nearer = max(worst, reflected, key=_score)
            new = between(centre, nearer, contraction)
            if new.score <= nearer.score:
                others[1:] = [between(best.weights, corner, shrinking) for corner in others[1:]]
                new = between(best.weights, worst, shrinking)
        corners = [*others, new]
    return search.point(max(corners, key=_score).weights)


def _score(point: Point) -> float:
    return point.score
