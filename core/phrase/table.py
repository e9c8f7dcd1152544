"""A phrase table on disk: a memory-mapped trie over source word ids.

A node of the trie stands for a source phrase, and its entries are that phrase's translations.
Loading maps the arrays and reads nothing else until a vocabulary is asked for.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.versions import read_versioned
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.text.encoded import load_array

FORMAT = 1

#: No score is lower, as in Moses.
LOWEST_SCORE = -100.0

#: The node of the empty phrase.
ROOT = 0

#: A row of `reordering` is in Moses's order. `PREVIOUS + orientation` is the column for how a
#: phrase follows the one before it, and `NEXT + orientation` for how the next one follows it.
MONOTONE, SWAP, DISCONTINUOUS = range(3)
PREVIOUS, NEXT = 0, 3


class TableArrays(NamedTuple):
    """What kernels read. Each `*_starts` gives item `n` the range `starts[n] : starts[n + 1]`.

    Nodes are numbered in the order of their phrases. Many entries have the same target, links or
    reordering scores, so an entry only points at those.
    """

    edge_starts: NDArray[np.int64]  # [nodes + 1] A node's edges, in order of their words.
    edge_words: NDArray[np.int32]  # [edges]
    edge_nodes: NDArray[np.int32]  # [edges]
    entry_starts: NDArray[np.int64]  # [nodes + 1] A node's entries; it may have none.
    scores: NDArray[np.float32]  # [entries, scores] Natural logarithms.
    target_offsets: NDArray[np.int64]  # [entries] Where in `targets` the translation starts.
    target_lengths: NDArray[np.uint8]  # [entries] It may be 0 in an imported table.
    targets: NDArray[np.int32]
    link_patterns: NDArray[np.int32]  # [entries] An item of `link_starts`.
    link_starts: NDArray[np.int64]  # [patterns + 1]
    links: NDArray[np.uint8]  # [links, 2] Source and target positions within the pair.
    reordering_rows: NDArray[np.int32]  # [entries] A row of `reordering`.
    reordering: NDArray[np.float32]  # [rows, 6] Zeros where the model lacks the pair, as in Moses.


@step
def child(table: TableArrays, node: int, word: int) -> int:
    """Return the child of `node` by `word`, or -1 if there is none, as for any negative `word`."""
    low, end = table.edge_starts[node], table.edge_starts[node + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if table.edge_words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return table.edge_nodes[low] if low < end and table.edge_words[low] == word else -1


@step
def entries_of(table: TableArrays, node: int) -> tuple[int, int]:
    """The range of entries that translate the node's phrase."""
    return table.entry_starts[node], table.entry_starts[node + 1]


@step
def target_of(table: TableArrays, entry: int) -> tuple[int, int]:
    """The range of `targets` that holds the entry's words."""
    start = table.target_offsets[entry]
    return start, start + wide(table.target_lengths[entry])


@step
def links_of(table: TableArrays, entry: int) -> tuple[int, int]:
    """The range of `links` that holds the entry's links. An imported entry may have none."""
    pattern = table.link_patterns[entry]
    return table.link_starts[pattern], table.link_starts[pattern + 1]


class Entry(NamedTuple):
    """A phrase pair with its scores, as words instead of ids."""

    source: tuple[str, ...]
    target: tuple[str, ...]
    scores: tuple[float, ...]
    links: tuple[tuple[int, int], ...]
    reordering: tuple[float, ...]


@dataclass(frozen=True)
class PhraseTable:
    """A table's folder, opened. `score_names` names the columns of `arrays.scores`."""

    folder: Path
    arrays: TableArrays
    score_names: tuple[str, ...]
    has_reordering: bool
    longest_source: int
    longest_target: int

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = read_versioned(folder / "table.json", FORMAT)
        return cls(
            folder,
            TableArrays(*(load_array(folder / f"{name}.npy") for name in TableArrays._fields)),
            tuple(about["score_names"]),
            about["has_reordering"],
            about["longest_source"],
            about["longest_target"],
        )

    @cached_property
    def source_words(self) -> list[str]:
        return list(json.loads((self.folder / "source_words.json").read_bytes()))

    @cached_property
    def target_words(self) -> list[str]:
        return list(json.loads((self.folder / "target_words.json").read_bytes()))

    @cached_property
    def source_ids(self) -> dict[str, int]:
        """The id of each source word. A word may be here and have no translation of its own."""
        return dict(zip(self.source_words, range(len(self.source_words)), strict=True))

    def __len__(self) -> int:
        return len(self.arrays.scores)

    def __iter__(self) -> Iterator[Entry]:
        """Every entry, with those of one source phrase together."""
        arrays = self.arrays
        unvisited: list[tuple[int, tuple[str, ...]]] = [(ROOT, ())]
        while unvisited:
            node, source = unvisited.pop()
            yield from self._entries(node, source)
            for edge in reversed(range(*arrays.edge_starts[node : node + 2])):
                word = self.source_words[arrays.edge_words[edge]]
                unvisited.append((arrays.edge_nodes[edge], (*source, word)))

    def _entries(self, node: int, source: tuple[str, ...]) -> Iterator[Entry]:
        arrays = self.arrays
        for entry in range(*arrays.entry_starts[node : node + 2]):
            target = arrays.targets[arrays.target_offsets[entry] :][: arrays.target_lengths[entry]]
            first, last = arrays.link_starts[arrays.link_patterns[entry] :][:2]
            yield Entry(
                source,
                tuple(self.target_words[word] for word in target.tolist()),
                tuple(arrays.scores[entry].tolist()),
                tuple((i, j) for i, j in arrays.links[first:last].tolist()),
                tuple(arrays.reordering[arrays.reordering_rows[entry]].tolist()),
            )
