"""The HMM alignment model (Vogel et al. 1996), by the forward-backward algorithm.

A word comes from NULL with a fixed probability, and then the position stays where it was (Och and
Ney 2003). Otherwise it jumps from position `p` to `i` in proportion to a weight of `i - p`. The
first jump is from position 0, before the sentence. All jumps of `REACH` or more to one side have
one weight, so running sums cover them, and a word costs time linear in the sentence's length.

Because jumps are normalized within each sentence, their relative frequencies are not the M-step.
A weight is its jump's count over the chances that there were to make it, which is the
minorize-maximize update of a choice model, and never lowers the likelihood.

The arguments are those that `posteriors.py` describes.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.lanes import LANES, Rows, every, load, store
from mtfarm.core.jit.kernels import kernel, step

NULL_PROBABILITY = 0.2

#: A jump of `d` has the weight at `REACH + clip(d, -REACH, REACH)`.
REACH = 8
JUMPS = 2 * REACH + 1

_LEAST_WEIGHT = 1e-5

#: Adding this and taking it away rounds to zero what would become a slow, subnormal number.
_TINY = 1e-12


def first_weights() -> NDArray[np.float32]:
    """A mild preference for the next word."""
    return (1 / (1 + abs(np.arange(JUMPS) - REACH - 1))).astype(np.float32)


def estimate_weights(
    weights: NDArray[np.float32], statistics: NDArray[np.int64]
) -> NDArray[np.float32]:
    jumps, chances = statistics[:JUMPS] * weights, statistics[JUMPS:]
    rates = np.where(chances > 0, jumps / np.maximum(chances, 1), weights)
    scaled: NDArray[np.float64] = np.maximum(rates / rates.max(), _LEAST_WEIGHT)
    return scaled.astype(np.float32)


@kernel
def forward_backward(
    grid: Rows, inside: Rows, likelihoods: Rows, weights: NDArray[np.float32], statistics: Rows
) -> None:
    """Turn `grid` into link posteriors, and add the statistics of jumps to `statistics`.

    Those are each jump's expected count divided by its weight, and then its number of chances.
    """
    words, positions = len(grid), len(inside)
    alphas = np.empty((words + 1, positions, LANES), np.float32)
    reached = np.empty((words, positions, LANES), np.float32)
    work = np.zeros((6, positions, LANES), np.float32)
    shares, departures, scratch = work[0], work[1], work[2:]
    _jump(inside, weights, -1, shares)
    for p in range(positions):
        store(shares, p, every(1 - NULL_PROBABILITY) / load(shares, p))
    _forward(grid, weights, shares, alphas, reached, likelihoods, scratch[0])
    _backward(grid, weights, shares, alphas, reached, likelihoods, departures, statistics, scratch)
    for p in range(positions):
        store(departures, p, load(departures, p) * load(shares, p) / every(1 - NULL_PROBABILITY))
    _tally(departures, inside, statistics[JUMPS:])


@step
def _forward(
    grid: Rows,
    weights: NDArray[np.float32],
    shares: Rows,
    alphas: Rows,
    reached: Rows,
    likelihoods: Rows,
    leaving: Rows,
) -> None:
    """Run the forward pass.

    Given the words before `j`, `alphas[j, p]` is the probability of standing at `p`, and
    `reached[j, i]` that of jumping to `i`. `shares[p]` turns a weight into a probability.
    """
    for p in range(len(shares)):
        store(alphas[0], p, every(p == 0))
    for j in range(len(grid)):
        emissions, before, after, landing = grid[j], alphas[j], alphas[j + 1], reached[j]
        for p in range(len(shares)):
            store(leaving, p, load(before, p) * load(shares, p))
        _jump(leaving, weights, 1, landing)
        store(landing, 0, every(0))
        stay, total = load(emissions, 0) * every(NULL_PROBABILITY), every(0)
        for i in range(len(shares)):
            store(after, i, load(landing, i) * load(emissions, i) + load(before, i) * stay)
            total += load(after, i)
        store(likelihoods, j, total)
        scale = every(1) / total
        for i in range(len(shares)):
            store(after, i, load(after, i) * scale + every(_TINY) - every(_TINY))


@step
def _backward(
    grid: Rows,
    weights: NDArray[np.float32],
    shares: Rows,
    alphas: Rows,
    reached: Rows,
    likelihoods: Rows,
    departures: Rows,
    statistics: Rows,
    scratch: Rows,
) -> None:
    """Write the posteriors, and add up the jumps by their length and by where they start."""
    betas, arriving, leaving, onward = scratch[0], scratch[1], scratch[2], scratch[3]
    for p in range(len(shares)):
        store(betas, p, every(1))
    for j in range(len(grid) - 1, -1, -1):
        row, before, landing = grid[j], alphas[j], reached[j]
        scale = every(1) / load(likelihoods, j)
        stay, stayed = load(row, 0) * every(NULL_PROBABILITY) * scale, every(0)
        for i in range(1, len(shares)):
            store(arriving, i, load(row, i) * scale * load(betas, i))
            store(row, i, load(landing, i) * load(arriving, i))
        _jump(arriving, weights, -1, onward)
        for p in range(len(shares)):
            store(leaving, p, load(before, p) * load(shares, p))
            store(departures, p, load(departures, p) + load(leaving, p) * load(onward, p))
            stayed += load(before, p) * stay * load(betas, p)
            store(betas, p, load(shares, p) * load(onward, p) + stay * load(betas, p))
        store(row, 0, stayed)
        _tally(leaving, arriving, statistics)


@step
def _jump(mass: Rows, weights: NDArray[np.float32], sign: int, out: Rows) -> None:
    """`out[i]` is the sum over `p` of `mass[p]` times the weight of the jump `sign * (i - p)`."""
    size, far = len(mass), every(0)
    for i in range(size):
        if i >= REACH:
            far += load(mass, i - REACH)
        total = far * every(weights[REACH + sign * REACH])
        for p in range(max(i - REACH + 1, 0), min(i + REACH, size)):
            total += load(mass, p) * every(weights[np.uint64(REACH + sign * (i - p))])
        store(out, i, total)
    far = every(0)
    for i in range(size - REACH - 1, -1, -1):
        far += load(mass, i + REACH)
        store(out, i, load(out, i) + far * every(weights[REACH - sign * REACH]))


@step
def _tally(origins: Rows, ends: Rows, sums: Rows) -> None:
    """Add `origins[p] * ends[i]` to the sum for the jump `i - p`, for every `p` and `i`."""
    size = len(origins)
    for jump in range(1 - REACH, REACH):
        total = load(sums, REACH + jump)
        for p in range(max(-jump, 0), min(size - jump, size)):
            total += load(origins, p) * load(ends, p + jump)
        store(sums, REACH + jump, total)
    early_origins = early_ends = every(0)
    back, ahead = load(sums, 0), load(sums, JUMPS - 1)
    for p in range(REACH, size):
        early_origins += load(origins, p - REACH)
        early_ends += load(ends, p - REACH)
        ahead += early_origins * load(ends, p)
        back += early_ends * load(origins, p)
    store(sums, 0, back)
    store(sums, JUMPS - 1, ahead)
