"""Word classes by the predictive exchange algorithm (Uszkoreit and Brants 2008).

Each word in turn moves to the class that makes the text likeliest under

    p(word | previous) = p(class | previous) p(word | class)

Up to a constant, that log likelihood is Σ N(v, c) log N(v, c) - Σ N(c) log N(c), where N(v, c)
counts the words of class c after the word v.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.text.encoded import Encoded

CLASSES = 50

#: Only the first tokens of a larger text are read.
MAX_TOKENS = 5_000_000

_PASSES = 4


def word_classes(text: Encoded, classes: int = CLASSES) -> NDArray[np.int32]:
    """The class of each of the text's words. A sentence's start counts as one more word."""
    words, size = text.ids[:MAX_TOKENS].astype(np.int64), len(text.words)
    previous = np.roll(words, 1)
    previous[text.starts[text.starts < len(words)]] = size
    bigrams, counts = np.unique(words << 32 | previous, return_counts=True)
    frequencies = np.bincount(words, minlength=size)
    order = np.argsort(-frequencies, kind="stable")
    found = np.empty(size, np.int32)
    found[order] = np.arange(size) % classes
    followers = np.zeros((size + 1, classes), np.int32)
    np.add.at(followers, (previous, found[words]), np.int32(1))
    starts = np.searchsorted(bigrams >> 32, np.arange(size + 1))
    seen, sizes = order[: np.count_nonzero(frequencies)], followers.sum(axis=0, dtype=np.int64)
    for _ in range(_PASSES):
        _exchange(seen, starts, bigrams & 0xFFFFFFFF, counts, followers, sizes, found)
    return found


@kernel
def _exchange(
    order: NDArray[np.int64],
    starts: NDArray[np.int64],
    previous: NDArray[np.int64],
    counts: NDArray[np.int64],
    followers: NDArray[np.int32],
    sizes: NDArray[np.int64],
    classes: NDArray[np.int32],
) -> None:
    """Make one pass of the exchange algorithm over the words in `order`.

    Word `w` follows `previous[k]`, `counts[k]` times, for `k` in `starts[w]:starts[w + 1]`.
    """
    gains, known = np.empty(len(sizes)), np.zeros(1 << 12)
    for n in range(1, len(known)):
        known[n] = n * math.log(n)
    for word in order:
        total = 0
        for k in range(starts[word], starts[word + 1]):
            followers[previous[k], classes[word]] -= counts[k]
            total += counts[k]
        sizes[classes[word]] -= total
        for c in range(len(sizes)):
            gains[c] = -_growth(known, sizes[c], total)
        for k in range(starts[word], starts[word + 1]):
            for c in range(len(sizes)):
                gains[c] += _growth(known, followers[previous[k], c], counts[k])
        classes[word] = gains.argmax()
        for k in range(starts[word], starts[word + 1]):
            followers[previous[k], classes[word]] += counts[k]
        sizes[classes[word]] += total


@step
def _growth(known: NDArray[np.float64], count: int, more: int) -> float:
    """Return how much n log n grows from `count` to `count + more`. `known` tabulates small n."""
    if count + more < len(known):
        return float(known[count + more] - known[count])
    return (count + more) * math.log(count + more) - count * math.log(max(count, 1))
