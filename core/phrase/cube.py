"""Cube pruning: choosing the hypotheses of a stack without trying them all (Huang and Chiang 2007).

A grid pairs a group of hypotheses, best first, with the options of a span, best first, so its
scores fall along both axes. The stack takes the best cells of all the grids that lead to it.

A cell is ranked by its estimate, where Huang and Chiang rank it by its score. So the features see
only the cells that are taken, and see a stack's all at once. Nor is their heap needed: a walk
from the corners lists cells with their loss against the best. Whenever the list is twice the beam
it is cut back, and the walk then stops short of the loss at which it was cut.

Once a stack has a quarter of its beam, it takes no cell whose loss is beyond the menu's
`threshold`, since the context features could hardly make up for that.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.coverage import cover, is_free, next_starts
from mtfarm.core.phrase.future_cost import future_score
from mtfarm.core.phrase.stacks import BINS, NONE, Hypotheses, Stacks, bin_of
from mtfarm.core.phrase.zones import Zones, may_take

#: A translation option. Its `estimate` is its score plus a guess at its context features.
CHOICE = np.dtype(
    [
        ("score", np.float64),
        ("estimate", np.float64),
        ("start", np.int32),
        ("end", np.int32),
        ("worse", np.int32),  # The next option of the same span.
    ],
    align=True,
)

#: A cell's estimate is its row's score, its option's estimate and the grid's `rest`.
_GRID = np.dtype(
    [
        ("rest", np.float64),
        ("window", np.int64),  # With `gap`, the coverage of all its cells.
        ("gap", np.int32),
        ("row", np.int32),  # The best hypothesis and the best option.
        ("option", np.int32),
    ],
    align=True,
)

#: How many bins past the previous stack's `edge` are tried first. An edge is the loss bin of the
#: worst cell that a stack took, and moves little between stacks.
_MARGIN = 6

#: A row of a grid, an option, and the bin of their loss.
_CELL = np.dtype([("grid", np.int32), ("row", np.int32), ("option", np.int32), ("bin", np.int32)])

_Array = NDArray[np.void]


class Menu(NamedTuple):
    """A sentence's translation options, future costs and limits: all that the search reads."""

    choices: _Array  # [options] Of type `CHOICE`.
    firsts: NDArray[np.int32]  # [words, longest + 1] The best option by start and length, or -1.
    futures: NDArray[np.float64]  # [words + 1, words + 1]
    distortion_limit: int
    jump_cost: float
    threshold: float
    zones: Zones


class _Cube(NamedTuple):
    """The grids that lead to one stack. A cell's loss is how far its estimate is below `best`."""

    hypotheses: Hypotheses
    choices: _Array
    grids: _Array
    best: float


@kernel
def fill_stack(
    stacks: Stacks, menu: Menu, covered: int, first: int, beam: int, edge: int
) -> tuple[int, int]:
    """Write up to `beam` hypotheses that cover `covered` words, starting at index `first`.

    Return the index after the last, and the stack's edge. The scores lack the context features. The
    previous stack's `edge` only saves time.
    """
    hypotheses, starts = stacks.hypotheses, stacks.group_starts
    longest = min(menu.firsts.shape[1] - 1, covered)
    room = (starts[covered] - starts[covered - longest]) * (menu.distortion_limit + 1)
    grids, size = np.empty(room, _GRID), wide(0)
    for length in range(longest, 0, -1):
        groups = stacks.groups[starts[covered - length] : starts[covered - length + 1]]
        size = _list_grids(hypotheses, groups, menu, length, grids, size)
    best = -np.inf
    for grid in grids[:size]:
        corner = hypotheses[grid["row"]]["score"] + menu.choices[grid["option"]]["estimate"]
        best = max(best, corner + grid["rest"])
    cells, counts = np.empty(2 * beam, _CELL), np.empty(BINS, np.int32)
    cube, limit = _Cube(hypotheses, menu.choices, grids[:size], best), bin_of(menu.threshold) + 1
    found, edge = _choose(cube, edge, limit, cells, counts)
    least = (beam + 3) // 4
    if found < least:
        found, edge = _choose(cube, wide(BINS), wide(BINS), cells[: 2 * least], counts)
    _make(cube, cells[:found], first)
    return first + found, edge


@step
def _list_grids(
    hypotheses: Hypotheses,
    groups: NDArray[np.int32],
    menu: Menu,
    length: int,
    grids: _Array,
    size: int,
) -> int:
    """Append the grid of each group with each span of this length that may follow it."""
    for head in groups:
        best = hypotheses[head]
        gap, window, last_end = wide(best["gap"]), best["window"], wide(best["end"])
        low, high = next_starts(gap, last_end, length, menu.distortion_limit)
        for place in range(low - 1, max(low, min(high, len(menu.firsts)))):
            start = gap if place < low else place
            option, end = menu.firsts[start, length], start + length
            if option == NONE or not is_free(gap, window, start, end):
                continue
            if len(menu.zones) and not may_take(
                menu.zones, gap, window, start, end, menu.distortion_limit
            ):
                continue
            new_gap, new_window = cover(gap, window, start, end)
            rest = future_score(menu.futures, new_gap, new_window, end, menu.jump_cost)
            grid = grids[size]
            grid["rest"] = rest - menu.jump_cost * abs(start - last_end)
            grid["gap"], grid["window"] = new_gap, new_window
            grid["row"], grid["option"] = head, option
            size += 1
    return size


@step
def _choose(
    cube: _Cube, edge: int, limit: int, cells: _Array, counts: NDArray[np.int32]
) -> tuple[int, int]:
    """Run `_walk` with a cutoff just past `edge`, raised up to `limit` if it finds too few."""
    margin = _MARGIN
    while True:
        found, edge = _walk(cube, min(edge + margin, limit), cells, counts)
        if 2 * found == len(cells) or edge == limit:
            return found, edge
        margin *= 2


@step
def _walk(cube: _Cube, edge: int, cells: _Array, counts: NDArray[np.int32]) -> tuple[int, int]:
    """Put the best cells below the bin `edge` in half of `cells`. Return their count and edge."""
    hypotheses, choices, grids, best = cube
    beam, size = len(cells) // 2, wide(0)
    for number in range(len(grids)):
        grid = grids[number]
        row = grid["row"]
        while row != NONE:
            lead, option = best - grid["rest"] - hypotheses[row]["score"], grid["option"]
            while option != NONE:
                found = bin_of(lead - choices[option]["estimate"])
                if found >= edge:
                    break
                cell = cells[size]
                cell["grid"], cell["row"], cell["option"], cell["bin"] = number, row, option, found
                size, option = size + 1, choices[option]["worse"]
                if size == len(cells):
                    size, edge = beam, _cut(cells, beam, counts)
            row = NONE if option == grid["option"] else hypotheses[row]["peer"]
    if size > beam:
        return beam, _cut(cells[:size], beam, counts)
    return size, edge


@step
def _cut(cells: _Array, beam: int, counts: NDArray[np.int32]) -> int:
    """Move the best `beam` cells to the front, keeping their order. Return the worst one's bin."""
    for place in range(BINS):
        counts[place] = 0
    for cell in cells:
        counts[cell["bin"]] += 1
    edge, spare = 0, beam
    while counts[edge] < spare:
        spare -= counts[edge]
        edge += 1
    kept = 0
    for n in range(len(cells)):
        found, cells[kept] = cells[n]["bin"], cells[n]
        kept += found < edge + (spare > 0)
        spare -= found == edge
    return edge


@step
def _make(cube: _Cube, cells: _Array, first: int) -> None:
    hypotheses, choices, grids, _ = cube
    for n in range(len(cells)):
        new, row, option = hypotheses[first + n], cells[n]["row"], cells[n]["option"]
        grid, choice = grids[cells[n]["grid"]], choices[option]
        new["gap"], new["window"] = grid["gap"], grid["window"]
        new["start"], new["end"], new["option"] = choice["start"], choice["end"], option
        new["score"] = hypotheses[row]["score"] + choice["score"]
        new["previous"], new["rival"] = row, NONE
