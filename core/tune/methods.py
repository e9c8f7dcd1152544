"""The tuners, behind one call. A new one is a function and a line in `_METHODS`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.tune.mert import mert
from mtfarm.core.tune.mira import mira
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.pro import pro
from mtfarm.core.tune.search import Point, Search
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.core.tune.simplex import simplex

#: The function for each of `settings.METHODS`.
_METHODS: dict[str, Callable[[Search, TuneSettings], Point]] = {
    "mert": mert,
    "simplex": simplex,
    "mira": mira,
    "pro": pro,
}


@dataclass(frozen=True)
class Optimum:
    weights: dict[str, float]
    #: The objective on the merged lists with these weights, and with the initial ones.
    score: float
    start_score: float


def optimize(
    pool: Pool,
    weights: Mapping[str, float],
    fixed: Collection[str],
    settings: TuneSettings,
    host: Host,
    iteration: int = 0,
) -> Optimum:
    """Return better weights for the pool's features, or the same ones if none are better."""
    start = np.array([weights[name] for name in pool.names], np.float64)
    if not np.isfinite(start).all():
        raise InputError(f"Weights must be finite numbers, and these are {dict(weights)}.")
    search = Search(pool, start, fixed, (settings.seed, iteration), host)
    best = first = search.first
    if search.directions.free.any():
        best = max(first, _METHODS[settings.method](search, settings), key=lambda p: p.score)
    found = dict(zip(pool.names, best.weights.tolist(), strict=True))
    return Optimum(found, best.score, first.score)
