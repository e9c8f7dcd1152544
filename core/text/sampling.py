"""Some of a text's sentences."""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.text.encoded import Encoded

Numbers = NDArray[np.int64]


def take(text: Encoded, numbers: Numbers) -> Encoded:
    """Those sentences, in that order, with the same ids."""
    lengths = np.diff(text.starts)[numbers]
    starts = np.concatenate([[0], lengths.cumsum()])
    places = np.repeat(text.starts[numbers] - starts[:-1], lengths) + np.arange(starts[-1])
    return Encoded(text.words, text.ids[places], starts)


def shuffled(numbers: Numbers, seed: int) -> Numbers:
    """NumPy freezes the stream of RandomState, so a seed gives one order in every version."""
    return np.random.RandomState(seed).permutation(numbers)


def within(numbers: Numbers, lengths: Numbers, budget: int) -> Numbers:
    """The first of these sentences, up to the one whose length would pass the budget."""
    return numbers[: np.searchsorted(lengths[numbers].cumsum(), budget, "right")]


def sample(text: Encoded, words: int, seed: int) -> Encoded:
    """Random sentences that are not blank, with at most this many words, but at least one."""
    lengths = np.diff(text.starts)
    numbers = shuffled(np.flatnonzero(lengths), seed)
    return take(text, within(numbers, lengths, max(words, lengths.max())))
