"""Extracting an n-best list of distinct translations from a search graph.

An A* search runs back from the goal, with the forward scores as its exact heuristic (Soong and
Huang 1991). Of the paths that reach a node with the same words after it, only the first goes on,
as in Mohri and Riley (2002). So the many segmentations of one translation cost little, and the list
is short only if the graph holds no more. Word sequences are compared by a 64-bit hash.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.search import SearchGraph
from mtfarm.core.phrase.stacks import EMPTY, MIXER, NONE, Hypotheses


class Derivation(NamedTuple):
    """The options of a translation from left to right, its score, and its features' values."""

    options: list[int]
    score: float
    values: list[float]


def best_derivations(graph: SearchGraph, words: NDArray[np.int32], count: int) -> list[Derivation]:
    """Return up to `count` best distinct derivations. `words` has ids for the options' words."""
    hypotheses = graph.hypotheses
    if graph.goal == EMPTY:
        return [Derivation([], 0.0, [0.0] * (len(graph.phrase_values) + len(graph.context_values)))]
    paths, starts, losses = _best_paths(
        hypotheses, graph.goal, graph.options.word_starts, words, count
    )
    options = hypotheses["option"][paths].astype(np.int64)
    totals = np.zeros((len(losses), len(graph.phrase_values) + len(graph.context_values)))
    _add_up(graph.phrase_values, options, starts, totals, 0)
    _add_up(graph.context_values, paths, starts, totals, len(graph.phrase_values))
    scores = (hypotheses["score"][graph.goal] - losses).tolist()
    flat, bounds = options.tolist(), starts.tolist()
    return [
        Derivation(flat[start:end], score, total)
        for start, end, score, total in zip(
            bounds, bounds[1:], scores, totals.tolist(), strict=False
        )
    ]


@kernel
def _best_paths(
    hypotheses: Hypotheses,
    goal: int,
    word_starts: NDArray[np.int64],
    words: NDArray[np.int32],
    count: int,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Return the n best paths' hypotheses, where each path starts, and its loss against the best.

    A suffix is the end of a path: (first node, hash of its words, first arc, the rest's index). The
    heap holds arcs that may precede a suffix. Taking one adds the next worse arc to the heap.
    """
    suffixes = [(goal, 0, NONE, NONE)]
    seen = {0}
    heap = [(0.0, 0, goal)]
    paths, starts, losses = [0][:0], [0], [0.0][:0]
    while heap and len(losses) < count:
        loss, rest, arc = heapq.heappop(heap)
        while arc != EMPTY:  # The best way into a node loses nothing, so follow those to the start.
            node, text = suffixes[rest][:2]
            rival = _next_worse(hypotheses, node, arc) if count > 1 else NONE
            if rival != NONE:
                behind = hypotheses[arc]["score"] - hypotheses[rival]["score"]
                heapq.heappush(heap, (loss + behind, rest, rival))
            option, tail = hypotheses[arc]["option"], wide(hypotheses[arc]["previous"])
            text = _prepend(words[word_starts[option] : word_starts[option + 1]], text)
            key = _mix(text, -2 - tail)
            if key in seen:
                break
            seen.add(key)
            suffixes.append((tail, text, arc, rest))
            rest, arc = len(suffixes) - 1, tail
        if arc == EMPTY:
            while rest:
                paths.append(suffixes[rest][2])
                rest = suffixes[rest][3]
            starts.append(len(paths))
            losses.append(loss)
    return np.array(paths), np.array(starts), np.array(losses)


@step
def _add_up(
    values: NDArray[np.float32],
    columns: NDArray[np.int64],
    starts: NDArray[np.int64],
    totals: NDArray[np.float64],
    first: int,
) -> None:
    """Add each path's columns of `values` to its row of `totals`, from feature `first` on."""
    for path in range(len(totals)):
        for column in columns[starts[path] : starts[path + 1]]:
            for feature in range(len(values)):
                totals[path, first + feature] += values[feature, column]


@step
def _prepend(words: NDArray[np.int32], text: int) -> int:
    for place in range(len(words) - 1, -1, -1):
        text = _mix(text, wide(words[place]))
    return text


@step
def _next_worse(hypotheses: Hypotheses, node: int, arc: int) -> int:
    """Return the next best arc into `node` after `arc`, or `NONE`. Ties go to the lower index."""
    bound, best, best_score = hypotheses[arc]["score"], NONE, -np.inf
    rival = hypotheses[node]["rival"]
    while rival != NONE:
        score = hypotheses[rival]["score"]
        follows = score < bound or (score == bound and rival > arc)
        if follows and (score > best_score or (score == best_score and rival < best)):
            best, best_score = rival, score
        rival = hypotheses[rival]["rival"]
    return best


@step
def _mix(text: int, number: int) -> int:
    mixed = (text ^ (number + 1)) * MIXER
    return mixed ^ ((mixed >> 32) & 0xFFFFFFFF)
