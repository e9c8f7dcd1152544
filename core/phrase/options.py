"""Translation options: the phrase pairs that may be used in one sentence.

They come from the table, from forced translations, and from copying a word that has no other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import kernel, wide
from mtfarm.core.phrase.table import ROOT, PhraseTable, TableArrays, child, entries_of, target_of


class Match(NamedTuple):
    """A source span, and entries of the table that translate it."""

    start: int
    end: int
    entries: NDArray[np.int64]


class Given(NamedTuple):
    """An option that is not from the table. `unknown` says that it is a copy for want of better."""

    start: int
    end: int
    target: Sequence[str]
    unknown: bool = False


@dataclass(frozen=True)
class Options:
    """Option `n` translates `source[starts[n] : ends[n]]`. Those of one span are adjacent.

    The first options are `entries` of the table, and the others are `given`. Likewise, their words
    in order are `table_words`, as the table's ids, and then `given_words`. Option `n` has the range
    `word_starts[n] : word_starts[n + 1]` of those.
    """

    table: PhraseTable
    source: Sequence[str]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    entries: NDArray[np.int64]
    given: Sequence[Given]
    word_starts: NDArray[np.int64]
    table_words: NDArray[np.int32]
    given_words: Sequence[str]
    #: Where a feature keeps what it has worked out about the sentence.
    notes: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        table: PhraseTable,
        source: Sequence[str],
        matches: Sequence[Match],
        given: Sequence[Given] = (),
    ) -> Self:
        spans = np.array([option[:2] for option in (*matches, *given)], np.int32).reshape(-1, 2)
        counts = [len(match.entries) for match in matches] + [1] * len(given)
        starts, ends = np.repeat(spans.T, counts, axis=1)
        entries = np.concatenate([np.empty(0, np.int64), *(match.entries for match in matches)])
        word_starts = np.empty(len(starts) + 1, np.int64)
        words = _targets(table.arrays, entries, word_starts)
        lengths = (len(option.target) for option in given)
        word_starts[len(entries) :] = list(accumulate(lengths, initial=len(words)))
        given_words = [word for option in given for word in option.target]
        return cls(table, source, starts, ends, entries, given, word_starts, words, given_words)

    def __len__(self) -> int:
        return len(self.starts)

    def target(self, option: int) -> list[str]:
        start, end = self.word_starts[option : option + 2].tolist()
        if (known := len(self.table_words)) <= start:
            return list(self.given_words[start - known : end - known])
        return [self.table.target_words[word] for word in self.table_words[start:end].tolist()]

    def known_links(self, option: int) -> list[list[int]]:
        """Those that the table has, as positions within the option."""
        if option >= len(self.entries):
            return []
        arrays = self.table.arrays
        pattern = arrays.link_patterns[self.entries[option]]
        return list(arrays.links[slice(*arrays.link_starts[pattern : pattern + 2])].tolist())

    def links(self, option: int) -> list[tuple[int, int]]:
        """Positions in the sentence and in its target. With none known, all are linked."""
        start = int(self.starts[option])
        if known := self.known_links(option):
            return [(start + i, j) for i, j in known]
        targets = range(len(self.target(option)))
        return [(i, j) for i in range(start, self.ends[option]) for j in targets]


@kernel
def find_phrases(table: TableArrays, words: NDArray[np.int32]) -> NDArray[np.int64]:
    """A row for each span that has entries: its start and end, and the range of its entries."""
    found = np.empty((len(words) * (len(words) + 1) // 2, 4), np.int64)
    count = 0
    for start in range(len(words)):
        node = wide(ROOT)
        for end in range(start + 1, len(words) + 1):
            node = child(table, node, wide(words[end - 1]))
            if node < 0:
                break
            first, last = entries_of(table, node)
            row = found[count]
            row[0], row[1], row[2], row[3] = start, end, first, last
            count += first < last
    return found[:count]


@kernel
def _targets(
    table: TableArrays, entries: NDArray[np.int64], starts: NDArray[np.int64]
) -> NDArray[np.int32]:
    """The words of these entries in turn. Writes where each one's start."""
    count = 0
    for n in range(len(entries)):
        starts[n] = count
        count += table.target_lengths[entries[n]]
    words = np.empty(count, np.int32)
    for n in range(len(entries)):
        first, last = target_of(table, entries[n])
        for place in range(first, last):
            words[starts[n] + place - first] = table.targets[place]
    return words
