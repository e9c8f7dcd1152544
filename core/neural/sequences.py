"""Sentences as one flat array of ids. Decoders use it too, so it imports no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Sequences:
    """The ids of sentences, one after another, each with its end."""

    ids: NDArray[np.signedinteger]
    lengths: Integers

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> Self:
        ids = np.fromiter(chain.from_iterable(sentences), np.int64)
        return cls(ids, np.array(list(map(len, sentences)), np.int64))

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.lengths) - self.lengths

    def mirror(self) -> Integers:
        """For each place in `ids`, the one that is as far from its sentence's other end."""
        ends: Integers = np.repeat(2 * self.starts + self.lengths - 1, self.lengths)
        return ends - np.arange(len(self.ids))
