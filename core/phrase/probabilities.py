"""Phrase probabilities and reordering probabilities from counts.

Modified Kneser-Ney smoothing of a phrase table (Foster, Kuhn and Johnson 2006) is

    p(e | f) = (c(f, e) - D(c(f, e)) + R(f) n(e) / n) / c(f)

and likewise p(f | e). D is a discount for a count of 1, of 2, or of more. R(f) is the sum of the
discounts of f's pairs, n(e) is the number of distinct pairs that have e, and n that of all pairs.
With discounts of zero this is the relative frequency.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Added to the count of each orientation, as in Moses.
ORIENTATION_PRIOR = 0.5

#: For a corpus too small or too regular to estimate discounts from.
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)

#: The columns of a phrase's marginals: c, R and n.
TOTAL, RESERVED, DISTINCT = range(3)


def estimate_discounts(counts_of_counts: NDArray[np.int64]) -> tuple[float, ...] | None:
    """Chen and Goodman's three discounts, or None if these counts give no usable ones."""
    n = counts_of_counts.tolist()
    if not all(n[1:5]):
        return None
    ratio = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(count - (count + 1) * ratio * n[count + 1] / n[count] for count in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


def marginals(
    phrases: NDArray[np.int64], counts: NDArray[np.int32], discounts: tuple[float, ...]
) -> NDArray[np.float32]:
    """Return each phrase's marginals (c, R, n), given the phrase id and count of every pair."""
    sums = [
        np.bincount(phrases, weights) for weights in (counts, _discount(discounts, counts), None)
    ]
    return np.stack(sums, axis=1, dtype=np.float32)


def phrase_scores(
    counts: NDArray[np.int32],
    given: NDArray[np.float32],
    predicted: NDArray[np.float32],
    discounts: tuple[float, ...],
    pairs: int,
) -> NDArray[Any]:
    """Each pair's log probability of one of its phrases given the other, from their marginals."""
    lower_order = predicted[:, DISTINCT].astype(np.float64) / pairs
    smoothed = counts - _discount(discounts, counts) + given[:, RESERVED] * lower_order
    scores: NDArray[Any] = np.log(smoothed / given[:, TOTAL])
    return scores


def reordering_scores(orientations: NDArray[np.int32]) -> NDArray[np.float32]:
    """Log probabilities from rows of six counts, with each neighbour's three normalized."""
    counts = orientations.reshape(-1, 2, 3) + ORIENTATION_PRIOR
    scores: NDArray[np.float64] = np.log(counts / counts.sum(axis=2, keepdims=True))
    return scores.reshape(-1, 6).astype(np.float32)


def _discount(discounts: tuple[float, ...], counts: NDArray[np.int32]) -> NDArray[np.float64]:
    return np.array([0.0, *discounts]).take(counts, mode="clip")
