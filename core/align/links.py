"""Word links for a whole corpus, as flat arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.text.encoded import load_array

_ARRAYS = ("source", "target", "starts")


@dataclass(frozen=True)
class Links:
    """Sentence pair `n` has the links `k` in `range(starts[n], starts[n + 1])`, perhaps none.

    Link `k` joins position `source[k]` of the source sentence to position `target[k]` of the
    target sentence, both from 0. A pair's links are distinct, and sorted by source, then target.
    """

    source: NDArray[np.int32]
    target: NDArray[np.int32]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, pairs: Iterable[Iterable[tuple[int, int]]]) -> Self:
        """From the (source, target) positions of each sentence pair, in any order."""
        rows = [sorted(set(links)) for links in pairs]
        flat = np.array([link for row in rows for link in row], np.int32).reshape(-1, 2)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return cls(flat[:, 0].copy(), flat[:, 1].copy(), starts)

    @classmethod
    def concatenate(cls, parts: Iterable["Links"]) -> Self:
        """The sentence pairs of each part in turn."""
        parts = [Links.of([]), *parts]
        counts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return cls(
            np.concatenate([part.source for part in parts]),
            np.concatenate([part.target for part in parts]),
            np.cumsum(counts, dtype=np.int64),
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(load_array(folder / f"links.{name}.npy") for name in _ARRAYS))

    def save(self, folder: Path) -> None:
        for name in _ARRAYS:
            np.save(folder / f"links.{name}.npy", getattr(self, name))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, pairs: slice) -> "Links":
        """The links of a range of sentence pairs, which share these arrays."""
        first, last, _ = pairs.indices(len(self))
        starts = self.starts[first : max(first, last) + 1]
        links = slice(starts[0], starts[-1])
        return Links(self.source[links], self.target[links], starts - starts[0])

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        for start, end in zip(self.starts, self.starts[1:], strict=False):
            source, target = self.source[start:end].tolist(), self.target[start:end].tolist()
            yield list(zip(source, target, strict=True))
