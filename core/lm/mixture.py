"""Linear interpolation of language models, over the union of their vocabularies.

Ordinary models mix word by word: p(w | h) = Σₖ λₖ pₖ(w | h). A bidirectional model has no such
distribution, so with one the models mix sentence by sentence (Peris 2015, equation 5.1), each
normalized by length: p(y) = Σₖ λₖ pₖ(y)^(1/|y|). Every token of the sentence then has that score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.lm.interface import LanguageModel, Scores, scores_over, sentence_sums
from mtfarm.core.text.encoded import Encoded

_Floats = NDArray[np.float64]

#: EM ends when no weight moves by this much, or after this many rounds.
_TOLERANCE, _ROUNDS = 1e-5, 500


@dataclass(frozen=True)
class Mixture:
    """An interpolated `LanguageModel`. Without `weights`, its members count equally."""

    members: Sequence[LanguageModel]
    weights: Sequence[float] | None = None

    @cached_property
    def known(self) -> set[str]:
        return {word for member in self.members for word in member.known}

    @property
    def pseudo(self) -> bool:
        return any(member.pseudo for member in self.members)

    def frequency(self, word: str) -> float:
        return sum(member.frequency(word) for member in self.members) / len(self.members)

    def token_scores(self, text: Encoded, host: Host) -> Scores:
        equal = [1 / len(self.members)] * len(self.members)
        return mix(self.member_scores(text, host), self.weights or equal).astype(np.float32)

    def member_scores(self, text: Encoded, host: Host) -> _Floats:
        """Return the log scores to be interpolated, as [members, tokens]."""
        rows = [scores_over(self.known, member, text, host) for member in self.members]
        if not self.pseudo:
            return np.array(rows, np.float64)
        lengths = np.diff(text.starts) + 1
        return np.array([np.repeat(sentence_sums(row, text) / lengths, lengths) for row in rows])


def mix(scores: _Floats, weights: Sequence[float]) -> _Floats:
    """log Σₖ weights[k] exp(scores[k])."""
    used = [k for k, weight in enumerate(weights) if weight]
    top = scores[used].max(0)
    mixed: _Floats = top + np.log(sum(weights[k] * np.exp(scores[k] - top) for k in used))
    return mixed


def likeliest_weights(scores: _Floats) -> list[float]:
    """The weights that give these `member_scores` the lowest perplexity, by EM."""
    weights, probabilities = np.full(len(scores), 1 / len(scores)), np.exp(scores - scores.max(0))
    for _ in range(_ROUNDS):
        shares = weights[:, None] * probabilities
        weights, before = (shares / shares.sum(0)).mean(1), weights
        if np.abs(weights - before).max() < _TOLERANCE:
            break
    return list(weights.tolist())
