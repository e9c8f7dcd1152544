"""Translation options: the phrase pairs that may be used in one sentence.

They come from the table, from forced translations, and from copying a word that has no other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, wide
from mtfarm.core.phrase.table import ROOT, PhraseTable, TableArrays, child, entries_of, target_of


class Matches(NamedTuple):
    """Entries of the table, and the source span that each translates, or that all do."""

    starts: NDArray[np.int64] | int
    ends: NDArray[np.int64] | int
    entries: NDArray[np.int64]


class Given(NamedTuple):
    """An option from outside the table: a forced translation, or an `unknown` word's copy."""

    start: int
    end: int
    target: Sequence[str]
    unknown: bool = False
    #: What stands for the table's scores. Without any, they are 0.
    scores: Sequence[float] = ()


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
    #: Which of the `entries` have a word to avoid. Each costs as much as an unknown word.
    avoided: NDArray[np.bool_] | None = None
    #: A cache in which features keep what they compute for this sentence.
    notes: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        table: PhraseTable,
        source: Sequence[str],
        matches: Matches,
        given: Sequence[Given] = (),
    ) -> Self:
        entries, known = matches.entries, len(matches.entries)
        starts, ends = np.empty((2, known + len(given)), np.int32)
        starts[:known], ends[:known] = matches.starts, matches.ends
        word_starts = np.empty(len(starts) + 1, np.int64)
        words = _targets(table.arrays, entries, word_starts)
        for n, option in enumerate(given, known):
            starts[n], ends[n] = option.start, option.end
            word_starts[n + 1] = word_starts[n] + len(option.target)
        given_words = [word for option in given for word in option.target]
        return cls(table, source, starts, ends, entries, given, word_starts, words, given_words)

    def avoiding(self, avoids: Callable[[str], bool] | None) -> Self:
        """Return the options with `avoided` set, for the words that `avoids` names."""
        if not avoids:
            return self
        ids = [
            n for n in np.unique(self.table_words).tolist() if avoids(self.table.target_words[n])
        ]
        counts = np.append(0, np.isin(self.table_words, ids).cumsum())
        return replace(self, avoided=np.diff(counts[self.word_starts[: len(self.entries) + 1]]) > 0)

    def __len__(self) -> int:
        return len(self.starts)

    def target(self, option: int) -> list[str]:
        start, end = self.word_starts[option : option + 2].tolist()
        if (known := len(self.table_words)) <= start:
            return list(self.given_words[start - known : end - known])
        return [self.table.target_words[word] for word in self.table_words[start:end].tolist()]

    def known_links(self, option: int) -> list[list[int]]:
        """Return the option's links from the table, as positions within the phrase pair."""
        if option >= len(self.entries):
            return []
        arrays = self.table.arrays
        pattern = arrays.link_patterns.item(self.entries.item(option))
        first, last = arrays.link_starts[pattern : pattern + 2].tolist()
        return list(arrays.links[first:last].tolist())

    def links(self, option: int) -> list[tuple[int, int]]:
        """Return (sentence position, phrase position) links, or all pairs if the table has none."""
        start = self.starts.item(option)
        if known := self.known_links(option):
            return [(start + i, j) for i, j in known]
        targets = range(len(self.target(option)))
        return [(i, j) for i in range(start, self.ends[option]) for j in targets]


@kernel
def find_phrases(table: TableArrays, words: NDArray[np.int32], longest: int) -> NDArray[np.int64]:
    """Return a row (start, end, first entry, end of entries) for each span that is in the table."""
    found = np.empty((len(words) * longest + 1, 4), np.int64)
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
    """Return the entries' target words, concatenated, and write their bounds to `starts`."""
    count = 0
    for n in range(len(entries)):
        starts[n] = count
        count += table.target_lengths[entries[n]]
    starts[len(entries)], words = count, np.empty(count, np.int32)
    for n in range(len(entries)):
        first, last = target_of(table, entries[n])
        for place in range(first, last):
            words[starts[n] + place - first] = table.targets[place]
    return words
