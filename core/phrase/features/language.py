"""The log probability of the translation under an n-gram model, with the sentence's end."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm import query
from mtfarm.core.phrase.features.base import (
    LM_SURPRISE,
    ContextFeature,
    Models,
    Scorer,
    States,
    Values,
)
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import lm_features
from mtfarm.core.phrase.stacks import EMPTY, MIXER, Hypotheses

#: A direct-mapped cache of LM queries, since many hypotheses add the same word to the same state.
_MEMO = np.dtype([("key", np.int64), ("score", np.float32), ("state", np.int32)])
_MEMOS = 1 << 12

_Array = NDArray[np.void]


class LanguageModel(ContextFeature):
    surprise = LM_SURPRISE

    def __init__(self, name: str, lm: query.NgramModel, target_words: Sequence[str]) -> None:
        self.names, self._lm, self._ids = (name,), lm, lm.ids_of(target_words)

    @classmethod
    def load(cls, models: Models) -> Sequence[Self]:
        named = zip(lm_features(len(models.lms)), models.lms, strict=True)
        words = models.table.target_words
        return [cls(name, lm, words) for name, lm in named if isinstance(lm, query.NgramModel)]

    def score(self, options: Options, values: Values) -> None:
        """Estimate each phrase's score as its log probability with no context."""
        _estimate(self._lm.arrays.cells, options.word_starts, self._words(options), values)

    def start(
        self, options: Options, hypotheses: Hypotheses, states: States, values: Values
    ) -> Scorer:
        cells, states[EMPTY] = self._lm.arrays.cells, self._lm.arrays.begin
        sentence = options.word_starts, self._words(options), len(options.source)
        memos = np.empty(_MEMOS, _MEMO)
        memos["key"] = -1
        return partial(_extend, cells, *sentence, memos, hypotheses, states, values)

    def _words(self, options: Options) -> NDArray[np.int32]:
        if self not in options.notes:
            given = self._lm.ids_of(options.given_words)
            options.notes[self] = np.concatenate([self._ids.take(options.table_words), given])
        words: NDArray[np.int32] = options.notes[self]
        return words


@step
def _estimate(
    cells: _Array, starts: NDArray[np.int64], words: NDArray[np.int32], values: Values
) -> None:
    for n in range(len(starts) - 1):
        state = wide(query.EMPTY)
        for place in range(starts[n], starts[n + 1]):
            score, state = query.follow(cells, state, wide(words[place]))
            values[0, n] += score


@step
def _extend(
    cells: _Array,
    starts: NDArray[np.int64],
    words: NDArray[np.int32],
    source_length: int,
    memos: _Array,
    hypotheses: Hypotheses,
    states: States,
    values: Values,
    first: int,
    last: int,
) -> None:
    for n in range(first, last):
        option, state = hypotheses[n]["option"], states[hypotheses[n]["previous"]]
        total = 0.0
        for place in range(starts[option], starts[option + 1]):
            score, state = _cached_follow(cells, memos, state, wide(words[place]))
            total += score
        if hypotheses[n]["gap"] == source_length:
            total += _cached_follow(cells, memos, state, wide(query.END))[0]
        values[0, n], states[n] = total, state


@step
def _cached_follow(cells: _Array, memos: _Array, state: int, word: int) -> tuple[float, int]:
    """Return `query.follow(cells, state, word)`, through the cache."""
    key = state << 32 | word
    memo = memos[np.uint64((key * MIXER >> 40) & (_MEMOS - 1))]
    if memo["key"] != key:
        memo["key"] = key
        memo["score"], memo["state"] = query.follow(cells, state, word)
    return memo["score"], wide(memo["state"])
