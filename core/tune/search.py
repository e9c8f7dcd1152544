"""What every tuner works in: the lists' score as a function of the weights, and restarts."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.tune.directions import Directions
from mtfarm.core.tune.line_search import Floats, Surface
from mtfarm.core.tune.pool import Pool

#: For each wave of restarts, the farthest that they lie from the best weights so far, in units of
#: the weights' length. The nearest lie a tenth as far.
_RESTART_RADII = (2.0, 2.0, 1.0)

#: A step ends in the middle of the best interval, or this far into a wide one.
_MAX_MARGIN = 0.1


class Point(NamedTuple):
    weights: Floats
    score: float


Climb = Callable[["Search", Point, np.random.Generator], Point]


class Search:
    """The weights in `fixed` stay, and so do those whose features never vary within a list."""

    def __init__(
        self, pool: Pool, start: Floats, fixed: Collection[str], seed: Sequence[int], host: Host
    ) -> None:
        self.pool, self._seed, self.host = pool, seed, host
        columns = np.ascontiguousarray(pool.features.T)
        self.surface = Surface(columns, pool.statistics, pool.starts, pool.metric)
        self.directions = Directions.of(pool, np.array([name not in fixed for name in pool.names]))
        self.first = Point(start, self.surface.score(start))
        #: The length that weights keep, so that optima can be averaged.
        self.unit = self.directions.length(start) or 1.0

    def generator(self, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([*self._seed, number])

    def point(self, weights: Floats) -> Point:
        """Score the weights, scaled to length `unit` unless the fixed weights make that worse."""
        plain = Point(weights, self.surface.score(weights))
        scale = self.unit / (self.directions.length(weights) or self.unit)
        scaled = np.where(self.directions.free, scale * weights, weights)
        score = self.surface.score(scaled)
        return Point(scaled, score) if score >= plain.score else plain

    def best_along(self, point: Point, totals: Floats, direction: Floats) -> Point:
        """Return the nearest best point on a line through `point`, whose rows have `totals`."""
        corners, scores = self.surface.along(totals, direction)
        if scores.max() <= point.score:
            return point
        edges = np.concatenate([[-np.inf], corners, [np.inf]])
        best = np.flatnonzero(scores == scores.max())
        margins = np.minimum((edges[best + 1] - edges[best]) / 2, _MAX_MARGIN)
        steps = np.clip(0.0, edges[best] + margins, edges[best + 1] - margins)
        new = self.point(point.weights + steps[np.abs(steps).argmin()] * direction)
        return new if new.score > point.score else point

    def restarting(self, climb: Climb, restarts: int) -> Point:
        """Climb from the first weights, and then from waves of points around the best so far."""

        def restart(task: tuple[int, Point, float]) -> Point:
            number, centre, radius = task
            generator = self.generator(number)
            distance = radius * 0.1 ** generator.random() * self.unit
            near = self.point(centre.weights + distance * self.directions.random(generator))
            return climb(self, near, generator)

        optima, best = [], self.first
        waves = np.array_split(np.arange(restarts + 1), len(_RESTART_RADII))
        for wave, radius in zip(waves, _RESTART_RADII, strict=True):
            tasks = [(n, best, radius if n else 0.0) for n in wave.tolist()]
            for optimum in in_threads(restart, tasks, self.host):
                optima.append(optimum)
                self.host.progress(len(optima), restarts + 1, "optimizing")
            best = self._average([self.first, *optima])
        return best

    def _average(self, optima: list[Point]) -> Point:
        """Return the mean of as many of the best optima as keep the score of the very best."""
        optima, start = sorted(optima, key=lambda optimum: -optimum.score), self.first.weights
        for count in range(len(optima), 1, -1):
            moves = [optimum.weights - start for optimum in optima[:count]]
            if (mean := self.point(start + np.mean(moves, 0))).score >= optima[0].score:
                return mean
        return optima[0]
