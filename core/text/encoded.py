"""Sentences as one flat array of word ids, which is how the statistical models read text."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Encoded:
    """Sentence `n` is `ids[starts[n] : starts[n + 1]]`, and may be empty.

    Ids index `words`, in order of first occurrence. No id or word is special.
    """

    words: list[str]
    ids: NDArray[np.int32]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        ids, starts = array("i"), array("q", [0])
        for sentence in sentences:
            ids.extend(map(numbers.__getitem__, sentence))
            starts.append(len(ids))
        return cls(list(numbers), np.frombuffer(ids, np.int32), np.frombuffer(starts, np.int64))

    @classmethod
    def load(cls, folder: Path) -> Self:
        ids, starts = (load_array(folder / f"{name}.npy") for name in ("ids", "starts"))
        return cls(json.loads((folder / "words.json").read_bytes()), ids, starts)

    def save(self, folder: Path) -> None:
        (folder / "words.json").write_bytes(json.dumps(self.words, ensure_ascii=False).encode())
        np.save(folder / "ids.npy", self.ids)
        np.save(folder / "starts.npy", self.starts)

    def most_frequent(self, count: int) -> list[str]:
        """Return the `count` most frequent words. Ties go to the word that occurs first."""
        order = np.argsort(-np.bincount(self.ids, minlength=len(self.words)), kind="stable")
        return [self.words[word] for word in order[:count].tolist()]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[list[str]]:
        for start, end in zip(self.starts, self.starts[1:], strict=False):
            yield [self.words[word] for word in self.ids[start:end].tolist()]


def load_array(file: Path) -> NDArray[Any]:
    """Map an array into memory.

    The map is copy-on-write, because Numba would compile every kernel again for read-only arrays.
    """
    return np.asarray(np.load(file, mmap_mode="c", allow_pickle=False))
