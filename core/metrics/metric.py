"""What a metric is: statistics for each sentence, and a corpus's score from their sums.

As in sacreBLEU, the two are kept apart, so that resampling and tuning count each sentence once.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, final

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.metrics.registry import METRICS

Lines = Sequence[str]
#: The lines of each reference, or the hypotheses of each line.
Texts = Sequence[Lines]
#: Rows of a metric's statistics, or of their sums: integers or floats.
Statistics = NDArray[Any]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Metric(ABC):
    """A metric for references in `lang`. With `lowercase`, it ignores case.

    A subclass needs `key`, `statistics` and `score`. To tune faster, it may replace
    `list_statistics` and `write_scores`, whose rows then need to agree only with each other.
    """

    #: Its key in `METRICS`.
    key: ClassVar[str]

    lang: str = ""
    tokenized: bool = False
    lowercase: bool = False

    @abstractmethod
    def statistics(self, source: Lines, outputs: Lines, references: Texts) -> list[list[float]]:
        """Return a row of statistics for each sentence."""

    @abstractmethod
    def score(self, sums: list[float]) -> float:
        """Return the score of the sentences whose statistics add up to `sums`."""

    def signature(self, references: int) -> str:
        """Describe the settings, for a user to quote beside a score."""
        return f"nrefs:{references}|case:{'lc' if self.lowercase else 'mixed'}"

    def list_statistics(self, source: Lines, lists: Texts, references: Texts) -> Statistics:
        """Return a row for each hypothesis of each line's n-best list in turn."""
        sources, *repeated = (
            [line for line, hypotheses in zip(side, lists, strict=True) for _ in hypotheses]
            for side in (source, *references)
        )
        return np.array(self.statistics(sources, [*chain.from_iterable(lists)], repeated), float)

    def write_scores(self, sums: Statistics, scores: Scores) -> None:
        """Write the score of each row, which is a sum of rows of `list_statistics`.

        If a subclass makes this a static kernel, MIRA's whole epoch is compiled round it.
        """
        scores[:] = [self.score(row) for row in sums.tolist()]

    @final
    def scores(self, sums: Statistics) -> Scores:
        self.write_scores(sums, scores := np.empty(len(sums)))
        return scores

    def why_untunable(self, statistics: Statistics) -> str | None:
        """Explain why no choice among these hypotheses could change the score, if none could."""
        return None

    @cached_property
    def sign(self) -> int:
        return METRICS[self.key].sign

    def objective(self, sums: Statistics) -> Scores:
        """Return what tuning maximizes: the `scores`, times `sign`."""
        return self.scores(sums) if self.sign > 0 else -self.scores(sums)
