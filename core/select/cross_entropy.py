"""Cross-entropy difference (Moore and Lewis 2010).

A sentence is ranked by its cross-entropy under a model of the wanted text, less that under a model
of a sample of the pool of the same size. Both know only the words that the wanted text has twice.

Unlike in the paper, the sample's own sentences are scored by a second sample's model, since their
own would overrate them.
"""

import tempfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.lm.interface import sentence_sums
from mtfarm.core.lm.kneser_ney import estimate
from mtfarm.core.lm.query import NgramModel
from mtfarm.core.lm.scoring import NgramScorer
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.select.pool import Pool
from mtfarm.core.select.settings import CrossEntropySettings
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.sampling import Numbers, shuffled, take, within

#: If fewer words than this occur twice in the wanted text, its whole vocabulary is used.
_FEW_WORDS = 500


def cross_entropy(pool: Pool, like: Encoded, settings: CrossEntropySettings) -> Numbers:
    """Select by cross-entropy difference: up to the budget, or else all that score below 0."""
    text, lengths, lm = pool.text, np.diff(pool.text.starts), LmSettings(settings.order)
    repeated = [like.words[word] for word in np.flatnonzero(np.bincount(like.ids) > 1)]
    vocabulary = repeated if len(repeated) >= _FEW_WORDS else like.words
    order, size = shuffled(pool.candidates, settings.seed), max(len(like.ids), lengths.max())
    halves = order[: (len(order) + 1) // 2], order[len(order) // 2 :]
    first, second = (within(half, lengths, size) for half in halves)
    general = _entropies(text, take(text, first), vocabulary, lm, pool.host)
    general[first] = _entropies(take(text, first), take(text, second), vocabulary, lm, pool.host)
    differences = _entropies(text, like, vocabulary, lm, pool.host) - general
    ranked = pool.candidates[np.argsort(differences[pool.candidates], kind="stable")]
    return pool.fill(ranked) if pool.budget else ranked[differences[ranked] < 0]


def _entropies(
    text: Encoded, training: Encoded, vocabulary: Collection[str], settings: LmSettings, host: Host
) -> NDArray[np.float64]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        estimate(training, settings, folder, scratch=folder, host=host, vocabulary=vocabulary)
        scores = NgramScorer(NgramModel.load(folder)).token_scores(text, host)
    return np.asarray(-sentence_sums(scores, text) / (np.diff(text.starts) + 1))
