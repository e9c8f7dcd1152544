"""Greedy selection by n-grams that lose value as they are selected.

Both methods take the sentence with the highest score, lower the values of its n-grams, and repeat.
With L(w) the number of times that the selection has the n-gram w so far:

    score(x) = Σ value(w) / |x|^s, over the distinct n-grams w of x that the wanted text has

    FDA5 (Biçici and Yuret 2015)    value(w) = log(|pool| / count(w))^i |w|^l (1 + L(w))^-c d^L(w)
    Infrequent (Gascó et al. 2012)  value(w) = max(0, t - L(w))

Scores only fall, so an old score is an upper bound. A priority queue of those needs only its top
scored again (Minoux 1978), and gives exactly what scoring every sentence each time would. Among
equal scores the first sentence wins.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import kernel, step
from mtfarm.core.select.features import Features, Occurrences
from mtfarm.core.select.pool import Pool
from mtfarm.core.select.settings import Fda5Settings, InfrequentSettings
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.sampling import Numbers

_Floats = NDArray[np.float64]


class _Values(NamedTuple):
    """An n-gram is worth `first * decay[min(seen, len(decay) - 1)]`."""

    first: _Floats
    decay: _Floats
    seen: Numbers


def fda5(pool: Pool, like: Encoded, settings: Fda5Settings) -> Numbers:
    features = Features(like, settings.order)
    counts = features.counts(found := features.find(pool.text))
    first = np.log(len(pool.text.ids) / np.maximum(counts, 1)) ** settings.idf_exponent
    first *= features.sizes**settings.length_exponent
    seen = np.arange(counts.max() + 1)
    decay = (1 + seen) ** -settings.decay_exponent * settings.decay**seen
    values = _Values(first, decay, np.zeros_like(counts))
    return _select(
        pool, found, values, settings.sentence_exponent, pool.budget or pool.usual_budget
    )


def infrequent(pool: Pool, like: Encoded, settings: InfrequentSettings) -> Numbers:
    features = Features(like, settings.order)
    seen = features.counts(features.find(pool.known))
    values = _Values(np.ones(len(seen)), np.arange(settings.threshold, -1, -1.0), seen)
    budget = pool.budget or int(pool.sizes.sum())
    return _select(pool, features.find(pool.text), values, settings.sentence_exponent, budget)


def _select(pool: Pool, found: Occurrences, values: _Values, s: float, budget: int) -> Numbers:
    divisors = np.diff(pool.text.starts) ** s
    return _greedy(found, values, divisors, pool.candidates, pool.sizes, budget)


@kernel
def _greedy(
    found: Occurrences,
    values: _Values,
    divisors: _Floats,
    candidates: Numbers,
    sizes: Numbers,
    budget: int,
) -> Numbers:
    """It ends when nothing scores above zero, or the best sentence would pass the budget."""
    now = np.empty(len(values.first))
    for feature in range(len(now)):
        now[feature] = _value(values, feature)
    queue = [(-_sum(found, now, n) / divisors[n], n) for n in candidates]
    heapq.heapify(queue)
    chosen, count = np.empty(len(candidates), np.int64), 0
    while queue and queue[0][0] < 0:
        old, n = queue[0]
        new = -_sum(found, now, n) / divisors[n]
        if new > old:
            heapq.heapreplace(queue, (new, n))
            continue
        budget -= sizes[n]
        if budget < 0:
            break
        heapq.heappop(queue)
        chosen[count], count = n, count + 1
        for occurrence in found.features[found.starts[n] : found.starts[n + 1]]:
            feature = max(occurrence, ~occurrence)
            values.seen[feature] += 1
            now[feature] = _value(values, feature)
    return chosen[:count]


@step
def _value(values: _Values, feature: int) -> float:
    value: float = (
        values.first[feature] * values.decay[min(values.seen[feature], len(values.decay) - 1)]
    )
    return value


@step
def _sum(found: Occurrences, now: _Floats, sentence: int) -> float:
    total = 0.0
    for feature in found.features[found.starts[sentence] : found.starts[sentence + 1]]:
        if feature >= 0:
            total += now[feature]
    return total
