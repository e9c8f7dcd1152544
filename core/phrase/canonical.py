"""Rewriting a phrase table or a grammar so that it holds its entries, and not their corpus.

A trained table points into the running text of its corpus, and numbers words, links and reordering
scores as they first occur there. Here words are numbered in sorted order, each target phrase comes
from a sorted list, and the rest is numbered as the sorted entries first use it.

The entries of one source keep their order, since that breaks ties in the search. So the rewritten
table translates exactly as the first, under any weights.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.arrays import inverse, ranges, save_arrays, starts_of
from mtfarm.core.phrase.table import PhraseTable, TableArrays
from mtfarm.core.phrase.trie import Phrases, Trie, preorder, shared_lengths, sorted_order

_Arrays = dict[str, NDArray[Any]]


def write_canonical_table(table: PhraseTable, folder: Path) -> None:
    """Write the table to `folder`. Source words without entries are kept, for truecasing."""
    arrays = table.arrays
    # A grammar's labels start with a space. They go first, in the order that parsing needs.
    spellings = ["" if word.startswith(" ") else word for word in table.source_words]
    order = sorted(range(len(spellings)), key=spellings.__getitem__)
    trie, entries = _sorted_trie(Trie(*arrays[:4]), inverse(np.array(order)))
    save_arrays(folder, trie._asdict())
    save_arrays(folder, {"scores": arrays.scores[entries]})
    save_arrays(folder, _links_and_reordering(arrays, entries))
    target_words, targets = _listed_targets(table, entries)
    save_arrays(folder, targets)
    source_words = [table.source_words[word] for word in order]
    for name, words in ("source_words", source_words), ("target_words", target_words):
        (folder / f"{name}.json").write_bytes(json.dumps(words, ensure_ascii=False).encode())
    shutil.copyfile(table.folder / "table.json", folder / "table.json")


def _sorted_trie(old: Trie, ids: NDArray[np.int32]) -> tuple[Trie, NDArray[np.int64]]:
    """Rebuild the trie with the new word `ids`. Return it, and the old index of each entry."""
    words, fanouts, sizes = ids[old.edge_words], np.diff(old.edge_starts), np.diff(old.entry_starts)
    edges = np.argsort(np.arange(len(fanouts)).repeat(fanouts) << 32 | words, kind="stable")
    numbers = preorder(old._replace(edge_nodes=old.edge_nodes[edges]))
    nodes = inverse(numbers)
    edges = edges[ranges(old.edge_starts[nodes], fanouts[nodes])]
    children = numbers[old.edge_nodes[edges]]
    trie = Trie(starts_of(fanouts[nodes]), words[edges], children, starts_of(sizes[nodes]))
    return trie, ranges(old.entry_starts[nodes], sizes[nodes])


def _links_and_reordering(arrays: TableArrays, entries: NDArray[np.int64]) -> _Arrays:
    patterns, link_patterns = _by_first_use(arrays.link_patterns[entries])
    rows, reordering_rows = _by_first_use(arrays.reordering_rows[entries])
    sizes = np.diff(arrays.link_starts)[patterns]
    return {
        "link_patterns": link_patterns,
        "link_starts": starts_of(sizes),
        "links": arrays.links[ranges(arrays.link_starts[patterns], sizes)],
        "reordering_rows": reordering_rows,
        "reordering": arrays.reordering[rows],
    }


def _by_first_use(numbers: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Renumber items in order of first use. Return the old numbers in that order, and the new."""
    firsts = np.full(numbers.max() + 1, len(numbers))
    np.minimum.at(firsts, numbers, np.arange(len(numbers)))
    order = np.argsort(firsts)
    return order[: np.count_nonzero(firsts < len(numbers))], inverse(order)[numbers]


def _listed_targets(table: PhraseTable, entries: NDArray[np.int64]) -> tuple[list[str], _Arrays]:
    """Return the target vocabulary, and arrays of the sorted phrases that are no other's prefix.

    An entry points to the first phrase that starts with its words, wherever those came from.
    """
    arrays = table.arrays
    words = sorted(range(len(table.target_words)), key=table.target_words.__getitem__)
    ids = inverse(np.array(words, np.int64))[arrays.targets]
    phrases = Phrases(ids, arrays.target_offsets, arrays.target_lengths)
    order = sorted_order(phrases)
    phrases = phrases.select(order)
    is_listed = np.append(shared_lengths(phrases)[1:] < phrases.lengths[:-1], True)
    listed = ids[ranges(phrases.offsets[is_listed], phrases.lengths[is_listed].astype(np.int64))]
    offsets = starts_of(phrases.lengths * is_listed)[inverse(order)[entries]]
    is_used = np.bincount(listed, minlength=len(words)) > 0
    return [table.target_words[word] for word in np.compress(is_used, words).tolist()], {
        "targets": starts_of(is_used).astype(np.int32)[listed],
        "target_offsets": offsets,
        "target_lengths": arrays.target_lengths[entries],
    }
