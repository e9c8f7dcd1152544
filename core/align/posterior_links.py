"""Links from a trained model's posteriors.

`posterior` keeps the links whose two posteriors have a mean above a threshold (Liang, Taskar and
Klein 2006). The other methods start from each direction's own links, in which every word takes its
most probable position, or NULL. That minimizes the expected number of wrong words, which the
Viterbi path that is usual here does not.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.fertility import Tallies
from mtfarm.core.align.hill_climbing import Climb, climbed
from mtfarm.core.align.lanes import LANES, Rows
from mtfarm.core.align.links import Links
from mtfarm.core.align.posteriors import Batch, Parameters, cells_of, posteriors
from mtfarm.core.align.symmetrize import BY_FORWARD, BY_REVERSE, CHOSEN, symmetrize
from mtfarm.core.jit.kernels import kernel, step


def link_batch(
    text: Bitext,
    parameters: Parameters,
    model: int,
    method: str,
    threshold: float,
    climb: Climb | None = None,
) -> Links:
    batch = Batch.of(text, parameters.lexicon)
    marks = np.zeros(len(batch.entries), np.uint8)
    choices = method == "posterior", threshold, marks
    if climb:
        for group, forward, reverse in climbed(batch, parameters, climb, Tallies.zeros(None)):
            _mark_group(batch, group, forward.grid, reverse.grid, *choices)
    else:
        _mark(batch, parameters, model, *choices)
    return symmetrize(text, marks, method)


@kernel
def _mark(
    batch: Batch,
    parameters: Parameters,
    model: int,
    by_threshold: bool,
    threshold: float,
    marks: NDArray[np.uint8],
) -> None:
    for group in range(len(batch.pairs)):
        forward, reverse = posteriors(batch, group, parameters, model)
        _mark_group(batch, group, forward.grid, reverse.grid, by_threshold, threshold, marks)


@step
def _mark_group(
    batch: Batch,
    group: int,
    forward: Rows,
    reverse: Rows,
    by_threshold: bool,
    threshold: float,
    marks: NDArray[np.uint8],
) -> None:
    if not by_threshold:
        _mark_best(batch, group, forward, reverse, marks)
        return
    for i in range(len(reverse)):
        for lane in range(LANES):
            first, end = cells_of(batch, group, lane, i)
            for j in range(end - first):
                if forward[j, 1 + i, lane] + reverse[i, 1 + j, lane] > 2 * threshold:
                    marks[first + j] = CHOSEN


@step
def _mark_best(
    batch: Batch, group: int, forward: Rows, reverse: Rows, marks: NDArray[np.uint8]
) -> None:
    for lane, pair in enumerate(batch.pairs[group]):
        cells, width = marks[batch.cell_starts[pair] :], batch.target_lengths[group, lane]
        for j in range(width):
            i = _best(forward[j], lane)
            if i >= 0:
                cells[i * width + j] |= BY_FORWARD
        for i in range(batch.source_lengths[group, lane]):
            j = _best(reverse[i], lane)
            if j >= 0:
                cells[i * width + j] |= BY_REVERSE


@step
def _best(row: Rows, lane: int) -> int:
    """The most probable position, from 0, or -1 for NULL."""
    best, most = 0, row[0, lane]
    for i in range(1, len(row)):
        if row[i, lane] > most:
            best, most = i, row[i, lane]
    return best - 1
