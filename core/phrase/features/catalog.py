"""The table of features, and their weighted sum: the log-linear model of Och and Ney (2002)."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.phrase.features.base import ContextFeature, Feature, Models, Scorer, Values
from mtfarm.core.phrase.features.distortion import Distortion
from mtfarm.core.phrase.features.joint import Joint
from mtfarm.core.phrase.features.language import LanguageModel
from mtfarm.core.phrase.features.penalties import Penalties
from mtfarm.core.phrase.features.reordering import Reordering
from mtfarm.core.phrase.features.translation import TableScores
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.stacks import Stacks

FEATURES: list[type[Feature]] = [
    TableScores,
    Penalties,
    LanguageModel,
    Joint,
    Reordering,
    Distortion,
]

#: Keeps every sum of scores finite.
MAX_WEIGHT = 1e30

_Scores = NDArray[np.float64]


def load_features(models: Models) -> list[Feature]:
    return [feature for kind in FEATURES for feature in kind.load(models)]


class WeightedFeatures:
    """Features with their weights. `names` has those of phrases first, then those of context."""

    def __init__(self, features: Sequence[Feature], weights: Mapping[str, float]) -> None:
        self.context = [f for f in features if isinstance(f, ContextFeature)]
        self._phrase = [f for f in features if not isinstance(f, ContextFeature)]
        self._ranking = [f for f in features if f.ranks_entries]
        self.names = _names([*self._phrase, *self.context])
        check_weights(weights, self.names)
        self._weights = {name: float(weight) for name, weight in weights.items()}
        self.context_weights = self._weights_of(self.context)
        self.jump_cost = self._weights["distortion"]

    def rank(self, options: Options) -> _Scores:
        """What the table limit goes by."""
        return self._evaluate(self._ranking, options)[1]

    def score(self, options: Options) -> tuple[Values, _Scores, _Scores]:
        """The phrase features' values, their score, and that with a guess at the other features."""
        values, scores = self._evaluate(self._phrase, options)
        return values, scores, scores + self._evaluate(self.context, options)[1]

    def scorers(self, options: Options, stacks: Stacks, values: Values) -> list[Scorer]:
        """Start each context feature on a sentence."""
        shares = zip(self.context, stacks.states, _shares(self.context, values), strict=True)
        return [f.start(options, stacks.hypotheses, states, rows) for f, states, rows in shares]

    def _evaluate(self, features: Sequence[Feature], options: Options) -> tuple[Values, _Scores]:
        weights = self._weights_of(features)
        values = np.zeros((len(weights), len(options)), np.float32)
        for feature, rows in zip(features, _shares(features, values), strict=True):
            feature.score(options, rows)
        # A matrix product would round an option's score by where in the array the option is.
        scores = np.zeros(len(options))
        for row in weights[:, None] * values:
            scores += row
        return values, scores

    def _weights_of(self, features: Sequence[Feature]) -> _Scores:
        return np.array([self._weights[name] for name in _names(features)])


def _names(features: Sequence[Feature]) -> list[str]:
    return [name for feature in features for name in feature.names]


def _shares(features: Sequence[Feature], values: Values) -> list[Values]:
    """Each feature's rows."""
    shares, first = [], 0
    for feature in features:
        shares.append(values[first : first + len(feature.names)])
        first += len(feature.names)
    return shares


def check_weights(weights: Mapping[str, float], names: Sequence[str]) -> None:
    if odd := sorted(set(weights) ^ set(names)):
        fault = "has no weight" if odd[0] in names else "is not a feature of this model"
        raise InputError(f"{odd[0]!r} {fault}. Give one weight for each of {', '.join(names)}.")
    for name, weight in weights.items():
        if not isinstance(weight, Real) or math.isnan(weight) or abs(weight) > MAX_WEIGHT:
            raise InputError(
                f"The weight of {name!r} must be a number within ±{MAX_WEIGHT:g}, not {weight!r}."
            )
