"""Translating no line twice, within a text or across a system's translations.

Lines are compared by their hashes. A translation is put together from *parts*: shards that were
translated for it or for an earlier text. Its *order* has the part and the row of each line. Its
*index* has the sorted hashes of its translated lines and the part of each, for later texts.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.text.hashes import line_hashes, look_up

_Int64s = NDArray[np.int64]
_Part = TypeVar("_Part")
_Row = TypeVar("_Row")


class PendingLines:
    """The lines of a text that need translating. At first, those that repeat no earlier line."""

    def __init__(self, text: Iterable[str]) -> None:
        self._hashes = line_hashes(text)
        self._pending = np.zeros(len(self._hashes), bool)
        self._pending[np.unique(self._hashes, return_index=True)[1]] = True

    def reuse(
        self, index: _Int64s, parts: Sequence[_Part], is_stored: Callable[[_Part], bool]
    ) -> list[_Part]:
        """Drop the lines that an earlier translation has, and return the parts that hold them."""
        known, numbers = index
        rows = look_up(known, self._hashes[lines := np.flatnonzero(self._pending)])
        lines, found = lines[rows >= 0], numbers[rows[rows >= 0]]
        stored = [n for n in np.unique(found).tolist() if is_stored(parts[n])]
        self._pending[lines[np.isin(found, stored)]] = False
        return [parts[n] for n in stored]

    def skipped(self, start: int, count: int) -> list[int]:
        """Return the offsets of those of `count` lines from `start` that need no translating."""
        return list(np.flatnonzero(~self._pending[start : start + count]).tolist())


class Assembly:
    """Finds each line of a text among the `sources` of the parts, whose line counts are `sizes`."""

    def __init__(self, text: Iterable[str], sources: Iterable[str], sizes: Sequence[int]) -> None:
        self._starts = np.cumsum([0, *sizes])
        self._known, self._firsts = np.unique(line_hashes(sources), return_index=True)
        #: For each line, its row among the rows of all the parts in turn.
        self._rows = self._firsts[self._known.searchsorted(line_hashes(text))]
        parts = self._parts_of(self._rows)
        self.order = np.stack([parts, self._rows - self._starts[parts]])

    def lines_at(self, rows: Iterable[Iterable[int]]) -> NDArray[np.bool_]:
        """Return whether each line comes from one of these rows, which are given for each part."""
        parts = zip(self._starts[:-1].tolist(), rows, strict=True)
        return np.isin(self._rows, [start + row for start, own in parts for row in own])

    def count_distinct(self, lines: NDArray[np.bool_]) -> int:
        return len(np.unique(self._rows[lines]))

    def index(self, lines: NDArray[np.bool_]) -> _Int64s:
        """Return the index by which a later translation can reuse these lines."""
        usable = np.isin(self._firsts, self._rows[lines])
        return np.stack([self._known[usable], self._parts_of(self._firsts[usable])])

    def _parts_of(self, rows: _Int64s) -> _Int64s:
        return self._starts.searchsorted(rows, "right") - 1


def in_order(order: _Int64s, read: Callable[[int], Sequence[_Row]], window: int) -> Iterator[_Row]:
    """Yield each line's row. `read` returns all the rows of a part.

    A part is read once for each `window` of lines, and a row is held until its last use.
    """
    read, kept = lru_cache(maxsize=2)(read), dict[tuple[int, int], _Row]()
    last = np.zeros(order.shape[1], bool)
    last[len(last) - 1 - np.unique((order[0] << 32 | order[1])[::-1], return_index=True)[1]] = True
    for start in range(0, len(last), window):
        places = list(zip(*order[:, start : start + window].tolist(), strict=True))
        kept |= {(part, row): read(part)[row] for part, row in sorted(set(places).difference(kept))}
        for place, done in zip(places, last[start : start + window].tolist(), strict=True):
            yield kept.pop(place) if done else kept[place]
