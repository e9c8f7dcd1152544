"""Writing the folder that `PhraseTable` loads."""

import json
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.jit.arrays import ranges, save_arrays, starts_of
from mtfarm.core.phrase.settings import table_features
from mtfarm.core.phrase.table import FORMAT, Entry, PhraseTable
from mtfarm.core.phrase.trie import Phrases, build_trie, sorted_order

_Key = TypeVar("_Key", bound=Hashable)

#: The most words on either side of an entry.
MAX_LENGTH = 255

_NO_REORDERING = (0.0,) * 6


def build_table(
    entries: Iterable[Entry], folder: Path, first_words: Sequence[str] = ()
) -> PhraseTable:
    """Write entries, which may come in any order, as a table.

    Scores are natural logarithms, equally many in each entry. An entry's `reordering` may be
    empty, and the table has a reordering model if any entry's is neither that nor all zeros.
    The source's vocabulary starts with `first_words`.
    """
    columns = _Columns(first_words)
    for entry in entries:
        columns.add(entry)
    if not columns.target_lengths:
        raise InputError("A phrase table needs at least one entry.")
    save_arrays(folder, columns.arrays())
    longest_source = max(columns.source_lengths)
    return finish_table(folder, list(columns.source_ids), list(columns.target_ids), longest_source)


def finish_table(
    folder: Path, source_words: Sequence[str], target_words: Sequence[str], longest_source: int
) -> PhraseTable:
    """Add the vocabularies and the description to a folder that has all of `TableArrays`."""
    scores, reordering, target_lengths = (
        np.load(folder / f"{name}.npy", mmap_mode="r")
        for name in ("scores", "reordering", "target_lengths")
    )
    about = {
        "format": FORMAT,
        "score_names": table_features(scores.shape[1]),
        "has_reordering": bool(reordering.any()),
        "longest_source": longest_source,
        "longest_target": int(target_lengths.max()),
    }
    files = {"source_words": source_words, "target_words": target_words, "table": about}
    for name, content in files.items():
        (folder / f"{name}.json").write_bytes(json.dumps(content, ensure_ascii=False).encode())
    return PhraseTable.load(folder)


def _numbering(*known: _Key) -> defaultdict[_Key, int]:
    return defaultdict(count(len(known)).__next__, zip(known, count(), strict=False))


class _Columns:
    """Entries as compact arrays. A run of entries with one source phrase stores it once."""

    def __init__(self, first_words: Sequence[str]) -> None:
        self.source_ids: defaultdict[str, int] = _numbering(*first_words)
        self.target_ids: defaultdict[str, int] = _numbering()
        self.pattern_ids: defaultdict[tuple[tuple[int, int], ...], int] = _numbering(())
        self.row_ids: defaultdict[tuple[float, ...], int] = _numbering(_NO_REORDERING)
        self.sources, self.source_lengths, self.run_starts = array("i"), array("B"), array("q")
        self.targets, self.target_lengths = array("i"), array("B")
        self.scores, self.patterns, self.rows = array("f"), array("i"), array("i")
        self.last: Entry | None = None

    def add(self, entry: Entry) -> None:
        source, target, scores, links, reordering = entry
        if not 0 < len(source) <= MAX_LENGTH or len(target) > MAX_LENGTH:
            raise _entry_error(entry, f"needs a source, and at most {MAX_LENGTH} words a side")
        if self.last and len(scores) != len(self.last.scores):
            raise _entry_error(entry, f"needs {len(self.last.scores)} scores, like the others")
        if not self.last or source != self.last.source:
            self.sources.extend(map(self.source_ids.__getitem__, source))
            self.source_lengths.append(len(source))
            self.run_starts.append(len(self.rows))
        self.targets.extend(map(self.target_ids.__getitem__, target))
        self.target_lengths.append(len(target))
        self.scores.extend(scores)
        self.patterns.append(self.pattern_ids[links])
        self.rows.append(self.row_ids[reordering or _NO_REORDERING])
        self.last = entry

    def arrays(self) -> dict[str, NDArray[Any]]:
        lengths = np.asarray(self.source_lengths)
        sources = Phrases(np.asarray(self.sources), starts_of(lengths)[:-1], lengths)
        runs = sorted_order(sources)
        sizes = np.diff(self.run_starts, append=len(self.rows))[runs]
        order = ranges(np.asarray(self.run_starts)[runs], sizes)
        return {
            **build_trie(sources.select(runs), sizes)._asdict(),
            "scores": np.asarray(self.scores).reshape(len(order), -1)[order],
            "target_offsets": starts_of(self.target_lengths)[order],
            "target_lengths": np.asarray(self.target_lengths)[order],
            "targets": np.asarray(self.targets),
            "link_patterns": np.asarray(self.patterns)[order],
            "link_starts": starts_of(list(map(len, self.pattern_ids))),
            "links": np.array(list(chain.from_iterable(self.pattern_ids)), np.uint8).reshape(-1, 2),
            "reordering_rows": np.asarray(self.rows)[order],
            "reordering": np.array(list(self.row_ids), np.float32),
        }


def _entry_error(entry: Entry, need: str) -> InputError:
    pair = f"{' '.join(entry.source):.60} ||| {' '.join(entry.target):.60}"
    return InputError(f"The phrase pair {pair!r} {need}.")
