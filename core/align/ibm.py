"""IBM Model 1 (Brown et al. 1993), and Model 2 with a diagonal prior (Dyer et al. 2013).

Both choose each word's link by itself. In Model 1, NULL and all positions are equally likely. In
Model 2, NULL has a fixed probability, and word `j` of `m` picks position `i` of `l` in proportion
to `exp(-tension * |i / l - j / m|)`. Here positions are measured at the middles of words, which
treats both ends of a sentence alike, and the tension is learned by Newton's method.

The arguments are those that `posteriors.py` describes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.lanes import LANES, Rows, every, load, store
from mtfarm.core.jit.kernels import kernel, step

NULL_PROBABILITY = 0.1
FIRST_TENSION, MAX_TENSION = 4.0, 30.0

#: Model 2's statistics of a link's distance from the diagonal, summed over links: its posterior
#: mean less its prior mean, and its prior variance.
EXCESS, VARIANCE = 0, 1


@step
def model1(grid: Rows, inside: Rows, likelihoods: Rows) -> None:
    choices = every(1)
    for i in range(len(inside)):
        choices += load(inside, i)
    for j in range(len(grid)):
        store(likelihoods, j, _normalize(grid[j]) / choices)


@kernel
def model2(
    grid: Rows,
    inside: Rows,
    likelihoods: Rows,
    given_lengths: NDArray[np.int64],
    lengths: NDArray[np.int64],
    tension: float,
    statistics: Rows,
) -> None:
    given_places, given_powers = _places(given_lengths, len(inside), tension)
    places, powers = _places(lengths, len(grid) + 1, tension)
    priors, distances = np.empty_like(inside), np.empty_like(inside)
    for j in range(len(grid)):
        place, power = load(places, j + 1), load(powers, j + 1)
        for i in range(len(inside)):
            offset, ratio = load(given_places, i) - place, load(given_powers, i) / power
            store(distances, i, every(0) - min(offset, every(0) - offset))
            store(priors, i, min(ratio, every(1) / ratio) * load(inside, i))
        _normalize(priors)
        row = grid[j]
        store(row, 0, load(row, 0) * every(NULL_PROBABILITY))
        for i in range(1, len(row)):
            store(row, i, load(row, i) * load(priors, i) * every(1 - NULL_PROBABILITY))
        store(likelihoods, j, _normalize(row))
        _count_distances(row, priors, distances, statistics)


def estimate_tension(tension: float, statistics: NDArray[np.int64]) -> float:
    """One Newton step towards the tension whose prior has the posterior's mean distance."""
    change = -statistics[EXCESS] / max(statistics[VARIANCE], 1)
    return float(np.clip(tension + change, 0, MAX_TENSION))


@step
def _normalize(row: Rows) -> Rows:
    """Divide by the sum, and return it."""
    total = every(0)
    for i in range(len(row)):
        total += load(row, i)
    scale = every(1) / total
    for i in range(len(row)):
        store(row, i, load(row, i) * scale)
    return total  # type: ignore[no-any-return]


@kernel
def _places(lengths: NDArray[np.int64], size: int, tension: float) -> tuple[Rows, Rows]:
    """How far along its sentence each position is, and `exp(tension * that)`."""
    places, powers = np.empty((size, LANES), np.float32), np.empty((size, LANES), np.float32)
    for i in range(size):
        for lane in range(LANES):
            places[i, lane] = place = min((i - 0.5) / max(lengths[lane], 1), 1.0)
            powers[i, lane] = math.exp(tension * place)
    return places, powers


@step
def _count_distances(posteriors: Rows, priors: Rows, distances: Rows, statistics: Rows) -> None:
    linked = observed = mean = square = every(0)
    for i in range(1, len(priors)):
        distance = load(distances, i)
        linked += load(posteriors, i)
        observed += load(posteriors, i) * distance
        mean += load(priors, i) * distance
        square += load(priors, i) * distance * distance
    store(statistics, EXCESS, load(statistics, EXCESS) + observed - linked * mean)
    store(statistics, VARIANCE, load(statistics, VARIANCE) + linked * (square - mean * mean))
