"""The n-best lists of all iterations so far, merged, as features and BLEU statistics."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU

from mtfarm.core.engine import Hypothesis
from mtfarm.core.errors import InputError
from mtfarm.core.text.encoded import load_array
from mtfarm.core.tune.statistics import corpus_bleu, list_statistics

FORMAT = 1

_ARRAYS = ("features", "statistics", "starts", "copied")


@dataclass(frozen=True)
class Pool:
    """Line `n` has the rows in `range(starts[n], starts[n + 1])`, at least one, oldest first.

    A row is a hypothesis: its `features` in the order of `names`, and its BLEU `statistics`. No two
    rows of a line have the same features, since no weights could choose the second. A line that was
    `copied` has had no hypothesis with features, and has one row, which always counts.
    """

    names: tuple[str, ...]
    features: NDArray[np.float32]
    statistics: NDArray[np.int32]
    starts: NDArray[np.int64]
    copied: NDArray[np.bool_]

    @classmethod
    def of(
        cls,
        lists: Sequence[Sequence[Hypothesis]],
        references: Sequence[Sequence[str]],
        metric: BLEU,
        names: Sequence[str],
    ) -> Self:
        """One iteration's lists. A named feature that is absent is 0, and others are ignored."""
        _check_shapes(lists, references)
        lists = [[h for h in found if h.features] or found[:1] for found in lists]
        starts = np.cumsum([0, *map(len, lists)])
        values = (
            v for found in lists for h in found for v in map(h.features.get, names, repeat(0))
        )
        with np.errstate(over="ignore"):
            features = np.fromiter(values, np.float32).reshape(starts[-1], len(names))
        for row, column in np.argwhere(~np.isfinite(features))[:1]:
            raise InputError(
                f"A translation of dev line {np.searchsorted(starts, row, 'right'):,} has the "
                f"value {features[row, column]} for {names[column]!r}. Features must be finite."
            )
        statistics = list_statistics(
            [[h.text for h in found] for found in lists], references, metric
        )
        copied = np.array([not found[0].features for found in lists])
        rows = [range(start, end) for start, end in pairwise(starts.tolist())]
        return cls._distinct(tuple(names), features, statistics, rows, copied)

    @classmethod
    def load(cls, folder: Path) -> Self:
        header = json.loads((folder / "pool.json").read_bytes())
        if header["format"] != FORMAT:
            raise InputError(
                f"These merged n-best lists have format {header['format']}, and this mtfarm has "
                f"format {FORMAT}. Run one version of mtfarm on all workers, and tune again."
            )
        return cls(tuple(header["names"]), *(load_array(folder / f"{n}.npy") for n in _ARRAYS))

    def save(self, folder: Path) -> None:
        (folder / "pool.json").write_text(json.dumps({"format": FORMAT, "names": self.names}))
        for name in _ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self, name))

    def __len__(self) -> int:
        return len(self.features)

    @property
    def first_bleu(self) -> float:
        """The BLEU of each line's first hypothesis, which in one iteration is its output."""
        return corpus_bleu(self.statistics[self.starts[:-1]].sum(0, np.int64))

    def merged(self, new: "Pool") -> Self:
        """With the rows of `new` that these lists lack. A translation replaces a copy."""
        if self.names != new.names or len(self.starts) != len(new.starts):
            raise ValueError("Only lists of the same lines and features can be merged.")
        rows = []
        for line, copied in enumerate(self.copied):
            ours = range(*self.starts[line : line + 2])
            theirs = range(*new.starts[line : line + 2] + len(self))
            rows.append(ours if new.copied[line] else theirs if copied else [*ours, *theirs])
        features = np.concatenate([self.features, new.features])
        statistics = np.concatenate([self.statistics, new.statistics])
        return self._distinct(self.names, features, statistics, rows, self.copied & new.copied)

    @classmethod
    def _distinct(
        cls,
        names: tuple[str, ...],
        features: NDArray[np.float32],
        statistics: NDArray[np.int32],
        rows: Sequence[Sequence[int]],
        copied: NDArray[np.bool_],
    ) -> Self:
        """The pool of each line's `rows`, with only the first of those that have equal features."""
        keys = (features + 0).view(f"V{4 * len(names)}").ravel()  # Adding turns -0 into 0.
        kept = []
        for line in rows:
            backwards = np.array(line[::-1])
            firsts = dict(zip(keys[backwards].tolist(), line[::-1], strict=True))
            kept.append(np.sort(list(firsts.values())))
        order = np.concatenate(kept)
        return cls(
            names, features[order], statistics[order], np.cumsum([0, *map(len, kept)]), copied
        )


def _check_shapes(
    lists: Sequence[Sequence[Hypothesis]], references: Sequence[Sequence[str]]
) -> None:
    if not lists or not references:
        raise InputError("The dev set is empty. Tuning needs sentences and their references.")
    for reference in references:
        if len(reference) != len(lists):
            raise InputError(
                f"There are {len(lists):,} n-best lists and {len(reference):,} references. "
                "Tuning needs one list for each line of the dev set."
            )
    for line, hypotheses in enumerate(lists, 1):
        if not hypotheses:
            raise InputError(f"Dev line {line:,} has an empty n-best list. Give it a translation.")
