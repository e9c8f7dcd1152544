"""Joint models in a chart (Devlin et al. 2014, section 3.1).

A hypothesis's first three words are scored after unknown words, and again once those are known. So
a state keeps them with their affiliations. It is a `context.STATE`, whose `right` has the history's
last two units and whose `open` has the one before them.
"""

from mtfarm.core.hiero.context import State
from mtfarm.core.hiero.parsing import NONE, Forest
from mtfarm.core.joint.scoring import PLACE, UNIT_BITS, Sentence, follow, is_whole
from mtfarm.core.kernels import step, wide

_RIGHT = 2 * UNIT_BITS


@step
def begin(state: State, history: int) -> None:
    state["size"] = 0
    _remember(state, history)


@step
def add_word(sentence: Sentence, state: State, word: int) -> float:
    before = _history(state)
    score, after = follow(sentence, before, word)
    if not is_whole(sentence, before):
        state["words"][state["size"]], state["alone"][state["size"]] = word, score
        state["size"] += 1
    _remember(state, after)
    return score


@step
def add_hypothesis(sentence: Sentence, state: State, other: State) -> float:
    """Gives the change in the other's score, now that these words come before it."""
    change = 0.0
    for n in range(other["size"]):
        change += add_word(sentence, state, wide(other["words"][n])) - other["alone"][n]
    if is_whole(sentence, _history(other)):
        _remember(state, _history(other))
    return change


@step
def word_at(sentence: Sentence, forest: Forest, edge: int, symbol: int) -> int:
    """A rule's word, with its place counted in the sentence and not among the rule's symbols."""
    word = wide(sentence.words[symbol])
    place = forest.nodes[forest.edges[edge, 0], 0] + (word & PLACE)
    for gap in range(2):
        tail = forest.edges[edge, 2 + gap]
        if tail != NONE and forest.nodes[tail, 0] < place:
            place += forest.nodes[tail, 1] - forest.nodes[tail, 0] - 1
    return word & ~PLACE | wide(place)


@step
def _history(state: State) -> int:
    return wide(state["open"]) << _RIGHT | wide(state["right"])


@step
def _remember(state: State, history: int) -> None:
    state["open"], state["right"] = history >> _RIGHT, history & (1 << _RIGHT) - 1
