"""The words that a neural language model predicts, and what becomes of the others.

A network has a unit for each word of its shortlist, and one for all other words. That one's
probability is shared among the training text's rare words by their counts, with a count of 1 for
any new word. Otherwise rescoring would favour rare words, since all of them together are common.

A fixed vocabulary has no rare words: every other word is the one unknown word, as in the thesis.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.neural.sequences import Integers, Sequences
from mtfarm.core.text.encoded import Encoded

#: The first unit also starts a sentence and pads it. Words follow, the most frequent first.
END, UNKNOWN, FIRST_WORD = range(3)

#: Without a fixed vocabulary, the shortlist has the words that occur this often, up to this many.
MIN_COUNT, MAX_WORDS = 3, 30_000


@dataclass(frozen=True)
class Shortlist:
    """`counts` has every known word, most frequent first. The first `size` have units."""

    counts: dict[str, int]
    size: int

    @classmethod
    def of(cls, text: Encoded, vocabulary: Collection[str] | None) -> Self:
        found = np.bincount(text.ids, minlength=len(text.words))
        counts = dict(zip(text.words, found.tolist(), strict=True))
        size = min(int((found >= MIN_COUNT).sum()), MAX_WORDS)
        if vocabulary is not None:
            counts, size = {word: counts.get(word, 0) for word in vocabulary}, len(vocabulary)
        return cls(dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))), size)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "shortlist.json").read_bytes()))

    def save(self, folder: Path) -> None:
        content = json.dumps({"size": self.size, "counts": self.counts}, ensure_ascii=False)
        (folder / "shortlist.json").write_bytes(content.encode())

    @property
    def units(self) -> int:
        return FIRST_WORD + self.size

    def frequency(self, word: str) -> float:
        return self.counts.get(word, 0) / (self._total or 1)

    def look_up(self, words: Sequence[str]) -> tuple[Integers, NDArray[np.float32]]:
        """Each word's unit, and the log of its share of that unit's probability."""
        units = np.array([self._units.get(word, UNKNOWN) for word in words], np.int64)
        shares = [1 if w in self._units else self.counts.get(w, 1) / self._rare for w in words]
        return units, np.log(shares).astype(np.float32)

    def encode(self, text: Encoded) -> Sequences:
        units = self.look_up(text.words)[0][text.ids]
        return Sequences(np.insert(units, text.starts[1:], END), np.diff(text.starts) + 1)

    def shares(self, text: Encoded) -> NDArray[np.float32]:
        """For each token, the log of its share of its unit's probability."""
        return np.insert(self.look_up(text.words)[1][text.ids], text.starts[1:], 0)

    @cached_property
    def _rare(self) -> int:
        return 1 + sum(list(self.counts.values())[self.size :])

    @cached_property
    def _total(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def _units(self) -> dict[str, int]:
        return dict(zip(self.counts, range(FIRST_WORD, self.units), strict=False))
