"""Cube pruning: choosing the hypotheses of a stack without trying them all (Huang and Chiang 2007).

A grid pairs a group of hypotheses, best first, with the options of a span, best first, so its cells
fall along both edges. The stack takes the best cells of all the grids that lead to it.

A cell is ranked by its estimate, where Huang and Chiang rank it by its score. So the features see
only the cells that are taken, and see a stack's all at once. Nor is their heap needed: one
walk from the corners counts cells by their loss against the best, and a second takes the beam's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import kernel, step, wide
from mtfarm.core.phrase.coverage import cover, is_free, next_starts
from mtfarm.core.phrase.future import future_score
from mtfarm.core.phrase.stacks import NONE, Hypotheses, Stacks
from mtfarm.core.phrase.zones import Zones, may_take

#: An option as the search sees it. Its estimate is its score and a guess at its context features.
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

#: Losses are binned by the leading bits of their float: 64 bins for each doubling from 2⁻²⁰.
_BINS, _SHIFT, _LOWEST = 2048, 17, (127 - 20) * 64

_Array = NDArray[np.void]


class Menu(NamedTuple):
    """What a sentence offers to the search."""

    choices: _Array  # [options] Of type `CHOICE`.
    firsts: NDArray[np.int32]  # [words, longest + 1] The best option by start and length, or -1.
    futures: NDArray[np.float64]  # [words + 1, words + 1]
    distortion_limit: int
    jump_cost: float
    zones: Zones


@kernel
def fill_stack(stacks: Stacks, menu: Menu, covered: int, first: int, beam: int) -> int:
    """Make up to `beam` hypotheses of this many words from number `first`, and return their end.

    Their scores lack the context features.
    """
    hypotheses, starts = stacks.hypotheses, stacks.group_starts
    longest = min(menu.firsts.shape[1] - 1, covered)
    room = (starts[covered] - starts[covered - longest]) * (menu.distortion_limit + 1)
    grids, size = np.empty(room, _GRID), wide(0)
    for length in range(1, longest + 1):
        groups = stacks.groups[starts[covered - length] : starts[covered - length + 1]]
        size = _list_grids(hypotheses, groups, menu, length, grids, size)
    best = -np.inf
    for grid in grids[:size]:
        corner = hypotheses[grid["row"]]["score"] + menu.choices[grid["option"]]["estimate"]
        best = max(best, corner + grid["rest"])
    counts = np.zeros(_BINS, np.int32)
    edge, spare = _count(hypotheses, menu.choices, grids[:size], best, beam, counts)
    return _take(hypotheses, menu.choices, grids[:size], best, edge, spare, first)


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
def _count(
    hypotheses: Hypotheses,
    choices: _Array,
    grids: _Array,
    best: float,
    beam: int,
    counts: NDArray[np.int32],
) -> tuple[int, int]:
    """The bin in which the beam ends, and how many of its cells there is room for.

    That edge moves up whenever the bins before it fill the beam, and no walk goes as far as it.
    """
    edge, before = _BINS, 0
    for grid in grids:
        row = grid["row"]
        while row != NONE:
            lead, option = best - grid["rest"] - hypotheses[row]["score"], grid["option"]
            while option != NONE:
                found = _bin(lead - choices[option]["estimate"])
                if found >= edge:
                    break
                counts[found] += 1
                before += 1
                while before >= beam:
                    edge -= 1
                    before -= counts[edge]
                option = choices[option]["worse"]
            row = NONE if option == grid["option"] else hypotheses[row]["peer"]
    return edge, beam - before


@step
def _take(
    hypotheses: Hypotheses,
    choices: _Array,
    grids: _Array,
    best: float,
    edge: int,
    spare: int,
    last: int,
) -> int:
    """Make the hypotheses of the cells before the edge, and of `spare` cells on it."""
    for grid in grids:
        row = grid["row"]
        while row != NONE:
            lead, option = best - grid["rest"] - hypotheses[row]["score"], grid["option"]
            while option != NONE:
                new, choice = hypotheses[last], choices[option]
                found = _bin(lead - choice["estimate"])
                if found >= edge + (spare > 0):
                    break
                new["gap"], new["window"] = grid["gap"], grid["window"]
                new["start"], new["end"], new["option"] = choice["start"], choice["end"], option
                new["score"] = hypotheses[row]["score"] + choice["score"]
                new["previous"], new["rival"] = row, NONE
                last, spare, option = last + 1, spare - (found == edge), choice["worse"]
            row = NONE if option == grid["option"] else hypotheses[row]["peer"]
    return last


@step
def _bin(loss: float) -> int:
    bits = wide(np.float32(loss).view(np.int32))
    return min(max((bits >> _SHIFT) - _LOWEST, 0), _BINS - 1)
