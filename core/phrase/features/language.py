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
from mtfarm.core.phrase.stacks import EMPTY, MIXER, Hypotheses

#: Many hypotheses add one option to one state. A slot remembers the last such pair to land in it.
_MEMO = np.dtype([("key", np.int64), ("score", np.float32), ("state", np.int32)])
_MEMO_BITS = 12


class LanguageModel(ContextFeature):
    def __init__(self, name: str, lm: query.NgramModel, target_words: Sequence[str]) -> None:
        self.names, self._lm, self._ids = (name,), lm, lm.ids_of(target_words)

    @classmethod
    def load(cls, models: Models) -> Sequence[Self]:
        named = zip(lm_features(len(models.lms)), models.lms, strict=True)
        words = models.table.target_words
        return [cls(name, lm, words) for name, lm in named if isinstance(lm, query.NgramModel)]

    def score(self, options: Options, values: Values) -> None:
        """The guess is the probability of the phrase with nothing before it."""
        _alone(self._lm.arrays.cells, options.word_starts, self._words(options), values)

    def start(
        self, options: Options, hypotheses: Hypotheses, states: States, values: Values
    ) -> Scorer:
        cells, states[EMPTY] = self._lm.arrays.cells, self._lm.arrays.begin
        sentence = options.word_starts, self._words(options), len(options.source)
        memos = np.empty(1 << _MEMO_BITS, _MEMO)
        memos["key"] = -1
        return partial(_extend, cells, *sentence, memos, hypotheses, states, values)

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
    memos: NDArray[np.void],
    hypotheses: Hypotheses,
    states: States,
    values: Values,
    first: int,
    last: int,
) -> None:
    for n in range(first, last):
        option, state = hypotheses[n]["option"], states[hypotheses[n]["previous"]]
        key = state << 32 | option
        memo = memos[np.uint64(key * MIXER) >> np.uint64(64 - _MEMO_BITS)]
        if memo["key"] != key:
            found = _phrase(cells, state, words, starts[option], starts[option + 1])
            memo["key"], memo["score"], memo["state"] = key, found[0], found[1]
        total, state = memo["score"], wide(memo["state"])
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
