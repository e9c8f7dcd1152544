"""Symmetrizing two directions' word alignments (Och and Ney 2003; Koehn, Och and Marcu 2003).

The growing methods start from the intersection. `grow-diag` adds links of the union that touch a
chosen link, also at a corner, if one of their words has no link yet. `-final` then adds any other
link of the union that has such a word, and `-final-and` only those that have two. The order of
adding matters: here it is by source position, then target position, and forward links first.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.links import Links
from mtfarm.core.align.settings import MAX_WORDS
from mtfarm.core.jit.kernels import kernel, step

#: A cell's marks say which directions link it, and whether the result does.
BY_FORWARD, BY_REVERSE, CHOSEN = 1, 2, 4
_BY_BOTH = BY_FORWARD | BY_REVERSE

#: How many of a link's two words must be unaligned for the final step to add it. 3 means never.
_GROWING = {"grow-diag": 3, "grow-diag-final": 1, "grow-diag-final-and": 2}


def symmetrize(text: Bitext, marks: NDArray[np.uint8], method: str) -> Links:
    """The links that a method chooses, from the marks of the text's cells."""
    cell_starts = text.cell_starts()
    cells = np.flatnonzero(marks.view(np.bool_))
    starts = np.searchsorted(cells, cell_starts)
    pairs = np.repeat(np.arange(text.pairs), np.diff(starts))
    source, target = np.divmod(cells - cell_starts[pairs], text.lengths()[1][pairs])
    marks = marks[cells]
    if method in _GROWING:
        _grow_all(source, target, starts, marks, _GROWING[method])
    if method == "intersection":
        kept = marks & _BY_BOTH == _BY_BOTH
    else:
        wanted = {"forward": BY_FORWARD, "reverse": BY_REVERSE, "union": _BY_BOTH}
        kept = marks & wanted.get(method, CHOSEN) > 0
    return Links(
        source[kept].astype(np.int32),
        target[kept].astype(np.int32),
        np.searchsorted(cells[kept], cell_starts),
    )


@kernel
def _grow_all(
    source: NDArray[np.int64],
    target: NDArray[np.int64],
    starts: NDArray[np.int64],
    marks: NDArray[np.uint8],
    free_words: int,
) -> None:
    linked = np.empty((2, MAX_WORDS), np.uint8)
    for pair in range(len(starts) - 1):
        links = slice(starts[pair], starts[pair + 1])
        _grow(source[links], target[links], marks[links], free_words, linked[0], linked[1])


@step
def _grow(
    source: NDArray[np.int64],
    target: NDArray[np.int64],
    marks: NDArray[np.uint8],
    free_words: int,
    source_linked: NDArray[np.uint8],
    target_linked: NDArray[np.uint8],
) -> None:
    """Run grow-diag and its final step on one pair's union of links, marking those `CHOSEN`."""

    def choose(k: int) -> None:
        marks[k] |= CHOSEN
        source_linked[source[k]] = target_linked[target[k]] = 1

    def free(k: int) -> int:
        return int(2 - source_linked[source[k]] - target_linked[target[k]])

    for k in range(len(marks)):
        source_linked[source[k]] = target_linked[target[k]] = 0
    for k in range(len(marks)):
        if marks[k] == _BY_BOTH:
            choose(k)
    grown = True
    while grown:
        grown = False
        for k in range(len(marks)):
            if free(k) and _touches_chosen(source, target, marks, k):
                choose(k)
                grown = True
    for direction in (BY_FORWARD, BY_REVERSE):
        for k in range(len(marks)):
            if marks[k] == direction and free(k) >= free_words:
                choose(k)


@step
def _touches_chosen(
    source: NDArray[np.int64], target: NDArray[np.int64], marks: NDArray[np.uint8], k: int
) -> bool:
    for way in (-1, 1):
        other = k + way
        while 0 <= other < len(marks) and abs(source[other] - source[k]) <= 1:
            if marks[other] & CHOSEN and abs(target[other] - target[k]) <= 1:
                return True
            other += way
    return False
