"""The lattice of Gale and Church (1993), within a band: its best path, and its posteriors.

Node `(i, j)` stands after `i` source and `j` target sentences. A path's steps are *beads*: up to
two sentences of each side, or three and one. A bead's score is its log prior plus the log odds that
its two sides are translations and not unrelated, so an unmatched sentence has only its prior.

Unlike theirs, this model may also *skip*: a run of unmatched sentences that is costly to open and
cheap to extend. That is a missing chapter, or a stretch where the band has lost the translation.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.arrays import starts_of
from mtfarm.core.jit.kernels import kernel, step

#: The source and target sentences of each kind of bead. The first `MATCHING` have both sides.
SHAPES = np.array([(1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (1, 3), (1, 0), (0, 1)])
MATCHING, LONGEST = 6, 3
LOG_PRIORS = np.log([0.878, 0.03, 0.03, 0.004, 0.001, 0.001, 0.028, 0.028])

OPENING = -9.0

#: The score of each skipped sentence. The second is a log probability, as summing paths needs.
SKIPPING, SUMMED_SKIPPING = -0.05, math.log(0.45)

#: [nodes, 2] From the first corner to the last.
Path = NDArray[np.int64]

#: [cells, MATCHING] The log odds of the bead of each kind that ends at each of a band's nodes.
Odds = NDArray[np.float32]

_ANY, _SKIP = 0, 1


class Band(NamedTuple):
    """Row `r` has the nodes `(first + r, j)` with `lows[r] <= j < highs[r]`, from `starts[r]`."""

    first: int
    lows: NDArray[np.int64]
    highs: NDArray[np.int64]
    starts: NDArray[np.int64]

    @classmethod
    def around(cls, path: Path, width: int) -> Self:
        """The nodes up to `width` from the path, along either side."""
        (first, low), (last, high) = path[0], path[-1]
        rows = np.arange(first, last + 1)

        def before(rows: NDArray[np.int64]) -> NDArray[np.int64]:
            return path[:, 1].take(np.searchsorted(path[:, 0], rows) - 1, mode="clip")

        def after(rows: NDArray[np.int64]) -> NDArray[np.int64]:
            return path[:, 1].take(np.searchsorted(path[:, 0], rows, "right"), mode="clip")

        lows = np.minimum(before(rows - width), before(rows) - width).clip(min=low)
        highs = np.maximum(after(rows + width), after(rows) + width).clip(max=high) + 1
        return cls(int(first), lows, highs, starts_of(highs - lows))

    @property
    def is_whole(self) -> bool:
        return bool(self.lows[0] == self.lows[-1] and self.highs[0] == self.highs[-1])


@step
def cell(band: Band, i: int, j: int) -> int:
    """A node's number in the band, or -1."""
    row = i - band.first
    if row < 0 or row >= len(band.lows) or not band.lows[row] <= j < band.highs[row]:
        return -1
    return int(band.starts[row] + j - band.lows[row])


def best_path(band: Band, odds: Odds) -> tuple[Path, NDArray[np.bool_]]:
    """Return the Viterbi path through the band, and which of its beads are skipped."""
    steps = _trace(band, odds, _sweep(band, odds, 1, False))[::-1]
    return steps[:, :2].copy(), steps[1:, 2].astype(bool)


def posteriors(band: Band, odds: Odds, path: Path) -> NDArray[np.float64]:
    """The probability of each bead of a path in the band, or 0 if it lacks a side."""
    forward, backward = _sweep(band, odds, 1, True)[:, _ANY], _sweep(band, odds, -1, True)[:, _ANY]
    rows = path[:, 0] - band.first
    cells = band.starts[rows] + path[:, 1] - band.lows[rows]
    kinds = (np.diff(path, axis=0)[:, None] == SHAPES).all(axis=2).argmax(axis=1)
    scores = LOG_PRIORS[kinds] + odds[cells[1:], kinds % MATCHING]
    logs = forward[cells[:-1]] + scores + backward[cells[1:]] - forward[-1]
    return np.where(kinds < MATCHING, np.exp(np.minimum(logs, 0)), 0.0)


@kernel
def _sweep(band: Band, odds: Odds, sign: int, summed: bool) -> NDArray[np.float64]:
    """Return each node's score over all paths to it, and over those that arrive by a skip.

    Scores are maxima, or sums if `summed`.

    They come from the first corner or, with a `sign` of -1, from the last.
    """
    rows, skipping = len(band.lows), SUMMED_SKIPPING if summed else SKIPPING
    scores = np.empty((band.starts[-1], 2))
    for r in range(rows):
        row = r if sign > 0 else rows - 1 - r
        for c in range(band.highs[row] - band.lows[row]):
            i, j = band.first + row, band.lows[row] + c if sign > 0 else band.highs[row] - 1 - c
            here, total, skip = cell(band, i, j), 0.0 if r == c == 0 else -np.inf, -np.inf
            for kind in range(len(SHAPES)):
                there = cell(band, i - sign * SHAPES[kind, 0], j - sign * SHAPES[kind, 1])
                if there < 0:
                    continue
                score = scores[there, _ANY] + LOG_PRIORS[kind]
                if kind < MATCHING:
                    score += odds[max(here, there), kind]
                else:
                    entering = _add(scores[there, _ANY] + OPENING, scores[there, _SKIP], summed)
                    skip = _add(skip, entering + skipping, summed)
                total = _add(total, score, summed)
            scores[here, _ANY], scores[here, _SKIP] = _add(total, skip, summed), skip
    return scores


@step
def _add(one: float, other: float, summed: bool) -> float:
    most, least = max(one, other), min(one, other)
    return most + math.log1p(math.exp(least - most)) if summed and least > most - 20 else most


@kernel
def _trace(band: Band, odds: Odds, scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """Trace the best path backwards, as rows of `i`, `j` and whether the bead there is skipped."""
    i, j = band.first + len(band.lows) - 1, band.highs[-1] - 1
    steps = np.zeros((len(band.lows) + j - band.lows[0], 3), np.int64)
    size, skips = 0, False
    while True:
        here, best, taken, goes_on = cell(band, i, j), -np.inf, -1, False
        skips = skips or scores[here, _SKIP] == scores[here, _ANY]
        steps[size, 0], steps[size, 1], steps[size, 2] = i, j, skips
        size += 1
        for kind in range(MATCHING if skips else 0, len(SHAPES)):
            there = cell(band, i - SHAPES[kind, 0], j - SHAPES[kind, 1])
            if there < 0:
                continue
            score = scores[there, _ANY] + (OPENING if skips else LOG_PRIORS[kind])
            score += odds[here, kind] if kind < MATCHING else 0.0
            stays = skips and scores[there, _SKIP] >= score
            score = scores[there, _SKIP] if stays else score
            if score > best:
                best, taken, goes_on = score, kind, stays
        if taken < 0:
            return steps[:size]
        i, j, skips = i - SHAPES[taken, 0], j - SHAPES[taken, 1], goes_on
