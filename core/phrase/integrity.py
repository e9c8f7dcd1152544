"""Checking a phrase table's folder for all that the decoders and the exports assume of it."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.checks import check_flag, check_integer
from mtfarm.core.io.integrity import check_array, check_range, check_starts, check_words, require
from mtfarm.core.jit.arrays import starts_of
from mtfarm.core.phrase.building import MAX_LENGTH
from mtfarm.core.phrase.settings import table_features
from mtfarm.core.phrase.table import ROOT, PhraseTable
from mtfarm.core.phrase.trie import Trie, levels, preorder

#: No float's logarithm is further from zero.
_LARGEST_SCORE = 1000


def check_table(folder: Path, *, labelled: bool = False) -> PhraseTable:
    """Open a table and check it. If it is `labelled`, each source starts with a rule's label."""
    table = PhraseTable.load(folder)
    _check_description(table)
    _check_entries(table)
    _check_trie(table)
    _check_links(table, source_counts(table, table.source_words) - labelled)
    return table


def source_counts(table: PhraseTable, words: Collection[str]) -> NDArray[np.uint8]:
    """For each entry, how many of its source's words are among these."""
    trie, counted = Trie(*table.arrays[:4]), _among(words, table.source_words)
    counts = np.zeros(len(trie.edge_nodes) + 1, np.uint8)
    for edges, parents, children in levels(trie):
        counts[children] = counts[parents] + counted[trie.edge_words[edges]]
    return counts.repeat(np.diff(trie.entry_starts))


def target_counts(table: PhraseTable, words: Collection[str]) -> NDArray[np.int64]:
    """For each entry, how many of its target's words are among these."""
    arrays = table.arrays
    before = starts_of(_among(words, table.target_words)[arrays.targets])
    ends = arrays.target_offsets + arrays.target_lengths
    counts: NDArray[np.int64] = before[ends] - before[arrays.target_offsets]
    return counts


def _among(words: Collection[str], vocabulary: list[str]) -> NDArray[np.bool_]:
    return np.fromiter(map(set(words).__contains__, vocabulary), np.bool_)


def _check_description(table: PhraseTable) -> None:
    check_flag("has_reordering", table.has_reordering)
    check_integer("longest_source", table.longest_source, 1, MAX_LENGTH)
    check_integer("longest_target", table.longest_target, 0, MAX_LENGTH)
    names = list(table.score_names)
    require(names == table_features(len(names) or 1), "table.json does not name its scores in turn")
    for side, words in ("source", table.source_words), ("target", table.target_words):
        check_words(name := f"{side}_words.json", words)
        require(all(words) and "\n" not in "".join(words), f"{name} has a blank or a line break")


def _check_entries(table: PhraseTable) -> None:
    arrays = table.arrays
    check_array("scores.npy", arrays.scores, np.float32, None, len(table.score_names))
    check_array("target_offsets.npy", arrays.target_offsets, np.int64, len(table))
    check_array("target_lengths.npy", arrays.target_lengths, np.uint8, len(table))
    check_array("targets.npy", arrays.targets, np.int32, None)
    check_array("reordering_rows.npy", arrays.reordering_rows, np.int32, len(table))
    check_array("reordering.npy", arrays.reordering, np.float32, None, 6)
    require(len(table) > 0, "scores.npy has no entries")
    check_range("scores.npy", arrays.scores, -_LARGEST_SCORE, _LARGEST_SCORE)
    check_range("target_lengths.npy", arrays.target_lengths, 0, table.longest_target)
    for bounds in arrays.target_offsets, arrays.target_offsets + arrays.target_lengths:
        check_range("target_offsets.npy", bounds, 0, len(arrays.targets))
    check_range("targets.npy", arrays.targets, 0, len(table.target_words) - 1)
    check_range("reordering_rows.npy", arrays.reordering_rows, 0, len(arrays.reordering) - 1)
    check_range("reordering.npy", arrays.reordering, -_LARGEST_SCORE, _LARGEST_SCORE)


def _check_trie(table: PhraseTable) -> None:
    """Check that it is one sorted tree, no deeper than the room that a lookup reserves."""
    trie = Trie(*table.arrays[:4])
    check_array("edge_words.npy", trie.edge_words, np.int32, None)
    check_array("edge_nodes.npy", trie.edge_nodes, np.int32, edges := len(trie.edge_words))
    check_starts("edge_starts.npy", trie.edge_starts, edges + 1, edges)
    check_starts("entry_starts.npy", trie.entry_starts, edges + 1, len(table))
    require(trie.entry_starts[ROOT + 1] == 0, "entry_starts.npy translates the empty phrase")
    check_range("edge_words.npy", trie.edge_words, 0, len(table.source_words) - 1)
    is_first = np.zeros(edges + 1, np.bool_)
    is_first[trie.edge_starts] = True
    rising = trie.edge_words[:-1] < trie.edge_words[1:]
    require(rising | is_first[1:-1], "edge_words.npy has a node's words out of order")
    check_range("edge_nodes.npy", trie.edge_nodes, ROOT + 1, edges)
    require(np.bincount(trie.edge_nodes) <= 1, "edge_nodes.npy has two edges to one node")
    reached = sum(len(level.edges) for level in islice(levels(trie), table.longest_source))
    require(reached == edges, "edge_nodes.npy has a cycle, or a phrase beyond longest_source")
    require(preorder(trie) == np.arange(edges + 1), "edge_nodes.npy has its nodes out of order")


def _check_links(table: PhraseTable, source_lengths: NDArray[np.uint8]) -> None:
    arrays = table.arrays
    check_array("links.npy", arrays.links, np.uint8, None, 2)
    patterns = max(arrays.link_starts.size - 1, 1)
    check_starts("link_starts.npy", arrays.link_starts, patterns, len(arrays.links))
    check_array("link_patterns.npy", arrays.link_patterns, np.int32, len(table))
    check_range("link_patterns.npy", arrays.link_patterns, 0, patterns - 1)
    owners = np.arange(patterns).repeat(np.diff(arrays.link_starts))
    for side, lengths in enumerate([source_lengths, arrays.target_lengths]):
        last = np.full(patterns, -1, np.int16)
        np.maximum.at(last, owners, arrays.links[:, side])
        require(last[arrays.link_patterns] < lengths, "links.npy has a link outside its phrase")
