"""The sentence pairs that a model is trained on, and their division into batches."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel
from mtfarm.core.text.encoded import load_array

#: A batch is one thread's task. It is summed in floating point, so these sizes affect rounding.
BATCH_PAIRS, BATCH_CELLS = 4096, 1 << 22


class Bitext(NamedTuple):
    """Two sides, laid out as in `Encoded`. A pair has words on both sides, or on neither.

    A *cell* is a source position with a target position. Cells are numbered pair by pair, and
    within a pair as `i * target_length + j`.
    """

    source: NDArray[np.int32]
    source_starts: NDArray[np.int64]
    target: NDArray[np.int32]
    target_starts: NDArray[np.int64]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(load_array(folder / f"{name}.npy") for name in cls._fields))

    def save(self, folder: Path) -> None:
        for name, array in self._asdict().items():
            np.save(folder / f"{name}.npy", array)

    @property
    def pairs(self) -> int:
        return len(self.source_starts) - 1

    def lengths(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return np.diff(self.source_starts), np.diff(self.target_starts)

    def cell_starts(self) -> NDArray[np.int64]:
        return np.append(0, np.cumsum(np.multiply(*self.lengths())))

    def part(self, first: int, end: int) -> "Bitext":
        source, target = self.source_starts[first : end + 1], self.target_starts[first : end + 1]
        return Bitext(
            self.source[source[0] : source[-1]],
            source - source[0],
            self.target[target[0] : target[-1]],
            target - target[0],
        )

    def batch_starts(self) -> list[int]:
        """Return the batches' bounds. A run of whole batches divides into the same ones again."""
        cells, starts = self.cell_starts(), [0]
        while (first := starts[-1]) < self.pairs:
            full = int(np.searchsorted(cells, cells[first] + BATCH_CELLS))
            starts.append(min(full, first + BATCH_PAIRS, self.pairs))
        return starts

    def batches(self) -> Iterator["Bitext"]:
        return (self.part(first, end) for first, end in pairwise(self.batch_starts()))


class Occurrences(NamedTuple):
    """Source word `w` is at `positions[k]` of `pairs[k]`, for `k` in `starts[w]:starts[w + 1]`."""

    starts: NDArray[np.int64]
    pairs: NDArray[np.int32]
    positions: NDArray[np.int16]


@kernel
def occurrences(text: Bitext, words: int) -> Occurrences:
    """The inverted index of a source side with this many distinct words, by a counting sort."""
    starts = np.zeros(words + 2, np.int64)
    for word in text.source:
        starts[word + 2] += 1
    for word in range(words):
        starts[word + 2] += starts[word + 1]
    pairs, positions = np.empty(len(text.source), np.int32), np.empty(len(text.source), np.int16)
    for pair in range(len(text.source_starts) - 1):
        sentence = text.source[text.source_starts[pair] : text.source_starts[pair + 1]]
        for position, word in enumerate(sentence):
            place = starts[word + 1]
            pairs[place], positions[place] = pair, position
            starts[word + 1] = place + 1
    return Occurrences(starts[:-1], pairs, positions)
