"""A scorer's log probability for each hypothesis of n-best lists.

Scorers get finished text, and each reads it as it read its training data. A sentence that several
hypotheses have is scored once. The result has a row for each hypothesis in turn, and a column for
each way of scoring it. A hypothesis that a scorer cannot read, having no words or too many, gets
the lowest score of its list.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence, Sized
from itertools import chain
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.lm.interface import LanguageModel, sentence_sums
from mtfarm.core.lm.mixture import Mixture, mix
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.token_ids import encode_sentences, sentences_of
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.text.training_pairs import training_pairs

Columns = NDArray[np.float32]
_Part = TypeVar("_Part", bound=Hashable)


def lm_scores(
    model: LanguageModel,
    words: Tokenizer,
    lists: Sequence[Sequence[str]],
    host: Host,
    mixtures: Sequence[Sequence[float]] = (),
) -> Columns:
    """log p(hypothesis) or, for a mixture, that with each of these sets of weights."""
    texts = chain.from_iterable(lists)
    parts = _Parts(lists, (filter(str.strip, sentences_of(text, words)) for text in texts))
    text = encode_sentences(parts.distinct, words, model.frequency)
    if isinstance(model, Mixture) and mixtures:
        members = model.member_scores(text, host)
        return parts.sums([sentence_sums(mix(members, weights), text) for weights in mixtures])
    return parts.sums([sentence_sums(model.token_scores(text, host), text)])


def translation_scores(
    score: Callable[[Sequence[str], Sequence[str]], Sequence[float]],
    convention: Convention,
    sources: Sequence[str],
    lists: Sequence[Sequence[str]],
    *,
    reverse: bool,
    marks: bool = True,
) -> Columns:
    """log p(hypothesis | source) or, with `reverse`, log p(source | hypothesis)."""
    pairs = zip(*list_pairs(sources, lists, reverse=reverse), strict=True)
    parts = _Parts(lists, (training_pairs([pair], convention, Counter(), marks) for pair in pairs))
    sides = ([pair[side] for pair in parts.distinct] for side in (0, 1))
    return parts.sums([np.array(score(*sides), np.float64)])


def list_pairs(
    sources: Sequence[str], lists: Sequence[Sequence[str]], *, reverse: bool
) -> tuple[list[str], list[str]]:
    """For each hypothesis in turn, what a scorer is given and what it predicts."""
    given = [source for source, texts in zip(sources, lists, strict=True) for _ in texts]
    texts = list(chain.from_iterable(lists))
    return (texts, given) if reverse else (given, texts)


class _Parts(Generic[_Part]):
    """The sentences of each hypothesis of the lists."""

    def __init__(self, lists: Sequence[Sized], hypotheses: Iterable[Iterable[_Part]]) -> None:
        self.distinct: dict[_Part, int] = {}
        rows = [[self.distinct.setdefault(p, len(self.distinct)) for p in h] for h in hypotheses]
        self._lists, self._sizes = np.array(list(map(len, lists))), np.array(list(map(len, rows)))
        self._numbers = np.fromiter(chain.from_iterable(rows), np.int64)

    def sums(self, columns: Sequence[NDArray[np.float64]]) -> Columns:
        """Each hypothesis's totals, given each distinct sentence's scores."""
        owners = np.repeat(np.arange(len(self._sizes)), self._sizes)
        totals = [np.bincount(owners, c[self._numbers], len(self._sizes)) for c in columns]
        sums, starts = np.stack(totals, 1), self._lists.cumsum() - self._lists
        lowest = np.minimum.reduceat(sums, starts).repeat(self._lists, 0)
        return np.where(self._sizes[:, None] > 0, sums, lowest).astype(np.float32)
