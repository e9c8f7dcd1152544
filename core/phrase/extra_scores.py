"""Adding a score column to a phrase table, from another model's scores of its phrase pairs."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.phrase.table import LOWEST_SCORE, ROOT, PhraseTable


def spelled_pairs(table: PhraseTable, entries: NDArray[np.int64]) -> Iterator[tuple[str, str]]:
    """Yield the source and target phrase of these entries, as space-separated tokens."""
    arrays = table.arrays
    edges = np.empty(len(arrays.entry_starts) - 1, np.int64)  # The edge into each node.
    edges[arrays.edge_nodes] = np.arange(len(arrays.edge_nodes))
    last, source = None, ""
    nodes = arrays.entry_starts.searchsorted(entries, "right") - 1
    for entry, node in zip(entries.tolist(), nodes.tolist(), strict=True):
        if node != last:
            last, words = node, []
            while node != ROOT:
                words.append(table.source_words[arrays.edge_words[edges[node]]])
                node = arrays.edge_starts.searchsorted(edges[node], "right") - 1
            source = " ".join(reversed(words))
        target = arrays.targets[arrays.target_offsets[entry] :][: arrays.target_lengths[entry]]
        yield source, " ".join([table.target_words[word] for word in target.tolist()])


def add_score(table: PhraseTable, name: str, scores: NDArray[np.float32], folder: Path) -> None:
    """Write the table to `folder`, with these natural logarithms as its last column."""
    for file in table.folder.iterdir():
        shutil.copyfile(file, folder / file.name)
    shape = len(table), len(table.score_names) + 1
    columns = np.lib.format.open_memmap(folder / "scores.npy", "w+", np.float32, shape)
    columns[:, :-1], columns[:, -1] = table.arrays.scores, scores.clip(LOWEST_SCORE)
    columns.flush()
    about = json.loads((folder / "table.json").read_bytes())
    about["score_names"].append(name)
    (folder / "table.json").write_text(json.dumps(about))
