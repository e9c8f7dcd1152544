"""The E-step: expected counts for both directions.

With agreement (Liang, Taskar and Klein 2006), both directions count a link by the product of their
two posteriors, so neither can keep a link that the other rejects. Each keeps its own statistics of
positions, and its own counts for NULL.

A batch's counts are rounded to fixed point before they are added, so totals are the same however
the batches are shared among threads and jobs.
"""

import math
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.fertility import Tables, Tallies
from mtfarm.core.align.hill_climbing import Climb, climbed
from mtfarm.core.align.lanes import LANES, Rows
from mtfarm.core.align.lexicon import FORWARD, ONE, REVERSE, Lexicon
from mtfarm.core.align.posteriors import (
    STATISTICS,
    Batch,
    Direction,
    Parameters,
    cells_of,
    posteriors,
)
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.text.encoded import load_array

#: A link whose two counts add up to less than this is not counted.
NEGLIGIBLE = 1e-5


class Counts(NamedTuple):
    """Sums over sentence pairs, in units of `1 / ONE`."""

    entries: NDArray[np.int64]  # [entries + 1, directions]
    null_targets: NDArray[np.int64]  # [target words]
    null_sources: NDArray[np.int64]  # [source words]
    statistics: NDArray[np.int64]  # [directions, STATISTICS]
    log_likelihoods: NDArray[np.int64]  # [directions]
    fertilities: NDArray[np.int64]  # These three are `Tallies`, and empty without `tables`.
    spurious: NDArray[np.int64]
    placements: NDArray[np.int64]

    @classmethod
    def zeros(
        cls, lexicon: Lexicon, tables: Tables | None = None, entries: int | None = None
    ) -> Self:
        rows = len(lexicon.probabilities) if entries is None else entries
        nulls = len(lexicon.null_targets), len(lexicon.null_sources)
        shapes = [(rows, 2), *nulls, (2, STATISTICS), 2]
        return cls._make([*(np.zeros(shape, np.int64) for shape in shapes), *Tallies.zeros(tables)])

    @property
    def tallies(self) -> Tallies:
        return Tallies(self.fertilities, self.spurious, self.placements)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(load_array(folder / f"{name}.npy") for name in cls._fields))

    def save(self, folder: Path) -> None:
        for name, array in zip(self._fields, self, strict=True):
            np.save(folder / f"{name}.npy", array)

    def add(self, other: "Counts") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours += theirs

    def add_batch(self, batch: "BatchCounts") -> None:
        _scatter(batch.entries, batch.amounts, self.entries)
        for ours, theirs in zip(self[1:], batch.others[1:], strict=True):
            ours += theirs


class BatchCounts(NamedTuple):
    """A batch's counts as a list of links, so that no thread needs a lexicon-sized table."""

    entries: NDArray[np.uint32]  # [links]
    amounts: NDArray[np.float32]  # [links, directions]
    others: Counts  # Without entries.


def count_batch(
    text: Bitext, parameters: Parameters, model: int, agreement: bool, climb: Climb | None = None
) -> BatchCounts:
    batch = Batch.of(text, parameters.lexicon)
    cells, size = len(batch.entries), 0
    others = Counts.zeros(parameters.lexicon, climb.tables if climb else None, entries=0)
    found = BatchCounts(np.empty(cells, np.uint32), np.empty((cells, 2), np.float32), others)
    if climb:
        for group, forward, reverse in climbed(batch, parameters, climb, others.tallies):
            size = _count_group(batch, group, forward, reverse, agreement, found, size)
    else:
        size = _count(batch, parameters, model, agreement, found)
    return BatchCounts(found.entries[:size], found.amounts[:size], others)


@kernel
def _count(
    batch: Batch, parameters: Parameters, model: int, agreement: bool, found: BatchCounts
) -> int:
    size = wide(0)
    for group in range(len(batch.pairs)):
        forward, reverse = posteriors(batch, group, parameters, model)
        size = _count_group(batch, group, forward, reverse, agreement, found, size)
    return size


@step
def _count_group(
    batch: Batch,
    group: int,
    forward: Direction,
    reverse: Direction,
    agreement: bool,
    found: BatchCounts,
    size: int,
) -> int:
    text, others = batch.text, found.others
    for lane, pair in enumerate(batch.pairs[group]):
        target = text.target[text.target_starts[pair] :][: batch.target_lengths[group, lane]]
        source = text.source[text.source_starts[pair] :][: batch.source_lengths[group, lane]]
        others.log_likelihoods[FORWARD] += _count_sentence(
            target, forward, lane, others.null_targets, others.statistics[FORWARD]
        )
        others.log_likelihoods[REVERSE] += _count_sentence(
            source, reverse, lane, others.null_sources, others.statistics[REVERSE]
        )
    return _list_links(batch, group, forward.grid, reverse.grid, agreement, found, size)


@step
def _list_links(
    batch: Batch,
    group: int,
    forward: Rows,
    reverse: Rows,
    agreement: bool,
    found: BatchCounts,
    size: int,
) -> int:
    for i in range(len(reverse)):
        for lane in range(LANES):
            first, end = cells_of(batch, group, lane, i)
            line = batch.entries[first:end]
            for j in range(len(line)):
                one, other = forward[j, 1 + i, lane], reverse[i, 1 + j, lane]
                if agreement:
                    one = other = np.float32(np.float64(one) * other + 1e-30)
                place = np.uint64(size)
                found.entries[place] = line[j]
                found.amounts[place, FORWARD], found.amounts[place, REVERSE] = one, other
                size += one + other >= np.float32(NEGLIGIBLE)
    return size


@step
def _count_sentence(
    words: NDArray[np.int32],
    direction: Direction,
    lane: int,
    nulls: NDArray[np.int64],
    statistics: NDArray[np.int64],
) -> int:
    """Add a generated sentence's counts for NULL and for positions. Return its log likelihood."""
    log_likelihood = 0.0
    for j, word in enumerate(words):
        nulls[word] += int(direction.grid[j, 0, lane] * ONE)
        log_likelihood += math.log(direction.likelihoods[j, lane])
    for k in range(STATISTICS):
        statistics[k] += int(direction.statistics[k, lane] * ONE)
    return int(log_likelihood * ONE)


@step
def _scatter(
    entries: NDArray[np.uint32], amounts: NDArray[np.float32], counts: NDArray[np.int64]
) -> None:
    for k in range(len(entries)):
        counts[entries[k], FORWARD] += int(amounts[k, FORWARD] * ONE)
        counts[entries[k], REVERSE] += int(amounts[k, REVERSE] * ONE)
