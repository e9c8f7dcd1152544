"""The features of a path through a confusion network. A row of them has, in order:

| Features | Value |
|---|---|
| A vote for each member | Its words that the path takes |
| A primary for each member | 1 if this is its network |
| The consensus's | See `consensus.py` |
| Those of single words | The word penalty, and IBM 1 in both directions if there is a lexicon |
| One for each external LM | Its log probability |

A state is a row too: the consensus's, and then each external LM's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.combine.consensus import LM, Consensus, read_word
from mtfarm.core.combine.hypothesis_alignment import Int32s, Int64s
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.query import END, follow

Floats = NDArray[np.float64]

#: In place of a token: the empty word, and the end of the sentence.
EMPTY, LAST = -1, -2


class Models(NamedTuple):
    words: Int32s  # [tokens]
    consensus: Consensus
    word_features: Floats  # [tokens, features]
    lms: tuple[NDArray[np.void], ...]  # Cells. There are always `MAX_LMS`, to compile only once.
    lm_starts: Int64s  # [LMs] The state at the start of a sentence.
    lm_ids: Int32s  # [LMs, tokens]


@step
def start_state(models: Models, state: Int64s) -> None:
    state[0] = read_word(models.consensus, wide(0), models.consensus.boundary)[2]
    for n in range(len(models.lm_starts)):
        state[n + 1] = models.lm_starts[n]


@step
def add_arc(models: Models, slot: Int32s, token: int, features: Floats) -> None:
    """Add the features that do not depend on the path so far."""
    if token >= 0:
        for member, other in enumerate(slot):
            features[member] += other >= 0 and models.words[other] == models.words[token]
        first = 2 * len(slot) + models.consensus.features.shape[1]
        for n, value in enumerate(models.word_features[token]):
            features[first + n] += value


@step
def advance(models: Models, state: Int64s, token: int, lm_scores: Floats) -> tuple[int, float]:
    """Advance `state` in place by a non-empty token. Return the consensus's node and backoff."""
    word = models.consensus.boundary + 1 if token == LAST else wide(models.words[token])
    node, backoff, state[0] = read_word(models.consensus, state[0], word)
    for n in range(len(lm_scores)):
        word = wide(END if token == LAST else models.lm_ids[n, token])
        lm_scores[n], state[n + 1] = follow(models.lms[n], state[n + 1], word)
    return node, backoff


@step
def add_context(
    models: Models, node: int, backoff: float, lm_scores: Floats, members: int, features: Floats
) -> None:
    """Add the features of what `advance` gave."""
    for n, value in enumerate(models.consensus.features[node]):
        features[2 * members + n] += value
    features[2 * members + LM] += backoff
    for n, value in enumerate(lm_scores):
        features[len(features) - len(lm_scores) + n] += value
