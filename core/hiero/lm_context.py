"""Language models in a chart, where a hypothesis has unknown words on both sides.

A hypothesis is scored as if nothing came before it. Its state has the model's state at its right
end, and those of its first words whose scores the words before could still change. They end where
they stop being a context that the model knows (Heafield et al. 2011).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.query import EMPTY, context_length, follow
from mtfarm.core.phrase.fingerprints import extended

#: `right` is the right state. The left state is the first `size` of `words`, with their scores so
#: far in `alone`. While it is `open`, it may gain more words.
STATE = np.dtype(
    [("right", "i4"), ("size", "i2"), ("open", "i2"), ("words", "i4", 7), ("alone", "f4", 7)]
)

State = np.void


class Models(NamedTuple):
    """The n-gram models. With none, `cells` still has a dummy item, because Numba needs one."""

    cells: tuple[NDArray[np.void], ...]
    weights: NDArray[np.float64]
    begins: NDArray[np.int64]
    orders: NDArray[np.int64]


@step
def clear(state: State) -> None:
    state["right"], state["size"], state["open"] = EMPTY, 0, 1


@step
def add_word(cells: NDArray[np.void], order: int, state: State, word: int) -> float:
    score, right = follow(cells, wide(state["right"]), word)
    state["right"] = right
    if state["open"]:
        state["words"][state["size"]], state["alone"][state["size"]] = word, score
        state["size"] += 1
        state["open"] = state["size"] == context_length(cells, right) < order - 1
    return score


@step
def add_hypothesis(cells: NDArray[np.void], order: int, state: State, other: State) -> float:
    """Append the hypothesis `other` to `state`, and return the change in its score."""
    change = 0.0
    if state["open"] and state["size"] == 0:
        for n in range(other["size"]):
            state["words"][n], state["alone"][n] = other["words"][n], other["alone"][n]
        state["right"], state["size"], state["open"] = other["right"], other["size"], other["open"]
        return change
    for n in range(other["size"]):
        if not state["open"] and context_length(cells, wide(state["right"])) <= n:
            state["right"] = other["right"]
            return change
        change += add_word(cells, order, state, wide(other["words"][n])) - other["alone"][n]
    if not other["open"]:
        state["right"], state["open"] = other["right"], 0
    return change


@step
def fingerprint(key: np.uint64, state: State) -> np.uint64:
    for n in range(state["size"]):
        key = extended(key, wide(state["words"][n]))
    return extended(key, ~(wide(state["right"]) << 16 | state["open"]))
