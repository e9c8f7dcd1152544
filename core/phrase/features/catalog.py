"""The table of features, and their weighted sum: the log-linear model of Och and Ney (2002)."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise, starmap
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
from mtfarm.core.phrase.stacks import Stacks, add_weighted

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
        phrase = [f for f in features if not isinstance(f, ContextFeature)]
        self.names = [name for feature in (*phrase, *self.context) for name in feature.names]
        check_weights(weights, self.names)
        self._phrase, self._context = _Sum(phrase, weights), _Sum(self.context, weights)
        self._ranking = _Sum([f for f in features if f.ranks_entries], weights)
        self.context_weights, self.jump_cost = self._context.weights, float(weights["distortion"])
        surprises = (f.surprise * abs(weights[name]) for f in self.context for name in f.names)
        #: How far a hypothesis may be behind the best, by their estimates, and still matter.
        self.threshold = float(sum(surprises)) or math.inf

    def rank(self, options: Options) -> _Scores:
        """Return the scores by which the table limit keeps a source phrase's best entries."""
        return self._ranking.of(options)[1]

    def score(self, options: Options) -> tuple[Values, _Scores, _Scores]:
        """Return the phrase features' values, their sums, and those plus context estimates."""
        values, scores = self._phrase.of(options)
        return values, scores, scores + self._context.of(options)[1]

    def scorers(self, options: Options, stacks: Stacks, values: Values) -> list[Scorer]:
        """Start each context feature on a sentence."""
        return [
            feature.start(options, stacks.hypotheses, stacks.states[n], values[rows])
            for n, (feature, rows) in enumerate(zip(self.context, self._context.rows, strict=True))
        ]


class _Sum:
    """Some features, each with its `rows` of values, and the `weights` of those rows."""

    def __init__(self, features: Sequence[Feature], weights: Mapping[str, float]) -> None:
        bounds = accumulate((len(feature.names) for feature in features), initial=0)
        self._features, self.rows = features, list(starmap(slice, pairwise(bounds)))
        self.weights = np.array([weights[name] for f in features for name in f.names], np.float64)

    def of(self, options: Options) -> tuple[Values, _Scores]:
        values = np.zeros((len(self.weights), len(options)), np.float32)
        for feature, rows in zip(self._features, self.rows, strict=True):
            feature.score(options, values[rows])
        add_weighted(values, self.weights, 0, scores := np.zeros(len(options)))
        return values, scores


def check_weights(weights: Mapping[str, float], names: Sequence[str]) -> None:
    if odd := sorted(set(weights) ^ set(names)):
        fault = "has no weight" if odd[0] in names else "is not a feature of this model"
        raise InputError(f"{odd[0]!r} {fault}. Give one weight for each of {', '.join(names)}.")
    for name, weight in weights.items():
        if not isinstance(weight, Real) or math.isnan(weight) or abs(weight) > MAX_WEIGHT:
            raise InputError(
                f"The weight of {name!r} must be a number within ±{MAX_WEIGHT:g}, not {weight!r}."
            )
