"""The posterior probability of every link, in both directions, for a group of sentence pairs.

A group has one pair in each lane (see `lanes.py`). In one direction, a *given* sentence generates
the other, and every model works on the same arrays:

- `grid[j, i]` comes in as t(word `j` | given word `i`), and leaves as the posterior of that link.
  `j` counts from 0 and `i` from 1, because `i = 0` is NULL.
- `inside[i]` is 1 where the given sentence has a word, and else 0.
- `likelihoods[j]` leaves as the probability of word `j`, given those before it.
- `statistics` gains what the model needs to estimate its own parameters.

Shorter pairs are padded with words that only NULL can generate, and that generate nothing.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align import hmm, ibm
from mtfarm.core.align.bitext import Bitext, occurrences
from mtfarm.core.align.lanes import LANES, Rows
from mtfarm.core.align.lexicon import FORWARD, REVERSE, Lexicon, look_up
from mtfarm.core.align.settings import MODELS
from mtfarm.core.jit.kernels import kernel, step

IBM1, IBM2, HMM = map(MODELS.index, ("ibm1", "ibm2", "hmm"))

#: The rows of `statistics` that any model needs.
STATISTICS = 2 * hmm.JUMPS


class Parameters(NamedTuple):
    lexicon: Lexicon
    tensions: NDArray[np.float64]  # [directions] IBM 2's.
    jumps: NDArray[np.float32]  # [directions, JUMPS] The HMM's weights.


class Batch(NamedTuple):
    """Sentence pairs, looked up in a lexicon and grouped by length."""

    text: Bitext
    cell_starts: NDArray[np.int64]  # [pairs + 1]
    entries: NDArray[np.uint32]  # [cells]
    pairs: NDArray[np.int64]  # [groups, LANES]
    source_lengths: NDArray[np.int64]  # [groups, LANES] 0 in a lane that is not used.
    target_lengths: NDArray[np.int64]  # [groups, LANES]

    @classmethod
    def of(cls, text: Bitext, lexicon: Lexicon) -> Self:
        cell_starts = text.cell_starts()
        entries = look_up(lexicon, text, occurrences(text, len(lexicon.null_sources)), cell_starts)
        source, target = text.lengths()
        band = source // 3  # Target lengths rise through one band, and fall through the next.
        order = np.lexsort((np.where(band % 2, -target, target), band))
        order = order[source[order] > 0]
        lanes = np.pad([order, source[order], target[order]], [(0, 0), (0, -len(order) % LANES)])
        return cls(text, cell_starts, entries, *lanes.reshape(3, -1, LANES))


class Direction(NamedTuple):
    grid: Rows  # [words, 1 + given words, LANES]
    likelihoods: Rows  # [words, LANES]
    statistics: Rows  # [STATISTICS, LANES]


@kernel
def posteriors(
    batch: Batch, group: int, parameters: Parameters, model: int
) -> tuple[Direction, Direction]:
    sources, targets = batch.source_lengths[group], batch.target_lengths[group]
    forward, reverse = _padded(sources, targets), _padded(targets, sources)
    _fill(batch, group, parameters.lexicon, forward, reverse)
    tensions, jumps = parameters.tensions, parameters.jumps
    return (
        _infer(forward, sources, targets, model, tensions[FORWARD], jumps[FORWARD]),
        _infer(reverse, targets, sources, model, tensions[REVERSE], jumps[REVERSE]),
    )


@kernel
def _padded(given_lengths: NDArray[np.int64], lengths: NDArray[np.int64]) -> Rows:
    grid = np.zeros((max(lengths), 1 + max(given_lengths), LANES), np.float32)
    for j in range(len(grid)):
        for lane in range(LANES):
            grid[j, 0, lane] = 1
    return grid


@step
def _fill(batch: Batch, group: int, lexicon: Lexicon, forward: Rows, reverse: Rows) -> None:
    text = batch.text
    for lane, pair in enumerate(batch.pairs[group]):
        for j in range(batch.target_lengths[group, lane]):
            forward[j, 0, lane] = lexicon.null_targets[text.target[text.target_starts[pair] + j]]
        for i in range(batch.source_lengths[group, lane]):
            reverse[i, 0, lane] = lexicon.null_sources[text.source[text.source_starts[pair] + i]]
    for i in range(len(reverse)):
        for lane in range(LANES):
            first, end = cells_of(batch, group, lane, i)
            line = batch.entries[first:end]
            for j in range(len(line)):
                forward[j, 1 + i, lane] = lexicon.probabilities[line[j], FORWARD]
                reverse[i, 1 + j, lane] = lexicon.probabilities[line[j], REVERSE]


@step
def cells_of(batch: Batch, group: int, lane: int, i: int) -> tuple[int, int]:
    """The range of cells of source position `i`, which is empty past the end of the sentence."""
    if i >= batch.source_lengths[group, lane]:
        return 0, 0
    width = batch.target_lengths[group, lane]
    first = batch.cell_starts[batch.pairs[group, lane]] + i * width
    return first, first + width


@kernel
def _infer(
    grid: Rows,
    given_lengths: NDArray[np.int64],
    lengths: NDArray[np.int64],
    model: int,
    tension: float,
    jumps: NDArray[np.float32],
) -> Direction:
    inside = np.zeros((grid.shape[1], LANES), np.float32)
    for lane in range(LANES):
        for i in range(max(given_lengths[lane], 1)):  # An unused lane must not divide by zero.
            inside[1 + i, lane] = 1
    likelihoods = np.empty((len(grid), LANES), np.float32)
    statistics = np.zeros((STATISTICS, LANES), np.float32)
    if model == IBM1:
        ibm.model1(grid, inside, likelihoods)
    elif model == IBM2:
        ibm.model2(grid, inside, likelihoods, given_lengths, lengths, tension, statistics)
    else:
        hmm.forward_backward(grid, inside, likelihoods, jumps, statistics)
    return Direction(grid, likelihoods, statistics)
