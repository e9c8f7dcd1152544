"""Minimum error rate training (Och 2003): the weights with the best BLEU on merged n-best lists.

It climbs by exact line searches, along each weight and in as many random directions (Cer et al.
2008): from the current weights, and then from waves of random points around the best so far.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.host import Host, Interrupted
from mtfarm.core.kernels import in_threads
from mtfarm.core.tune.directions import Directions
from mtfarm.core.tune.line_search import Floats, Surface
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.settings import TuneSettings

#: A climb ends when a round of all directions gains less BLEU than this, or after this many.
_ROUND_GAIN, _ROUNDS = 0.05, 10

#: For each wave of restarts, the farthest that they lie from the best weights so far, in units of
#: the weights' length. The nearest lie a tenth as far.
_REACHES = (2.0, 2.0, 1.0)

#: A step ends in the middle of the best interval, or this far into a wide one.
_DEPTH = 0.1


@dataclass(frozen=True)
class Optimum:
    weights: dict[str, float]
    #: BLEU on the merged lists with these weights, and with those that the search began from.
    bleu: float
    start_bleu: float


def optimize(
    pool: Pool,
    weights: Mapping[str, float],
    fixed: Collection[str],
    settings: TuneSettings,
    host: Host,
    iteration: int = 0,
) -> Optimum:
    """Better weights for the pool's features, or the same if there are none.

    The weights in `fixed` stay, and so do those whose features never vary within a list.
    """
    start = np.array([weights[name] for name in pool.names], np.float64)
    if not np.isfinite(start).all():
        raise InputError(f"Weights must be finite numbers, and these are {dict(weights)}.")
    surface = Surface(np.ascontiguousarray(pool.features.T), pool.statistics, pool.starts)
    directions = Directions.of(pool, np.array([name not in fixed for name in pool.names]))
    search, first = _Search(surface, directions, start, host), _Point(start, surface.bleu(start))

    def climb(task: tuple[int, _Point, float]) -> _Point:
        number, centre, reach = task
        generator = np.random.default_rng([settings.seed, iteration, number])
        return search.climb(search.near(centre, reach, generator), generator)

    optima, best = [], first
    waves = np.array_split(np.arange(settings.restarts + 1), len(_REACHES))
    for wave, reach in zip(waves, _REACHES if directions.free.any() else (), strict=False):
        tasks = [(n, best, reach if n else 0.0) for n in wave.tolist()]
        for optimum in in_threads(climb, tasks, host):
            optima.append(optimum)
            host.progress(len(optima), settings.restarts + 1, "optimizing")
        best = search.average([first, *optima])
    return Optimum(dict(zip(pool.names, best.weights.tolist(), strict=True)), best.bleu, first.bleu)


class _Point(NamedTuple):
    weights: Floats
    bleu: float


class _Search:
    def __init__(self, surface: Surface, directions: Directions, start: Floats, host: Host) -> None:
        self.surface, self.directions, self.start, self.host = surface, directions, start, host
        #: The length that weights keep, so that optima can be averaged.
        self.unit = directions.length(start) or 1.0

    def near(self, centre: _Point, reach: float, generator: np.random.Generator) -> _Point:
        distance = reach * 0.1 ** generator.random() * self.unit
        return self.point(centre.weights + distance * self.directions.random(generator))

    def climb(self, point: _Point, generator: np.random.Generator) -> _Point:
        axes, scores = self.directions.axes(), self.surface.scores(point.weights)
        for _ in range(_ROUNDS):
            before = point.bleu
            for axis in generator.permutation(len(axes)):
                if self.host.stopping:
                    raise Interrupted
                for direction in axes[axis], self.directions.random(generator):
                    step = self.unit * direction
                    x, bleu = _best_step(*self.surface.along(scores, step))
                    if (
                        bleu > point.bleu
                        and (new := self.point(point.weights + x * step)).bleu > point.bleu
                    ):
                        point, scores = new, self.surface.scores(new.weights)
            if point.bleu < before + _ROUND_GAIN:
                break
        return point

    def average(self, optima: list[_Point]) -> _Point:
        """The mean of as many of the best optima as keep the BLEU of the very best."""
        optima = sorted(optima, key=lambda optimum: -optimum.bleu)
        for count in range(len(optima), 1, -1):
            moves = [optimum.weights - self.start for optimum in optima[:count]]
            if (mean := self.point(self.start + np.mean(moves, 0))).bleu >= optima[0].bleu:
                return mean
        return optima[0]

    def point(self, weights: Floats) -> _Point:
        """At the usual length, unless the fixed weights make that worse."""
        plain = _Point(weights, self.surface.bleu(weights))
        scale = self.unit / (self.directions.length(weights) or self.unit)
        scaled = np.where(self.directions.free, scale * weights, weights)
        bleu = self.surface.bleu(scaled)
        return _Point(scaled, bleu) if bleu >= plain.bleu else plain


def _best_step(corners: Floats, bleus: Floats) -> tuple[float, float]:
    """A point in the nearest of the best intervals, and its BLEU."""
    edges = np.concatenate([[-np.inf], corners, [np.inf]])
    best = np.flatnonzero(bleus == bleus.max())
    margins = np.minimum((edges[best + 1] - edges[best]) / 2, _DEPTH)
    steps = np.clip(0.0, edges[best] + margins, edges[best + 1] - margins)
    return float(steps[np.abs(steps).argmin()]), float(bleus[best[0]])
