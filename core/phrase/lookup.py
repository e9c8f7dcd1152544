"""Finding a sentence's options in the table, and keeping the best for each source phrase."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.phrase.features.catalog import WeightedFeatures
from mtfarm.core.phrase.options import Given, Match, Options, find_phrases
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.text.words import MARK_TOKENS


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
        """Whether what it remembers has reached about 30 MB."""
        return len(self._best) > 100_000

    def options(self, source: Sequence[str], forced: Sequence[Given]) -> Options:
        """Only its forced translation covers any word of a forced span."""
        ids = np.fromiter(map(self._table.source_ids.get, source, repeat(-1)), np.int32)
        taken = [place for option in forced for place in range(option.start, option.end)]
        ids[taken] = -1
        phrases = find_phrases(self._table.arrays, ids).tolist()
        if new := {phrase[2]: phrase for phrase in phrases if phrase[2] not in self._best}:
            self._rank(
                source, [Match(i, j, np.arange(*entries)) for i, j, *entries in new.values()]
            )
        matches = [Match(start, end, self._best[first]) for start, end, first, _ in phrases]
        known = {start for start, end, entries in matches if end == start + 1 and len(entries)}
        known.update(taken)
        copies = [
            Given(place, place + 1, [word], unknown=not self._protected(word))
            for place, word in enumerate(source)
            if place not in known
        ]
        return Options.of(self._table, source, matches, [*forced, *copies])

    def _rank(self, source: Sequence[str], matches: list[Match]) -> None:
        options = Options.of(self._table, source, matches)
        estimates, usable = self._features.rank(options), self._keeps_marks(options)
        first = 0
        for match in matches:
            these = slice(first, first + len(match.entries))
            order = np.argsort(-estimates[these], kind="stable")
            best = order[usable[these][order]][: self._limit]
            self._best[int(match.entries[0])] = match.entries[best]
            first = these.stop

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
