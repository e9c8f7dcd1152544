"""Joint models in a chart (Devlin et al. 2014, section 3.1).

A hypothesis's first three words are scored after unknown words, and again once those are known. So
a state keeps them with their affiliations. It is an `lm_context.STATE`, whose `right` has the
history's last two units and whose `open` has the one before them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.lm_context import State
from mtfarm.core.hiero.parsing import NONE, Forest
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.phrase.joint_scores import (
    BEGINNING,
    PLACE,
    UNIT_BITS,
    Sentence,
    end_of,
    follow,
    is_whole,
    unknown_history,
)

_RIGHT = 2 * UNIT_BITS


class Joints(NamedTuple):
    """A sentence's joint models and their weights. Their states follow the n-gram models'."""

    sentences: tuple[Sentence, ...]
    weights: NDArray[np.float64]


@step
def score_rule(
    sentence: Sentence,
    forest: Forest,
    edge: int,
    symbols: NDArray[np.int32],
    rule: tuple[int, int],
    parts: tuple[State, State],
    state: State,
) -> float:
    """Return what the rule with `symbols[rule[0]:rule[1]]` adds to its `parts`' joint scores."""
    total = 0.0
    begin(state, unknown_history(sentence))
    for place in range(rule[0], rule[1]):
        if symbols[place] >= 0:
            word = word_at(sentence, forest, edge, place)
            total += _add_word(sentence, state, word) + sentence.shares[place]
        else:
            part = parts[0] if symbols[place] == -1 else parts[1]
            total += _add_hypothesis(sentence, state, part)
    if forest.edges[edge, 0] == len(forest.nodes) - 1:
        total += _add_word(sentence, state, end_of(sentence))
        begin(state, wide(BEGINNING))
    return total


@step
def begin(state: State, history: int) -> None:
    state["size"] = 0
    _set_history(state, history)


@step
def _add_word(sentence: Sentence, state: State, word: int) -> float:
    before = _history(state)
    score, after = follow(sentence, before, word)
    if not is_whole(sentence, before):
        state["words"][state["size"]], state["alone"][state["size"]] = word, score
        state["size"] += 1
    _set_history(state, after)
    return score


@step
def _add_hypothesis(sentence: Sentence, state: State, other: State) -> float:
    """Append the hypothesis `other` to `state`, and return the change in its score."""
    change = 0.0
    for n in range(other["size"]):
        change += _add_word(sentence, state, wide(other["words"][n])) - other["alone"][n]
    if is_whole(sentence, _history(other)):
        _set_history(state, _history(other))
    return change


@step
def word_at(sentence: Sentence, forest: Forest, edge: int, symbol: int) -> int:
    """Return a rule's target word, with its affiliation converted to a position in the sentence."""
    word = wide(sentence.words[symbol])
    node = forest.edges[edge, 0]
    place = forest.nodes[node, 0] + (word & PLACE)
    for gap in range(2):
        tail = forest.edges[edge, 2 + gap]
        if tail != NONE and forest.nodes[tail, 0] < place:
            place += forest.nodes[tail, 1] - forest.nodes[tail, 0] - 1
    return word & ~PLACE | wide(min(place, forest.nodes[node, 1] - 1))


@step
def _history(state: State) -> int:
    return wide(state["open"]) << _RIGHT | wide(state["right"])


@step
def _set_history(state: State, history: int) -> None:
    state["open"], state["right"] = history >> _RIGHT, history & (1 << _RIGHT) - 1
