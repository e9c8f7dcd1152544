"""Selecting and sampling the sentences of an encoded text."""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.text.encoded import Encoded

Numbers = NDArray[np.int64]


def take(text: Encoded, numbers: Numbers) -> Encoded:
    """Return the sentences with these indices, in that order, with the same vocabulary."""
    lengths = np.diff(text.starts)[numbers]
    starts = np.concatenate([[0], lengths.cumsum()])
    places = np.repeat(text.starts[numbers] - starts[:-1], lengths) + np.arange(starts[-1])
    return Encoded(text.words, text.ids[places], starts)


def shuffled(numbers: Numbers, seed: int) -> Numbers:
    """Shuffle the indices. `RandomState` gives a seed the same order in every NumPy version."""
    return np.random.RandomState(seed).permutation(numbers)


def within(numbers: Numbers, lengths: Numbers, budget: int) -> Numbers:
    """Return the longest prefix of these sentence indices whose total length fits the budget."""
    return numbers[: np.searchsorted(lengths[numbers].cumsum(), budget, "right")]


def sample(text: Encoded, words: int, seed: int) -> Encoded:
    """Sample non-blank sentences, up to `words` words or the longest sentence's length if more."""
    lengths = np.diff(text.starts)
    numbers = shuffled(np.flatnonzero(lengths), seed)
    return take(text, within(numbers, lengths, max(words, lengths.max())))
