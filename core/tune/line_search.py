"""Och's exact line search (Och 2003): the metric at every point of a line through weight space.

At `weights + x * direction`, a hypothesis scores `height + x * slope`. A list's winner changes only
at the corners of the upper envelope of those lines, so the metric is constant between the corners
of all lists, and one sweep over them finds it everywhere.

Och sorts each list by slope. Here the envelope comes from quickhull: where two of its lines cross,
the highest line is on it too, and those below the crossing are out. That takes a few passes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.metrics.metric import Metric, Statistics

Floats = NDArray[np.float64]
_Rows = NDArray[np.int64]
_Columns = NDArray[np.float32]

#: Totals this close are equal. Lines that meet in one point then give one corner.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Surface:
    """The metric's objective as a function of the weights. Of equal totals, the first wins.

    The fields are a pool's, with its features transposed into `columns[feature, row]`.
    """

    columns: _Columns
    statistics: Statistics
    starts: _Rows
    metric: Metric

    def totals(self, weights: Floats) -> Floats:
        totals = np.empty(self.columns.shape[1])
        _add_up_lists(self.columns, self.starts, weights, totals)
        return totals

    def winners(self, weights: Floats) -> _Rows:
        """The row that each list would put first."""
        winners = np.empty(len(self.starts) - 1, np.int64)
        _choose(self.totals(weights), self.starts, winners)
        return winners

    def score(self, weights: Floats) -> float:
        sums = self.statistics[self.winners(weights)].sum(0, keepdims=True)
        return float(self.metric.objective(sums)[0])

    def along(self, totals: Floats, direction: Floats) -> tuple[Floats, Floats]:
        """Search from the weights that give `totals`. Return the sorted corners, and the scores.

        The first score is that before the first corner, and the last is that after the last.
        """
        firsts, corners, changes = _envelopes(self.columns, self.starts, totals, direction)
        order = np.argsort(corners)
        sums = _sweep(self.statistics, self.statistics[firsts].sum(0), changes[order])
        corners = corners[order]
        # Where several lists change at once, only the score after the last of them is real.
        real = np.diff(corners, append=np.inf) > _ROUNDING * (1 + np.abs(corners))
        return corners[real], self.metric.objective(sums)[np.append(True, real)]


@step
def _add_up_lists(columns: _Columns, starts: _Rows, weights: Floats, totals: Floats) -> None:
    for line in range(len(starts) - 1):
        _add_up(columns, starts[line], weights, totals[starts[line] : starts[line + 1]])


@step
def _add_up(columns: _Columns, start: int, weights: Floats, totals: Floats) -> None:
    for row in range(len(totals)):
        totals[row] = 0.0
    for feature in range(len(weights)):
        weight = weights[feature]
        if weight != 0:
            values = columns[feature, start : start + len(totals)]
            for row in range(len(totals)):
                totals[row] += weight * values[row]


@step
def _choose(totals: Floats, starts: _Rows, winners: _Rows) -> None:
    for line in range(len(winners)):
        best = starts[line]
        for row in range(best + 1, starts[line + 1]):
            if totals[row] > totals[best]:
                best = row
        winners[line] = best


@kernel
def _envelopes(
    columns: _Columns, starts: _Rows, totals: Floats, direction: Floats
) -> tuple[_Rows, Floats, _Rows]:
    """Each list's winner at -∞, and for each corner its x and the rows that lose and win there."""
    longest = 0
    for line in range(len(starts) - 1):
        longest = max(longest, starts[line + 1] - starts[line])
    space, hull = np.empty(longest), np.empty(longest, np.int64)
    candidates, stack = np.empty(longest, np.int64), np.empty((longest, 2), np.int64)
    firsts = np.empty(len(starts) - 1, np.int64)
    corners, changes = np.empty(len(totals)), np.empty((len(totals), 2), np.int64)
    found = 0
    for line in range(len(firsts)):
        start, end = starts[line], starts[line + 1]
        heights, slopes = totals[start:end], space[: end - start]
        _add_up(columns, start, direction, slopes)
        for n in range(1, _envelope(heights, slopes, candidates, stack, hull)):
            corners[found] = _crossing(heights, slopes, hull[n - 1], hull[n])
            changes[found, 0], changes[found, 1] = start + hull[n - 1], start + hull[n]
            found += 1
        firsts[line] = start + hull[0]
    return firsts, corners[:found], changes[:found]


@step
def _envelope(heights: Floats, slopes: Floats, candidates: _Rows, stack: _Rows, hull: _Rows) -> int:
    """Write the envelope's lines to `hull`, from left to right, and return their number.

    The stack holds lines of the envelope that are still to come, the next on top. With each goes
    how many of the first `candidates` could lie between it and the line before.
    """
    hull[0], last = _extremes(heights, slopes)
    for row in range(len(heights)):
        candidates[row] = row
    stack[0, 0], stack[0, 1] = last, len(heights)
    size, top = 1, 0 if slopes[last] > slopes[hull[0]] else -1
    while top >= 0:
        right, count = stack[top, 0], stack[top, 1]
        best, count = _above(heights, slopes, hull[size - 1], right, candidates[:count])
        if count:
            stack[top, 1] = count
            top += 1
            stack[top, 0], stack[top, 1] = best, count
        else:
            hull[size] = right
            size, top = size + 1, top - 1
    return size


@step
def _extremes(heights: Floats, slopes: Floats) -> tuple[int, int]:
    """The lines that win at -∞ and at +∞."""
    first = last = 0
    low = high = slopes[0]
    for row in range(1, len(slopes)):
        slope = slopes[row]
        if slope <= low and (slope < low or heights[row] > heights[first]):
            first, low = row, slope
        if slope >= high and (slope > high or heights[row] > heights[last]):
            last, high = row, slope
    return first, last


@step
def _above(
    heights: Floats, slopes: Floats, left: int, right: int, candidates: _Rows
) -> tuple[int, int]:
    """Move the lines that pass above a crossing to the front. Return the highest and the count."""
    x = _crossing(heights, slopes, left, right)
    level = heights[left] + x * slopes[left]
    level += _ROUNDING * (abs(heights[left]) + abs(x * slopes[left]))
    low, high = slopes[left], slopes[right]
    best, highest, count = -1, level, 0
    for n in range(len(candidates)):
        row = candidates[n]
        score = heights[row] + x * slopes[row]
        above = (score > level) & (low < slopes[row]) & (slopes[row] < high)
        # Swapping whether or not the line stays spares a branch that no CPU could predict.
        candidates[n], candidates[count] = candidates[count], row
        count += above
        if score >= highest and above and (score > highest or row < best):
            best, highest = row, score
    return best, count


@step
def _crossing(heights: Floats, slopes: Floats, left: int, right: int) -> float:
    x: float = (heights[left] - heights[right]) / (slopes[right] - slopes[left])
    return x


@kernel
def _sweep(statistics: Statistics, first: Statistics, changes: _Rows) -> Statistics:
    """Return the sums of the winners' statistics: the `first`, and those after each change."""
    sums = np.empty((len(changes) + 1, len(first)), first.dtype)
    for column in range(len(first)):
        sums[0, column] = first[column]
    for n in range(len(changes)):
        loser, winner = changes[n, 0], changes[n, 1]
        for column in range(len(first)):
            change = statistics[winner, column] - statistics[loser, column]
            sums[n + 1, column] = sums[n, column] + change
    return sums
