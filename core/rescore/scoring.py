"""A scorer's log probability for each hypothesis of n-best lists.

Scorers get finished text, and each reads it as it read its training data. A sentence that several
hypotheses have is scored once. The result has a row for each hypothesis in turn, and one column
or, for an interpolation whose weights are open, one for each of `mixture.candidates`.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.host import Host
from mtfarm.core.lm.interface import LanguageModel, sentence_sums
from mtfarm.core.lm.mixture import Mixture, candidates, mix
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.encoding import encode_sentences, sentences_of
from mtfarm.core.text.training import training_pairs
from mtfarm.core.text.words import Words

Columns = NDArray[np.float32]
_Part = TypeVar("_Part", bound=Hashable)


def lm_scores(
    model: LanguageModel, words: Words, lists: Sequence[Sequence[str]], host: Host
) -> Columns:
    """log p(hypothesis)."""
    parts = _Parts(sentences_of(text, words) or [""] for text in chain.from_iterable(lists))
    text = encode_sentences(parts.distinct, words, model.frequency)
    if isinstance(model, Mixture) and model.weights is None:
        members = model.member_scores(text, host)
        columns = [
            sentence_sums(mix(members, weights), text) for weights in candidates(len(members))
        ]
        return parts.sums(columns)
    return parts.sums([sentence_sums(model.token_scores(text, host), text)])


def translation_scores(
    score: Callable[[Sequence[str], Sequence[str]], Sequence[float]],
    convention: Convention,
    sources: Sequence[str],
    lists: Sequence[Sequence[str]],
    *,
    reverse: bool,
) -> Columns:
    """log p(hypothesis | source) or, with `reverse`, log p(source | hypothesis).

    A blank hypothesis gets the lowest score of its list. So does one that is too long to read, and
    where all are, they all get 0.
    """
    pairs = [(source, text) for source, texts in zip(sources, lists, strict=True) for text in texts]
    pairs = [pair[::-1] for pair in pairs] if reverse else pairs
    parts = _Parts(training_pairs([pair], convention, Counter()) for pair in pairs)
    sides = ([pair[side] for pair in parts.distinct] for side in (0, 1))
    columns, unread = parts.sums([np.array(score(*sides), np.float64)]), parts.sizes == 0
    cuts = np.cumsum([len(texts) for texts in lists])[:-1]
    for found, missing in zip(np.split(columns, cuts), np.split(unread, cuts), strict=True):
        found[missing] = found.min(initial=0)
    return columns


class _Parts(Generic[_Part]):
    """The sentences of many hypotheses."""

    def __init__(self, hypotheses: Iterable[Iterable[_Part]]) -> None:
        self.distinct: dict[_Part, int] = {}
        rows = [[self.distinct.setdefault(p, len(self.distinct)) for p in h] for h in hypotheses]
        self.sizes = np.array(list(map(len, rows)), np.int64)
        self._numbers = np.fromiter(chain.from_iterable(rows), np.int64)

    def sums(self, columns: Sequence[NDArray[np.float64]]) -> Columns:
        """Each hypothesis's totals, given each distinct sentence's scores."""
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        sums = [np.bincount(owners, column[self._numbers], len(self.sizes)) for column in columns]
        return np.stack(sums, 1).astype(np.float32)
