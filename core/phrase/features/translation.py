"""The phrase table's scores. They are 0 for a word that is copied, or forced without scores."""

from collections.abc import Sequence
from typing import Self

from mtfarm.core.phrase.features.base import Feature, Models, Values
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import table_features


class TableScores(Feature):
    def __init__(self, scores: int) -> None:
        self.names = table_features(scores)

    @classmethod
    def load(cls, models: Models) -> Sequence[Self]:
        return [cls(len(models.table.score_names))]

    def score(self, options: Options, values: Values) -> None:
        scores = options.table.arrays.scores.take(options.entries, axis=0)
        values[:, : len(scores)] = scores.T
        for n, option in enumerate(options.given, len(scores)):
            if option.scores:
                values[:, n] = option.scores
