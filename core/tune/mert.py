"""Minimum error rate training (Och 2003): the weights with the best score on merged n-best lists.

It climbs by exact line searches, along each weight and in as many random directions (Cer et al.
2008).
"""

import numpy as np

from mtfarm.core.tune.search import Point, Search
from mtfarm.core.tune.settings import TuneSettings

#: A climb ends when a round of all directions gains less than this, or after this many.
_ROUND_GAIN, _ROUNDS = 0.05, 10


def mert(search: Search, settings: TuneSettings) -> Point:
    return search.restarting(_climb, settings.restarts or 0)


def _climb(search: Search, point: Point, generator: np.random.Generator) -> Point:
    axes, totals = search.directions.axes(), search.surface.totals(point.weights)
    for _ in range(_ROUNDS):
        before = point.score
        for axis in generator.permutation(len(axes)):
            search.host.raise_if_stopping()
            for direction in axes[axis], search.directions.random(generator):
                if (new := search.best_along(point, totals, search.unit * direction)) is not point:
                    point, totals = new, search.surface.totals(new.weights)
        if point.score < before + _ROUND_GAIN:
            break
    return point
