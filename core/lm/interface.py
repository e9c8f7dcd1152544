"""The interface that every kind of language model has, and perplexity.

A sentence's end is a token, as in KenLM and SRILM. Scores are natural logarithms.
"""

import math
from collections.abc import Collection
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.text.encoded import Encoded

Scores = NDArray[np.float32]


class LanguageModel(Protocol):
    @property
    def known(self) -> Collection[str]:
        """The words that have a probability of their own. All others are one unknown word."""

    @property
    def pseudo(self) -> bool:
        """Whether scores are pseudo-likelihoods, because they depend on later words too."""

    def frequency(self, word: str) -> float:
        """Return roughly the word's relative frequency in the training text, for truecasing."""

    def token_scores(self, text: Encoded, host: Host) -> Scores:
        """The log probability of each word, and after each sentence's words, of its end."""


def sentence_sums(scores: NDArray[np.floating], text: Encoded) -> NDArray[np.float64]:
    """Add up the token scores of each sentence, even a blank one."""
    return np.add.reduceat(scores, text.starts[:-1] + np.arange(len(text)), dtype=np.float64)


def scores_over(
    vocabulary: Collection[str], model: LanguageModel, text: Encoded, host: Host
) -> Scores:
    """Return token scores, with p(<unk>) shared among the `vocabulary` words the model lacks."""
    lacking = sum(word not in model.known for word in vocabulary)
    shares = ~_among(model.known, text) * np.float32(math.log1p(lacking))
    return model.token_scores(text, host) - shares


def perplexity(
    model: LanguageModel, text: Encoded, host: Host, vocabulary: Collection[str] | None = None
) -> dict[str, Any]:
    """Return a text's perplexity and counts. Words outside a given `vocabulary` are left out."""
    if not len(text.ids):
        raise InputError("The text has no words, so it has no perplexity. Give it some text.")
    scores = scores_over(vocabulary or (), model, text, host)
    known = _among(model.known if vocabulary is None else vocabulary, text)
    counted = scores if vocabulary is None else scores[known]
    unknown = int(np.count_nonzero(~known))
    return {
        "perplexity": _perplexity(counted),
        "known_perplexity": _perplexity(scores[known]),
        "pseudo": model.pseudo,
        "log_probability": float(counted.sum(dtype=np.float64)),
        "sentences": len(text),
        "words": len(text.ids),
        "unknown": unknown,
        "unknown_share": unknown / len(text.ids),
    }


def _among(words: Collection[str], text: Encoded) -> NDArray[np.bool_]:
    """For each token, whether it is one of the words or a sentence's end."""
    found = np.array([word in words for word in text.words], bool)
    return np.insert(found[text.ids], text.starts[1:], True)


def _perplexity(scores: Scores) -> float:
    """Return the perplexity of these scores, capped so that it stays finite for JSON."""
    return math.exp(min(-float(scores.mean(dtype=np.float64)), 700.0))
