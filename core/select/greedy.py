"""Greedy selection by n-grams that lose value as they are selected.

Both methods take the sentence with the highest score, lower the values of its n-grams, and repeat.
With L(w) the number of times that the selection has the n-gram w so far:

    score(x) = Σ value(w) / |x|^s, over the distinct n-grams w of x that the wanted text has

    FDA5 (Biçici and Yuret 2015)    value(w) = log(|pool| / count(w))^i |w|^l (1 + L(w))^-c d^L(w)
    Infrequent (Gascó et al. 2012)  value(w) = max(0, t - L(w))

Scores only fall, so an old score is an upper bound. A priority queue of those needs only its top
scored again (Minoux 1978), and gives exactly what scoring every sentence each time would. Among
equal scores the first sentence wins. Of sentences that always score alike, as boilerplate does,
only the first is in the queue.

A queue of millions would miss the cache at every step. So selection goes in rounds, each among the
sentences with the highest bounds, and a sentence leaves the queue when it falls below all of those.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.select.features import Features, Occurrences
from mtfarm.core.select.pool import SPARE, Pool
from mtfarm.core.select.settings import Fda5Settings, InfrequentSettings
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.sampling import Numbers

_Floats = NDArray[np.float64]

#: A round takes the best 1 / `ROUNDS` of the sentences, and at least `ENTRANTS` of them.
ROUNDS, ENTRANTS = 32, 1000


class _Values(NamedTuple):
    """An n-gram is worth `first * decay[min(seen, len(decay) - 1)]`."""

    first: _Floats
    decay: _Floats
    seen: Numbers


class _Contest(NamedTuple):
    found: Occurrences
    values: _Values
    now: _Floats  # [features] What each is worth.
    divisors: _Floats
    twins: Numbers  # Each sentence's next that scores alike, or -1.
    sizes: Numbers
    bounds: _Floats  # Each sentence's last score, or 0 if it is taken or waits for its twin.


def fda5(pool: Pool, like: Encoded, settings: Fda5Settings) -> Numbers:
    features = Features(like, settings.order)
    counts = features.counts(found := features.find(pool.text))
    first = np.log(len(pool.text.ids) / np.maximum(counts, 1)) ** settings.idf_exponent
    first *= features.sizes**settings.length_exponent
    seen = np.arange(counts.max() + 1)
    decay = (1 + seen) ** -settings.decay_exponent * settings.decay**seen
    values = _Values(first, decay, np.zeros_like(counts))
    budget = pool.budget or pool.usual_budget
    return _select(pool, found, values, settings.sentence_exponent, budget)


def infrequent(pool: Pool, like: Encoded, settings: InfrequentSettings) -> Numbers:
    features = Features(like, settings.order)
    seen = features.counts(features.find(pool.known))
    values = _Values(np.ones(len(seen)), np.arange(settings.threshold, -1, -1.0), seen)
    budget = pool.budget or int(pool.sizes.sum())
    return _select(pool, features.find(pool.text), values, settings.sentence_exponent, budget)


def _select(pool: Pool, found: Occurrences, values: _Values, s: float, budget: int) -> Numbers:
    lengths = np.diff(pool.text.starts)
    twins, heads = _twins(_signatures(found, lengths), pool.candidates)
    bounds = np.zeros(len(lengths))
    bounds[heads] = np.inf
    now = values.first * values.decay[values.seen.clip(max=len(values.decay) - 1)]
    contest = _Contest(found, values, now, lengths**s, twins, pool.sizes, bounds)
    spare = SPARE * budget
    chosen = [np.empty(0, np.int64)]
    while budget >= 0 and (waiting := bounds[bounds > 0]).size:
        rank = max(len(waiting) - max(len(bounds) // ROUNDS, ENTRANTS), 0)
        bar = np.partition(waiting, rank)[rank]
        taken, budget = _round(contest, np.flatnonzero(bounds >= bar), bar, budget, spare)
        chosen.append(taken)
    return np.concatenate(chosen)


def _twins(signatures: Numbers, lines: Numbers) -> tuple[Numbers, Numbers]:
    """Chain the lines with equal signatures. Return each one's next or -1, and the heads."""
    lines = lines[np.argsort(signatures[lines], kind="stable")]
    alike = signatures[lines[1:]] == signatures[lines[:-1]]
    twins = np.full(len(signatures), -1)
    twins[lines[:-1][alike]] = lines[1:][alike]
    return twins, lines[np.append(True, ~alike)]


@kernel
def _signatures(found: Occurrences, lengths: Numbers) -> Numbers:
    """A hash of all that a sentence's score depends on."""
    signatures = lengths.copy()
    for n in range(len(lengths)):
        for feature in found.features[found.starts[n] : found.starts[n + 1]]:
            mixed = signatures[n] * 0x5851F42D4C957F2D
            signatures[n] = (mixed ^ mixed >> 29) + feature
    return signatures


@kernel
def _round(
    contest: _Contest, entrants: Numbers, bar: float, budget: int, spare: float
) -> tuple[Numbers, int]:
    """Select greedily among `entrants` until none scores `bar`. Return them and the budget left.

    That is -1 when selection is over. A line that does not fit is skipped, as in `Pool.fill`.
    """
    found, values, now, divisors, twins, sizes, bounds = contest
    queue = [(0.0, 0)][:0]
    for n in entrants:
        bounds[n] = _sum(found, now, n) / divisors[n]
        if bounds[n] >= bar:
            queue.append((-bounds[n], n))
    heapq.heapify(queue)
    chosen = [0][:0]
    while queue and budget >= 0:
        old, n = heapq.heappop(queue)
        bounds[n] = new = _sum(found, now, n) / divisors[n]
        if new < -old:
            if new >= bar:
                heapq.heappush(queue, (-new, n))
            continue
        bounds[n] = 0
        if twins[n] >= 0:
            heapq.heappush(queue, (-new, twins[n]))
        if sizes[n] <= budget:
            chosen.append(n)
            budget -= sizes[n]
            _decay(values, now, found.features[found.starts[n] : found.starts[n + 1]])
        elif budget <= spare:
            budget = -1
    return np.array(chosen), budget


@step
def _decay(values: _Values, now: _Floats, occurrences: NDArray[np.int32]) -> None:
    for occurrence in occurrences:
        feature = max(occurrence, ~occurrence)
        values.seen[feature] += 1
        seen = min(values.seen[feature], len(values.decay) - 1)
        now[feature] = values.first[feature] * values.decay[seen]


@step
def _sum(found: Occurrences, now: _Floats, sentence: int) -> float:
    total = 0.0
    for feature in found.features[found.starts[sentence] : found.starts[sentence + 1]]:
        if feature >= 0:
            total += now[feature]
    return total
