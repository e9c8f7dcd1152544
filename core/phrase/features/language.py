"""The log probability of the translation under an n-gram model, with the sentence's end."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import step, wide
from mtfarm.core.lm import query
from mtfarm.core.phrase.features.base import ContextFeature, Models, Scorer, States, Values
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import lm_features
from mtfarm.core.phrase.stacks import EMPTY, Hypotheses


class LanguageModel(ContextFeature):
    def __init__(self, name: str, lm: query.NgramModel, target_words: Sequence[str]) -> None:
        self.names, self._lm, self._ids = (name,), lm, lm.ids_of(target_words)

    @classmethod
    def load(cls, models: Models) -> Sequence[Self]:
        named = zip(lm_features(len(models.lms)), models.lms, strict=True)
        return [cls(name, lm, models.table.target_words) for name, lm in named]

    def score(self, options: Options, values: Values) -> None:
        """The guess is the probability of the phrase with nothing before it."""
        _alone(self._lm.arrays.cells, options.word_starts, self._words(options), values)

    def start(
        self, options: Options, hypotheses: Hypotheses, states: States, values: Values
    ) -> Scorer:
        cells, states[EMPTY] = self._lm.arrays.cells, self._lm.arrays.begin
        sentence = options.word_starts, self._words(options), len(options.source)
        return partial(_extend, cells, *sentence, hypotheses, states, values)

    def _words(self, options: Options) -> NDArray[np.int32]:
        given = self._lm.ids_of(options.given_words)
        return np.concatenate([self._ids.take(options.table_words), given])


@step
def _alone(
    cells: NDArray[np.void], starts: NDArray[np.int64], words: NDArray[np.int32], values: Values
) -> None:
    for n in range(len(starts) - 1):
        values[0, n], _ = _phrase(cells, wide(query.EMPTY), words, starts[n], starts[n + 1])


@step
def _extend(
    cells: NDArray[np.void],
    starts: NDArray[np.int64],
    words: NDArray[np.int32],
    source_length: int,
    hypotheses: Hypotheses,
    states: States,
    values: Values,
    first: int,
    last: int,
) -> None:
    for n in range(first, last):
        option, state = hypotheses[n]["option"], states[hypotheses[n]["previous"]]
        total, state = _phrase(cells, state, words, starts[option], starts[option + 1])
        if hypotheses[n]["gap"] == source_length:
            total += query.follow(cells, state, wide(query.END))[0]
        values[0, n], states[n] = total, state


@step
def _phrase(
    cells: NDArray[np.void], state: int, words: NDArray[np.int32], start: int, end: int
) -> tuple[float, int]:
    total = 0.0
    for place in range(start, end):
        score, state = query.follow(cells, state, wide(words[place]))
        total += score
    return total, state
