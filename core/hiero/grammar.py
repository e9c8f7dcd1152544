"""A synchronous grammar, stored as a phrase table.

An entry's source is the rule's label and then its source side, so one trie serves all labels. Its
target has `GAPS[0]` and `GAPS[1]` for the first and second gap of the source. Labels and gaps are
words that start with a space, which no token has. Labels are numbered so that in a rule whose
source is one gap, the gap's label comes before the rule's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.phrase.table import Entry, PhraseTable

#: The one label of an extracted grammar.
X = " X"
GAPS = (" 1", " 2")


class Rule(NamedTuple):
    """A grammar rule. Its links index `source` and `target`, and its scores are natural logs."""

    label: str
    source: tuple[str, ...]
    target: tuple[str, ...]
    scores: tuple[float, ...] = ()
    links: tuple[tuple[int, int], ...] = ()

    @property
    def entry(self) -> Entry:
        return Entry((self.label, *self.source), self.target, self.scores, self.links, ())

    def __str__(self) -> str:
        """As in a grammar's file: `[X] ||| [X,1] de [X,2] ||| [X,2] of [X,1]`."""
        labels = [symbol.strip() for symbol in self.source if is_gap(symbol)]
        names = {gap: f"[{label},{gap.strip()}]" for gap, label in zip(GAPS, labels, strict=False)}
        gaps = iter(names.values())
        source = (next(gaps) if is_gap(symbol) else symbol for symbol in self.source)
        target = (names.get(symbol, symbol) for symbol in self.target)
        return f"[{self.label.strip()}] ||| {' '.join(source)} ||| {' '.join(target)}"


def is_gap(symbol: str) -> bool:
    return symbol.startswith(" ")


def labels_of(table: PhraseTable) -> NDArray[np.int32]:
    """The labels' ids among the source words, in order."""
    return np.array([n for n, word in enumerate(table.source_words) if is_gap(word)], np.int32)


def rules_of(table: PhraseTable) -> Iterator[Rule]:
    for (label, *source), target, scores, links, _ in table:
        yield Rule(label, tuple(source), target, scores, links)
