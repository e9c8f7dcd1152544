"""Iterating over a model's n-grams in batches.

Each order is read by a walk from the empty context, so its n-grams come sorted as the unigrams are.
That is not the order of the blocks, so each block is prefetched before it is read.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.instructions import prefetch
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.query import GAP, NgramModel, context_length
from mtfarm.core.lm.settings import MAX_ORDER

#: About how many n-grams a batch has.
BATCH = 1 << 14

#: An n-gram's words from the first, and the `weight` and `state` of its entry.
NGRAM = np.dtype([("words", np.int32, MAX_ORDER), ("weight", np.float32), ("state", np.int32)])

Ngrams = NDArray[np.void]

_AHEAD = 64


def contexts_of(model: NgramModel, order: int) -> Iterator[Ngrams]:
    """Yield the (order - 1)-grams, in runs that `extensions` turns into about a batch each."""
    if order == 1:
        yield np.zeros(1, NGRAM)
        return
    size = 1 + BATCH * model.counts[order - 2] // max(1, model.counts[order - 1])
    for shorter in contexts_of(model, order - 1):
        for contexts in extensions(model, shorter, order - 1):
            yield from np.array_split(contexts, max(1, round(len(contexts) / size)))


def extensions(model: NgramModel, contexts: Ngrams, order: int) -> Iterator[Ngrams]:
    """The n-grams of this order that start with these contexts."""
    while len(contexts):
        ngrams = np.empty(2 * BATCH + model.counts[0] + 1, NGRAM)
        done, count = _extend(model.arrays.cells, contexts, order - 1, 2 * BATCH, ngrams)
        contexts = contexts[done:]
        yield ngrams[:count]


def weights_of(model: NgramModel, ngrams: Ngrams, order: int) -> NDArray[np.float32]:
    """A row for each n-gram: its log probability and, below the highest order, its backoff."""
    weights = np.empty((len(ngrams), 1 + (order < model.order)), np.float32)
    _find_weights(model.arrays.cells, ngrams, order, weights)
    return weights


@step
def _extend(
    cells: NDArray[np.void], contexts: Ngrams, length: int, enough: int, ngrams: Ngrams
) -> tuple[int, int]:
    """Write the n-grams that extend the contexts. Return the contexts read and n-grams written.

    A context that leads to a shorter state has no block, and nothing follows it.
    """
    done = count = 0
    while done < len(contexts) and count < enough:
        later = contexts[min(done + _AHEAD, len(contexts) - 1)]["state"]
        prefetch(cells, later)
        prefetch(cells, later + 3)
        context = contexts[np.uint64(done)]
        at = wide(context["state"])
        if context_length(cells, at) == length:
            while cells[np.uint64(at + 1)]["key"] >= 0:
                at += 1
                ngrams[np.uint64(count)] = context
                ngram, entry = ngrams[np.uint64(count)], cells[np.uint64(at)]
                ngram["words"][np.uint64(length)] = entry["key"]
                ngram["weight"], ngram["state"] = entry["weight"], entry["state"]
                count += entry["key"] != GAP
        done += 1
    return done, count


@step
def _find_weights(
    cells: NDArray[np.void], ngrams: Ngrams, order: int, weights: NDArray[np.float32]
) -> None:
    for row in range(len(ngrams)):
        weights[row, 0] = ngrams[row]["weight"]
        if weights.shape[1] > 1:
            prefetch(cells, ngrams[min(row + _AHEAD, len(ngrams) - 1)]["state"])
            state = wide(ngrams[row]["state"])
            weights[row, 1] = cells[state]["weight"] * (context_length(cells, state) == order)
