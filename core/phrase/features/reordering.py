"""Lexicalized reordering: the probability of two phrases' orientation (Koehn et al. 2005).

As in Moses, the sentence's start counts as a phrase with no scores, and its end does not count.
"""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.phrase.coverage import is_free
from mtfarm.core.phrase.features.base import ContextFeature, Models, Scorer, States, Values
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import REORDERING_FEATURES
from mtfarm.core.phrase.stacks import EMPTY, Hypotheses
from mtfarm.core.phrase.table import DISCONTINUOUS, MONOTONE, NEXT, PREVIOUS, SWAP

#: The row of a phrase that is not from the table, whose scores are 0.
_NO_ROW = -1


class Reordering(ContextFeature):
    """A state holds the last phrase's row of scores, and its start if a swap can still follow."""

    names = REORDERING_FEATURES
    ranks_entries = False

    @classmethod
    def load(cls, models: Models) -> Sequence[Self]:
        return [cls()] if models.table.has_reordering else []

    def start(
        self, options: Options, hypotheses: Hypotheses, states: States, values: Values
    ) -> Scorer:
        table, rows = options.table.arrays, np.full(len(options), _NO_ROW, np.int64)
        rows[: len(options.entries)] = table.reordering_rows.take(options.entries)
        states[EMPTY] = _NO_ROW << 32
        return partial(_extend, table.reordering, rows, hypotheses, states, values)


@step
def _extend(
    scores: NDArray[np.float32],
    rows: NDArray[np.int64],
    hypotheses: Hypotheses,
    states: States,
    values: Values,
    first: int,
    last: int,
) -> None:
    for name in range(len(values)):
        for n in range(first, last):
            values[name, np.uint32(n)] = 0
    for n in range(first, last):
        new = hypotheses[n]
        old, start, gap = hypotheses[new["previous"]], wide(new["start"]), wide(new["gap"])
        follows, precedes = start == old["end"], new["end"] == old["start"]
        orientation = MONOTONE if follows else SWAP if precedes else DISCONTINUOUS
        row, old_row = rows[new["option"]], states[new["previous"]] >> 32
        if row != _NO_ROW:
            values[PREVIOUS + orientation, n] = scores[row, PREVIOUS + orientation]
        if old_row != _NO_ROW:
            values[NEXT + orientation, n] = scores[old_row, NEXT + orientation]
        may_swap = (start > gap) & is_free(gap, new["window"], max(start - 1, gap), start)
        states[n] = row << 32 | start * may_swap
