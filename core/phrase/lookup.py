"""Finding a sentence's options in the table, and keeping the best for each source phrase."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mtfarm.core.jit.arrays import ranges, starts_of
from mtfarm.core.phrase.features.catalog import WeightedFeatures
from mtfarm.core.phrase.options import Given, Matches, Options, find_phrases
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.text.tokenizer import MARK_TOKENS

_NO_ENTRIES = np.empty(0, np.int64)


class Lookup:
    """A table under one set of weights. It ranks each source phrase's entries once.

    `is_mark` says which of the table's target words are marks, and is `None` for tokenized text.
    """

    def __init__(
        self,
        table: PhraseTable,
        features: WeightedFeatures,
        limit: int,
        is_mark: NDArray[np.bool_] | None,
    ) -> None:
        self._table, self._features, self._limit, self._is_mark = table, features, limit, is_mark
        self._best: dict[int, NDArray[np.int64]] = {}  # By a source phrase's first entry.

    @property
    def is_full(self) -> bool:
        """Whether the cache of ranked phrases has reached about 30 MB."""
        return len(self._best) > 100_000

    def foresee(self, sources: Iterable[Sequence[str]]) -> None:
        """Rank and cache the phrases of many sentences at once, which is faster than one by one."""
        words: list[str] = []
        ends = []
        for source in sources:
            words += [*source, ""]
            ends.append(len(words) - 1)
        self._rank(words, self._phrases(words, ends))

    def options(self, source: Sequence[str], forced: Sequence[Given]) -> Options:
        """Return a sentence's translation options. A forced span has only the forced ones."""
        taken = [place for option in forced for place in range(option.start, option.end)]
        phrases = self._phrases(source, taken)
        self._rank(source, phrases)
        starts, ends, firsts, _ = phrases.T.tolist()
        best = list(map(self._best.__getitem__, firsts))
        sizes = list(map(len, best))
        known = {i for i, j, size in zip(starts, ends, sizes, strict=True) if size and j == i + 1}
        copies = [
            Given(place, place + 1, [word], unknown=not self._protected(word))
            for place, word in enumerate(source)
            if place not in known and place not in taken
        ]
        matches = _matches(phrases, sizes, np.concatenate([_NO_ENTRIES, *best]))
        return Options.of(self._table, source, matches, [*forced, *copies])

    def _phrases(self, words: Sequence[str], barred: list[int]) -> NDArray[np.int64]:
        """`find_phrases`, without those that have a word at one of these places."""
        ids = np.fromiter(map(self._table.source_ids.get, words, repeat(-1)), np.int32)
        if barred:
            ids[barred] = -1
        return find_phrases(self._table.arrays, ids, self._table.longest_source)

    def _rank(self, source: Sequence[str], phrases: NDArray[np.int64]) -> None:
        """Rank the entries of the phrases that are not cached yet, and cache the best."""
        firsts = enumerate(phrases[:, 2].tolist())
        if not (new := {first: row for row, first in firsts if first not in self._best}):
            return
        phrases = phrases[list(new.values())]
        sizes = phrases[:, 3] - phrases[:, 2]
        matches = _matches(phrases, sizes, ranges(phrases[:, 2], sizes))
        options, owners = (
            Options.of(self._table, source, matches),
            np.arange(len(new)).repeat(sizes),
        )
        order = np.lexsort((-self._features.rank(options), owners))
        order = order[self._keeps_marks(options)[order]]
        sizes = np.bincount(owners[order], minlength=len(new))
        kept = np.minimum(sizes, self._limit)
        entries = matches.entries[order[ranges(starts_of(sizes)[:-1], kept)]]
        for first, (start, end) in zip(new, pairwise(starts_of(kept).tolist()), strict=True):
            self._best[first] = entries[start:end]

    def _keeps_marks(self, options: Options) -> NDArray[np.bool_]:
        """Whether each option has as many marks on one side as on the other."""
        if self._is_mark is None:
            return np.ones(len(options), np.bool_)
        source = np.cumsum([False, *map(self._protected, options.source)])
        target = np.cumsum(np.append(False, self._is_mark[options.table_words]))
        taken = source[options.ends] - source[options.starts]
        same: NDArray[np.bool_] = taken == np.diff(target[options.word_starts])
        return same

    def _protected(self, word: str) -> bool:
        return self._is_mark is not None and word in MARK_TOKENS


def _matches(phrases: NDArray[np.int64], sizes: ArrayLike, entries: NDArray[np.int64]) -> Matches:
    """Pair each entry with its source span. Phrase `n` owns the next `sizes[n]` entries."""
    starts, ends = phrases[:, :2].repeat(np.asarray(sizes, np.int64), axis=0).T
    return Matches(starts, ends, entries)
