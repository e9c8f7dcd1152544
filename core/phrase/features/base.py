"""What a feature is. A new one is a subclass in its own file, and a line in `catalog.FEATURES`.

Features work on whole arrays: all the options of a sentence, or all the hypotheses of a stack.
One feature object serves every thread, so it keeps nothing about a sentence.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.lm.query import NgramModel
from mtfarm.core.phrase.joint_model import JointModel
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.stacks import Hypotheses
from mtfarm.core.phrase.table import PhraseTable

#: A row for each of a feature's names, and a column for each option or hypothesis.
Values = NDArray[np.float32]

#: One integer for each hypothesis: all that the feature's later values depend on.
States = NDArray[np.int64]

#: Writes the states and values of the hypotheses from `first` up to `last`.
Scorer = Callable[[int, int], None]

#: A language model's `surprise`, in nats. With 14, the search starts to miss better translations.
LM_SURPRISE = 15.0


@dataclass(frozen=True)
class Models:
    """What features are made from."""

    table: PhraseTable
    lms: Sequence[NgramModel | JointModel]


class Feature(ABC):
    """Named values of a phrase pair, which do not depend on the translation around it."""

    names: Sequence[str]

    #: Whether it helps to choose the entries within the table limit. It then sees every entry of a
    #: source phrase, once, and must not depend on the rest of the sentence.
    ranks_entries = True

    @classmethod
    def load(cls, models: Models) -> Sequence[Self]:
        """The features of this kind that the models have: none, one or several."""
        return [cls()]

    @abstractmethod
    def score(self, options: Options, values: Values) -> None:
        """Write the options' values, which are zeros until then."""


class ContextFeature(Feature):
    """Named values of a phrase pair that depend on the phrases before it."""

    #: How far a value may exceed its estimate. The weighted sum of these is the pruning threshold.
    surprise = 0.0

    def score(self, options: Options, values: Values) -> None:
        """Write a guess at the options' values. It guides the search and is part of no score."""

    @abstractmethod
    def start(
        self, options: Options, hypotheses: Hypotheses, states: States, values: Values
    ) -> Scorer:
        """Write the state of the empty hypothesis, and return what scores this sentence's stacks.

        A hypothesis's values are those of its last phrase, and it is complete when its `gap` is the
        source's length. Hypotheses are recombined if coverage, `end` and all states are equal.
        """
