"""Future cost: a guess at the score of what a hypothesis has left to translate (Koehn 2004).

It includes the jumps that the hypothesis can no longer avoid (Moore and Quirk 2007). Moses leaves
those out by default, and fills its stacks with hypotheses that have put off a hard word.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step


@kernel
def span_futures(firsts: NDArray[np.int32], estimates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the future score of each span `[start, end]`: its best tiling by options' estimates.

    `firsts[start, length]` is the best option for a span, or -1.
    """
    words, lengths = firsts.shape
    futures = np.empty((words + 1, words + 1))
    for end in range(words + 1):
        futures[end, end] = 0.0
        for start in range(end - 1, -1, -1):
            best = -np.inf
            for length in range(1, min(lengths, end - start + 1)):
                if firsts[start, length] >= 0:
                    total = estimates[firsts[start, length]] + futures[start + length, end]
                    best = max(best, total)
            futures[start, end] = best
    return futures


@step
def future_score(
    futures: NDArray[np.float64], gap: int, window: int, last_end: int, jump_cost: float
) -> float:
    """Sum the future scores of the uncovered spans, less the distortion of taking them in order."""
    words = len(futures) - 1
    total, jumps = 0.0, abs(last_end - gap) if gap < words else 0
    while window:
        end = gap
        while not window & 1:
            window >>= 1
            end += 1
        total += futures[gap, end]
        gap = end
        while window & 1:
            window >>= 1
            gap += 1
        if gap < words:
            jumps += gap - end
    return total + futures[gap, words] - max(jump_cost, 0.0) * jumps  # type: ignore[no-any-return]
