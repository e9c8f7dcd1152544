"""The hypotheses of one sentence's search, and their recombination.

Hypotheses lie in one array in the order in which they were made, so a stack is a range of it.
Number `EMPTY` has translated nothing. Those that lose in recombination stay, as the arcs of the
lattice: a winner is a node, and it and its rivals are the ways into that node.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import kernel, step, wide
from mtfarm.core.phrase.heap import drop_top, heapify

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
        ("peer", np.int32),  # The next worse winner of this one's group.
    ],
    align=True,
)

Hypotheses = NDArray[np.void]

MIXER = 0x2545F4914F6CDD1D


class Stacks(NamedTuple):
    """A group is the winners with one coverage and end, which the same spans may follow."""

    hypotheses: Hypotheses
    states: NDArray[np.int64]  # [context features, hypotheses]
    groups: NDArray[np.int32]  # The best hypothesis of each group.
    group_starts: NDArray[np.int64]  # [words + 2] The groups of each stack.

    @classmethod
    def start(cls, words: int, beam: int, features: int) -> Self:
        """Room for a sentence, holding the empty hypothesis."""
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
    hypotheses = stacks.hypotheses
    for n in range(first, last):
        for feature in range(len(weights)):
            hypotheses[n]["score"] += weights[feature] * values[feature, n]
    size = 2
    while size < 3 * (last - first):
        size *= 2
    slots = np.empty(size, np.int32)
    scores, winners = np.empty(last - first), np.empty(last - first, np.int64)
    complete = covered == len(stacks.group_starts) - 2
    count = _recombine(hypotheses, stacks.states, first, last, complete, slots, winners)
    for n in range(count):
        scores[n] = -hypotheses[winners[n]]["score"]
    _group(hypotheses, scores, winners, count, slots)
    groups = stacks.group_starts[covered]
    for n in range(size):
        if slots[n] != NONE:
            stacks.groups[groups] = slots[n]
            groups += 1
    stacks.group_starts[covered + 1] = groups


@step
def _recombine(
    hypotheses: Hypotheses,
    states: NDArray[np.int64],
    first: int,
    last: int,
    complete: bool,
    slots: NDArray[np.int32],
    winners: NDArray[np.int64],
) -> int:
    """List the best of each set that no later score tells apart. Complete ones are one set."""
    slots[:] = NONE
    count = 0
    for n in range(first, last):
        key = _position(hypotheses, n)
        for feature in range(len(states)):
            key = (key ^ states[feature, n]) * MIXER
        slot = 0 if complete else (key >> 40) & (len(slots) - 1)
        while slots[slot] != NONE and not complete:
            other = winners[slots[slot]]
            if _same_position(hypotheses, n, other) and _same_states(states, n, other):
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == NONE:
            slots[slot], winners[count] = count, n
            count += 1
            continue
        new, old = hypotheses[n], hypotheses[winners[slots[slot]]]
        if new["score"] > old["score"]:
            new["rival"], winners[slots[slot]] = winners[slots[slot]], n
        else:
            new["rival"], old["rival"] = old["rival"], n
    return count


@step
def _group(
    hypotheses: Hypotheses,
    losses: NDArray[np.float64],
    winners: NDArray[np.int64],
    count: int,
    slots: NDArray[np.int32],
) -> None:
    """Put each winner, worst first, at the head of its group, and leave the heads in `slots`."""
    slots[:] = NONE
    heapify(losses, winners, count)
    while count:
        n = winners[0]
        slot = (_position(hypotheses, n) >> 40) & (len(slots) - 1)
        while slots[slot] != NONE and not _same_position(hypotheses, n, wide(slots[slot])):
            slot = (slot + 1) & (len(slots) - 1)
        hypotheses[n]["peer"], slots[slot] = slots[slot], n
        count = drop_top(losses, winners, count)


@step
def _position(hypotheses: Hypotheses, n: int) -> int:
    """A hash, in its high bits, of a hypothesis's group."""
    hypothesis = hypotheses[n]
    ends = wide(hypothesis["gap"]) << 32 | wide(hypothesis["end"])
    return (wide(hypothesis["window"]) * MIXER ^ ends) * MIXER


@step
def _same_position(hypotheses: Hypotheses, n: int, other: int) -> bool:
    one, two = hypotheses[n], hypotheses[other]
    return one["window"] == two["window"] and one["gap"] == two["gap"] and one["end"] == two["end"]  # type: ignore[no-any-return]


@step
def _same_states(states: NDArray[np.int64], n: int, other: int) -> bool:
    differences = 0
    for feature in range(len(states)):
        differences |= states[feature, n] ^ states[feature, other]
    return differences == 0
