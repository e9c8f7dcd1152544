"""The hypotheses of one sentence's search, and their recombination.

Hypotheses lie in one array in the order in which they were made, so a stack is a range of it. Index
`EMPTY` is the empty hypothesis. The losers of recombination stay, as arcs of the lattice: a winner
is a node, and it and its `rival` chain are the arcs into that node.

What makes two hypotheses alike is compared by a 64-bit fingerprint. Most of the time here would go
to branches that the CPU cannot predict, so the loops choose between values, and not between paths.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.fingerprints import extended, number_keys

EMPTY, NONE = 0, -1

HYPOTHESIS = np.dtype(
    [
        ("score", np.float64),
        ("window", np.int64),  # With `gap`, the coverage.
        ("gap", np.int32),
        ("start", np.int32),  # The source span of the last phrase.
        ("end", np.int32),
        ("option", np.int32),  # The last phrase.
        ("previous", np.int32),  # The hypothesis that this one extends.
        ("rival", np.int32),  # The next of those that are recombined, in no order.
        ("peer", np.int32),  # The next winner of this one's group, by `bin_of` its loss.
    ],
    align=True,
)

Hypotheses = NDArray[np.void]

MIXER = 0x2545F4914F6CDD1D

#: Losses are binned by the leading bits of their float: 64 bins for each doubling from 2⁻²⁰.
BINS, _SHIFT, _LOWEST = 2048, 17, (127 - 20) * 64

_Numbers = NDArray[np.int64]


class Stacks(NamedTuple):
    """All hypotheses of a search. A group is a stack's winners with the same coverage and end."""

    hypotheses: Hypotheses
    states: NDArray[np.int64]  # [context features, hypotheses]
    groups: NDArray[np.int32]  # The best hypothesis of each group.
    group_starts: NDArray[np.int64]  # [words + 2] The groups of each stack.

    @classmethod
    def start(cls, words: int, beam: int, features: int) -> Self:
        """Allocate the stacks for a sentence, and put the empty hypothesis in the first."""
        room = words * beam + 1
        stacks = cls(
            np.empty(room, HYPOTHESIS),
            np.empty((features, room), np.int64),
            np.empty(room, np.int32),
            np.ones(words + 2, np.int64),
        )
        stacks.hypotheses[EMPTY] = (0.0, 0, 0, NONE, 0, NONE, NONE, NONE, NONE)
        stacks.groups[0], stacks.group_starts[0] = EMPTY, 0
        return stacks


@kernel
def close_stack(
    stacks: Stacks,
    covered: int,
    first: int,
    last: int,
    values: NDArray[np.float32],
    weights: NDArray[np.float64],
) -> None:
    """Add the context features' values to a stack's scores, then recombine and group it."""
    hypotheses, size = stacks.hypotheses[first:last], last - first
    scores, keys = np.empty(size), np.empty(size, np.uint64)
    numbers, winners = np.empty(size, np.int64), np.empty(size, np.int64)
    slots = np.empty(4 * size + BINS + 1, np.int32)
    for n in range(size):
        scores[n] = hypotheses[n]["score"]
    add_weighted(values, weights, first, scores)
    for n in range(size):
        hypotheses[n]["score"] = scores[n]
    complete = covered == len(stacks.group_starts) - 2
    _fingerprint(hypotheses, stacks.states, first, complete, keys)
    count = number_keys(keys, wide(0), size, slots, numbers, winners, wide(0))
    _recombine(hypotheses, first, scores, numbers, winners)

    for n in range(count):
        keys[n], scores[n] = _group_key(hypotheses, winners[n]), hypotheses[winners[n]]["score"]
    leaders, order = np.empty(count, np.int64), np.empty(count, np.int64)
    groups = number_keys(keys, wide(0), count, slots, numbers, leaders, wide(0))
    _order_by_loss(scores[:count], numbers, leaders, slots, order)
    start = stacks.group_starts[covered]
    stacks.group_starts[covered + 1] = start + groups
    heads = stacks.groups[start : start + groups]
    for group in range(groups):
        heads[group] = NONE
    for rank in range(count):
        n = order[rank]
        hypotheses[winners[n]]["peer"], heads[numbers[n]] = heads[numbers[n]], first + winners[n]


@step
def bin_of(loss: float) -> int:
    bits = wide(np.float32(loss).view(np.int32))
    return min(max((bits >> _SHIFT) - _LOWEST, 0), BINS - 1)


@step
def add_weighted(
    values: NDArray[np.float32],
    weights: NDArray[np.float64],
    first: int,
    scores: NDArray[np.float64],
) -> None:
    """Add the weighted columns from `first` on. A matrix product would round them unevenly."""
    for feature in range(len(weights)):
        weight, row = weights[feature], values[feature, first:]
        for n in range(len(scores)):
            scores[n] += weight * row[n]


@step
def _fingerprint(
    hypotheses: Hypotheses, states: _Numbers, first: int, complete: bool, keys: NDArray[np.uint64]
) -> None:
    """Write each hypothesis's recombination key. Complete hypotheses all have the same key."""
    for n in range(len(keys)):
        keys[n] = np.uint64(0) if complete else _group_key(hypotheses, n)
    for feature in range(0 if complete else len(states)):
        row = states[feature, first:]
        for n in range(len(keys)):
            keys[n] = extended(keys[n], row[n])


@step
def _group_key(hypotheses: Hypotheses, n: int) -> np.uint64:
    """Return the fingerprint of a hypothesis's group: its coverage and its last phrase's end."""
    hypothesis = hypotheses[n]
    ends = wide(hypothesis["gap"]) << 32 | wide(hypothesis["end"])
    return extended(np.uint64(wide(hypothesis["window"]) * MIXER), ends)


@step
def _recombine(
    hypotheses: Hypotheses,
    first: int,
    scores: NDArray[np.float64],
    numbers: _Numbers,
    winners: _Numbers,
) -> None:
    """Turn `winners` from the first hypothesis of each key into the best, with its rivals."""
    for n in range(len(scores)):
        old = winners[numbers[n]]
        winner = old + (scores[n] > scores[old]) * (n - old)
        loser = old + n - winner
        hypotheses[loser]["rival"] = hypotheses[old]["rival"]
        hypotheses[winner]["rival"] = (first + loser) | -wide(n == old)  # Or `NONE`.
        winners[numbers[n]] = winner


@step
def _order_by_loss(
    scores: NDArray[np.float64],
    groups: _Numbers,
    leaders: _Numbers,
    starts: NDArray[np.int32],
    order: _Numbers,
) -> None:
    """A counting sort, worst first, by the bin of the loss against the best of the same group."""
    for n in range(len(scores)):
        old = leaders[groups[n]]
        leaders[groups[n]] = old + (scores[n] > scores[old]) * (n - old)
    for place in range(BINS + 1):
        starts[place] = 0
    bins = starts[BINS + 1 :]
    for n in range(len(scores)):
        bins[n] = bin_of(scores[leaders[groups[n]]] - scores[n])
        starts[bins[n] + 1] += 1
    for place in range(BINS):
        starts[place + 1] += starts[place]
    for n in range(len(scores)):
        order[len(scores) - 1 - starts[bins[n]]] = n
        starts[bins[n]] += 1
