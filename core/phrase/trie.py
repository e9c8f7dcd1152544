"""Sorting phrases of word ids, making the trie of `table.py` from them, and walking it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.arrays import ranges, starts_of
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.table import ROOT


class Phrases(NamedTuple):
    """Phrase `n` is the `lengths[n]` words from `ids[offsets[n]]`. Phrases may overlap."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    lengths: NDArray[np.uint8]

    def select(self, numbers: NDArray[np.int64] | slice) -> "Phrases":
        return Phrases(self.ids, self.offsets[numbers], self.lengths[numbers])


class Trie(NamedTuple):
    """The trie's arrays, which are the first four fields of `TableArrays`."""

    edge_starts: NDArray[np.int64]
    edge_words: NDArray[np.int32]
    edge_nodes: NDArray[np.int32]
    entry_starts: NDArray[np.int64]


@kernel
def sorted_order(phrases: Phrases) -> NDArray[np.int64]:
    """A stable merge sort by word ids, with a phrase before those that extend it."""
    size = len(phrases.offsets)
    order, merged = np.arange(size), np.arange(size)
    width = 1
    while width < size:
        for low in range(0, size, 2 * width):
            _merge(phrases, order, merged, low, min(low + width, size), min(low + 2 * width, size))
        order, merged = merged, order
        width *= 2
    return order


@step
def _merge(
    phrases: Phrases,
    order: NDArray[np.int64],
    merged: NDArray[np.int64],
    low: int,
    middle: int,
    high: int,
) -> None:
    left, right = low, middle
    for place in range(low, high):
        if right < high and (left == middle or _precedes(phrases, order[right], order[left])):
            merged[place] = order[right]
            right += 1
        else:
            merged[place] = order[left]
            left += 1


@step
def _precedes(phrases: Phrases, one: int, other: int) -> bool:
    ids, offsets, lengths = phrases
    shared = _shared_length(phrases, one, other)
    if shared == lengths[one] or shared == lengths[other]:
        return bool(lengths[one] < lengths[other])
    return bool(ids[offsets[one] + shared] < ids[offsets[other] + shared])


@step
def _shared_length(phrases: Phrases, one: int, other: int) -> int:
    ids, offsets, lengths = phrases
    shared, most = 0, min(lengths[one], lengths[other])
    while shared < most and ids[offsets[one] + shared] == ids[offsets[other] + shared]:
        shared += 1
    return shared


@kernel
def shared_lengths(phrases: Phrases) -> NDArray[np.uint8]:
    """How many first words each phrase has in common with the one before it."""
    shared = np.zeros(len(phrases.offsets), np.uint8)
    for phrase in range(1, len(shared)):
        shared[phrase] = _shared_length(phrases, phrase - 1, phrase)
    return shared


def build_trie(phrases: Phrases, entries: NDArray[np.int64]) -> Trie:
    """The trie of sorted phrases, which may repeat. Phrase `n` has `entries[n]` entries."""
    shared = shared_lengths(phrases)
    nodes = np.cumsum(phrases.lengths - shared, dtype=np.int64)  # Each phrase's own node.
    edges = int(nodes[-1]) if len(nodes) else 0
    trie = Trie(
        np.zeros(edges + 2, np.int64),
        np.empty(edges, np.int32),
        np.empty(edges, np.int32),
        np.zeros(edges + 2, np.int64),
    )
    parents, words = np.empty(edges, np.int32), np.empty(edges, np.int32)
    _list_edges(phrases, shared, parents, words)
    np.cumsum(np.bincount(parents, minlength=edges + 1), out=trie.edge_starts[1:])
    _group_edges(parents, words, trie.edge_starts.copy(), trie)
    np.add.at(trie.entry_starts, nodes + 1, entries)
    np.cumsum(trie.entry_starts, out=trie.entry_starts)
    return trie


@kernel
def _list_edges(
    phrases: Phrases,
    shared: NDArray[np.uint8],
    parents: NDArray[np.int32],
    words: NDArray[np.int32],
) -> None:
    """Fill in the edge into each node `n + 1`."""
    path = np.empty(256, np.int32)
    path[0] = ROOT
    edge = 0
    for phrase in range(len(shared)):
        for depth in range(wide(shared[phrase]), wide(phrases.lengths[phrase])):
            parents[edge], words[edge] = path[depth], phrases.ids[phrases.offsets[phrase] + depth]
            edge += 1
            path[depth + 1] = edge


@step
def _group_edges(
    parents: NDArray[np.int32], words: NDArray[np.int32], free: NDArray[np.int64], trie: Trie
) -> None:
    for edge in range(len(parents)):
        place = free[parents[edge]]
        trie.edge_words[place], trie.edge_nodes[place] = words[edge], edge + 1
        free[parents[edge]] += 1


class Level(NamedTuple):
    """The edges at one depth of a trie. Those of one parent are together, in their order."""

    edges: NDArray[np.int64]
    parents: NDArray[np.int32]
    children: NDArray[np.int32]


def levels(trie: Trie) -> Iterator[Level]:
    """Yield the trie's levels. This ends if no edge leads to the root, nor two to one node."""
    nodes = np.array([ROOT], np.int32)
    while (sizes := trie.edge_starts[nodes + 1] - trie.edge_starts[nodes]).any():
        edges = ranges(trie.edge_starts[nodes], sizes)
        parents, nodes = nodes.repeat(sizes), trie.edge_nodes[edges]
        yield Level(edges, parents, nodes)


def preorder(trie: Trie) -> NDArray[np.int32]:
    """Return each node's preorder number, which is its rank in the sorted order of the phrases."""
    walk, sizes = list(levels(trie)), np.ones(len(trie.edge_nodes) + 1, np.int32)
    for level in reversed(walk):
        np.add.at(sizes, level.parents, sizes[level.children])
    before, numbers = starts_of(sizes[trie.edge_nodes]), np.zeros_like(sizes)
    for edges, parents, children in walk:
        under_elders = before[edges] - before[trie.edge_starts[parents]]
        numbers[children] = numbers[parents] + 1 + under_elders
    return numbers
