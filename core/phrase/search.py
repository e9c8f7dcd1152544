"""The stack search of phrase-based translation (Koehn, Och and Marcu 2003).

A hypothesis is a translation's first phrases. Stack `n` holds hypotheses that cover `n` source
words, and is made in three passes: cube pruning chooses which ones to make, each context feature
scores them all, and those that no later score can tell apart are recombined.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import kernel
from mtfarm.core.phrase.cube import CHOICE, Menu, fill_stack
from mtfarm.core.phrase.features.catalog import WeightedFeatures
from mtfarm.core.phrase.future import span_futures
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import SearchSettings
from mtfarm.core.phrase.stacks import EMPTY, NONE, Hypotheses, Stacks, close_stack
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
    longest = int((options.ends - options.starts).max(initial=0))
    choices, firsts = np.empty(len(options), CHOICE), np.full((words, longest + 1), NONE, np.int32)
    choices["score"], choices["estimate"] = scores, estimates
    choices["start"], choices["end"] = options.starts, options.ends
    _chain(choices, np.argsort(-estimates, kind="stable"), firsts)
    futures = span_futures(firsts, estimates)
    menu = Menu(choices, firsts, futures, settings.distortion_limit, features.jump_cost, zones)

    stacks = Stacks.start(words, beam, len(features.context))
    values = np.empty((len(features.context_weights), len(stacks.hypotheses)), np.float32)
    scorers = features.scorers(options, stacks, values)
    last = EMPTY + 1
    for covered in range(1, words + 1):
        first, last = last, fill_stack(stacks, menu, covered, last, beam)
        for scorer in scorers:
            scorer(first, last)
        close_stack(stacks, covered, first, last, values, features.context_weights)
    goal = int(stacks.groups[stacks.group_starts[words]])
    return SearchGraph(options, stacks.hypotheses[:last], goal, phrase_values, values)


@kernel
def _chain(choices: NDArray[np.void], order: NDArray[np.intp], firsts: NDArray[np.int32]) -> None:
    """Link the options of each span in this order."""
    for rank in range(len(order) - 1, -1, -1):
        choice = choices[order[rank]]
        span = choice["start"], choice["end"] - choice["start"]
        choice["worse"], firsts[span] = firsts[span], order[rank]
