"""The stack search of phrase-based translation (Koehn, Och and Marcu 2003).

A hypothesis is a translation's first phrases. Stack `n` holds hypotheses that cover `n` source
words, and is made in three passes: cube pruning chooses which ones to make, each context feature
scores them all, and those that no later score can tell apart are recombined.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel
from mtfarm.core.phrase.cube import CHOICE, Menu, fill_stack
from mtfarm.core.phrase.features.catalog import WeightedFeatures
from mtfarm.core.phrase.future_cost import span_futures
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import SearchSettings
from mtfarm.core.phrase.stacks import BINS, EMPTY, NONE, Hypotheses, Stacks, close_stack
from mtfarm.core.phrase.zones import Zones


@dataclass(frozen=True)
class SearchGraph:
    """A finished search. `goal` is the best complete hypothesis, and the others are its rivals."""

    options: Options
    hypotheses: Hypotheses
    goal: int
    phrase_values: NDArray[np.float32]  # [phrase features, options]
    context_values: NDArray[np.float32]  # [context features, hypotheses] Of the last phrase alone.


def search(
    options: Options, zones: Zones, features: WeightedFeatures, settings: SearchSettings
) -> SearchGraph:
    words, beam = len(options.source), settings.beam
    phrase_values, scores, estimates = features.score(options)
    order = (-estimates).argsort(kind="stable")
    choices, firsts = _link_options(options.starts, options.ends, scores, estimates, order, words)
    futures = span_futures(firsts, estimates)
    limits = settings.distortion_limit, features.jump_cost, features.threshold
    menu = Menu(choices, firsts, futures, *limits, zones)

    stacks = Stacks.start(words, beam, len(features.context))
    values = np.empty((len(features.context_weights), len(stacks.hypotheses)), np.float32)
    scorers = features.scorers(options, stacks, values)
    last, edge = EMPTY + 1, BINS
    for covered in range(1, words + 1):
        first, (last, edge) = last, fill_stack(stacks, menu, covered, last, beam, edge)
        for scorer in scorers:
            scorer(first, last)
        close_stack(stacks, covered, first, last, values, features.context_weights)
    goal = int(stacks.groups[stacks.group_starts[words]])
    return SearchGraph(options, stacks.hypotheses[:last], goal, phrase_values, values)


@kernel
def _link_options(
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    scores: NDArray[np.float64],
    estimates: NDArray[np.float64],
    order: NDArray[np.intp],
    words: int,
) -> tuple[NDArray[np.void], NDArray[np.int32]]:
    """Return a `Menu`'s `choices` and `firsts`, with each span's options linked in this order."""
    longest = 0
    for option in range(len(order)):
        longest = max(longest, ends[option] - starts[option])
    choices, firsts = np.empty(len(order), CHOICE), np.empty((words, longest + 1), np.int32)
    for start in range(words):
        for length in range(longest + 1):
            firsts[start, length] = NONE
    for rank in range(len(order) - 1, -1, -1):
        option = order[rank]
        choice, span = choices[option], (starts[option], ends[option] - starts[option])
        choice["score"], choice["estimate"] = scores[option], estimates[option]
        choice["start"], choice["end"] = starts[option], ends[option]
        choice["worse"], firsts[span] = firsts[span], option
    return choices, firsts
