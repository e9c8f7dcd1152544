"""The score of the translation under a neural network joint model (Devlin et al. 2014)."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.phrase.features.base import (
    LM_SURPRISE,
    ContextFeature,
    Models,
    Scorer,
    States,
    Values,
)
from mtfarm.core.phrase.joint_model import JointModel
from mtfarm.core.phrase.joint_scores import BEGINNING, Sentence, end_of, follow, unknown_history
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import lm_features
from mtfarm.core.phrase.stacks import EMPTY, Hypotheses


class Joint(ContextFeature):
    """A joint model's score. A hypothesis's state is its history of target words."""

    ranks_entries = False
    surprise = LM_SURPRISE

    def __init__(self, name: str, model: JointModel) -> None:
        self.names, self._model = (name,), model

    @classmethod
    def load(cls, models: Models) -> Sequence[Self]:
        named = zip(lm_features(len(models.lms)), models.lms, strict=True)
        return [cls(name, lm) for name, lm in named if isinstance(lm, JointModel)]

    def score(self, options: Options, values: Values) -> None:
        """Estimate each phrase's score with its source windows, and unknown words before it."""
        _estimate(self._sentence(options), options.starts, options.word_starts, values)

    def start(
        self, options: Options, hypotheses: Hypotheses, states: States, values: Values
    ) -> Scorer:
        states[EMPTY] = BEGINNING
        sentence = self._sentence(options)
        return partial(_extend, sentence, options.word_starts, hypotheses, states, values)

    def _sentence(self, options: Options) -> Sentence:
        if self not in options.notes:
            options.notes[self] = self._model.sentence(options)
        sentence: Sentence = options.notes[self]
        return sentence


@step
def _estimate(
    sentence: Sentence, origins: NDArray[np.int32], starts: NDArray[np.int64], values: Values
) -> None:
    history = unknown_history(sentence)
    for n in range(len(origins)):
        values[0, n], _ = _phrase(sentence, history, wide(origins[n]), starts[n], starts[n + 1])


@step
def _extend(
    sentence: Sentence,
    starts: NDArray[np.int64],
    hypotheses: Hypotheses,
    states: States,
    values: Values,
    first: int,
    last: int,
) -> None:
    for n in range(first, last):
        new = hypotheses[n]
        start, end = starts[new["option"]], starts[new["option"] + 1]
        total, history = _phrase(sentence, states[new["previous"]], wide(new["start"]), start, end)
        if new["gap"] == len(sentence.places) - 1:
            total += follow(sentence, history, end_of(sentence))[0]
        values[0, n], states[n] = total, history


@step
def _phrase(
    sentence: Sentence, history: int, origin: int, start: int, end: int
) -> tuple[float, int]:
    total = 0.0
    for n in range(start, end):
        score, history = follow(sentence, history, sentence.words[n] + origin)
        total += score + sentence.shares[n]
    return total, history
