"""Cube pruning: choosing the hypotheses of a stack without trying them all (Huang and Chiang 2007).

A grid pairs a group of hypotheses, best first, with the options of a span, best first. One heap
holds the frontiers of all the grids that lead to the stack.

A cell is ranked by its estimate, where Huang and Chiang rank it by its score. So the features see
only the cells that are taken, and see a stack's all at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import kernel, step, wide
from mtfarm.core.phrase.coverage import cover, is_free, next_starts
from mtfarm.core.phrase.future import future_score
from mtfarm.core.phrase.heap import Items, Keys, drop_top, heapify, push, replace_top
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


class Menu(NamedTuple):
    """What a sentence offers to the search."""

    choices: NDArray[np.void]  # [options] Of type `CHOICE`.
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
    starts, longest = stacks.group_starts, min(menu.firsts.shape[1] - 1, covered)
    grids = (starts[covered] - starts[covered - longest]) * (menu.distortion_limit + 1)
    keys, cells = np.empty(grids + beam), np.empty(grids + beam, np.int64)
    size = wide(0)
    for length in range(1, longest + 1):
        groups = stacks.groups[starts[covered - length] : starts[covered - length + 1]]
        size = _corners(stacks.hypotheses, groups, menu, length, keys, cells, size)
    heapify(keys, cells, size)
    last = first
    while size and last < first + beam:
        _extend(stacks.hypotheses, menu.choices, cells[0], last)
        size = _advance(stacks.hypotheses, menu.choices, menu.firsts, keys, cells, size)
        last += 1
    return last


@step
def _corners(
    hypotheses: Hypotheses,
    groups: NDArray[np.int32],
    menu: Menu,
    length: int,
    keys: Keys,
    cells: Items,
    size: int,
) -> int:
    """Append the best cell of each group with each span of this length that may follow it."""
    for head in groups:
        best = hypotheses[head]
        gap, window, last_end = wide(best["gap"]), best["window"], wide(best["end"])
        low, high = next_starts(gap, last_end, length, menu.distortion_limit)
        for place in range(low - 1, max(low, min(high, len(menu.firsts)))):
            start = gap if place < low else place
            option, end = menu.firsts[start, length], start + length
            if option == NONE or not is_free(gap, window, start, end):
                continue
            if not may_take(menu.zones, gap, window, start, end, menu.distortion_limit):
                continue
            new_gap, new_window = cover(gap, window, start, end)
            rest = future_score(menu.futures, new_gap, new_window, end, menu.jump_cost)
            rest -= menu.jump_cost * abs(start - last_end)
            keys[size] = best["score"] + menu.choices[option]["estimate"] + rest
            cells[size] = _cell(head, option)
            size += 1
    return size


@step
def _advance(
    hypotheses: Hypotheses,
    choices: NDArray[np.void],
    firsts: NDArray[np.int32],
    keys: Keys,
    cells: Items,
    size: int,
) -> int:
    """Replace the best cell by its neighbours. Only a row's first cell opens the next row."""
    key, (row, option) = keys[0], _row_and_option(cells[0])
    hypothesis, choice = hypotheses[row], choices[option]
    if choice["worse"] == NONE:
        size = drop_top(keys, cells, size)
    else:
        loss = choice["estimate"] - choices[choice["worse"]]["estimate"]
        replace_top(keys, cells, size, key - loss, _cell(row, choice["worse"]))
    opens_row = option == firsts[choice["start"], choice["end"] - choice["start"]]
    if opens_row and hypothesis["peer"] != NONE:
        loss = hypothesis["score"] - hypotheses[hypothesis["peer"]]["score"]
        size = push(keys, cells, size, key - loss, _cell(hypothesis["peer"], option))
    return size


@step
def _extend(hypotheses: Hypotheses, choices: NDArray[np.void], cell: int, n: int) -> None:
    row, option = _row_and_option(cell)
    old, new, choice = hypotheses[row], hypotheses[n], choices[option]
    start, end = wide(choice["start"]), wide(choice["end"])
    new["gap"], new["window"] = cover(wide(old["gap"]), old["window"], start, end)
    new["start"], new["end"], new["option"] = start, end, option
    new["score"] = old["score"] + choice["score"]
    new["previous"], new["rival"] = row, NONE


@step
def _cell(row: np.int32, option: np.int32) -> int:
    return wide(row) << 32 | wide(option)


@step
def _row_and_option(cell: int) -> tuple[np.int32, np.int32]:
    return np.int32(cell >> 32), np.int32(cell & 0xFFFFFFFF)
