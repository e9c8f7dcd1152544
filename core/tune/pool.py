"""The n-best lists of all iterations so far, merged, as features and a metric's statistics."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice, pairwise, repeat
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric

from mtfarm.core.errors import InputError
from mtfarm.core.io.versions import read_versioned
from mtfarm.core.metrics.list_layout import corpus_score, list_statistics
from mtfarm.core.text.encoded import load_array
from mtfarm.core.translate.engine import Hypothesis

FORMAT = 1

_ARRAYS = ("features", "statistics", "starts", "copied")
_BATCH_LINES = 200


@dataclass(frozen=True)
class Pool:
    """Line `n` has the rows in `range(starts[n], starts[n + 1])`, at least one, oldest first.

    A row is a hypothesis: its `features` in the order of `names`, and its `statistics`. No two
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
        lists: Iterable[Sequence[Hypothesis]],
        references: Sequence[Sequence[str]],
        metric: Metric,
        names: Sequence[str],
    ) -> Self:
        """One iteration's lists. A named feature that is absent is 0, and others are ignored."""
        features, statistics, sizes = [], [], [0]
        copied: list[bool] = []
        checked = _checked(lists, references)
        while batch := list(islice(checked, _BATCH_LINES)):
            lines = slice(len(copied), len(copied) + len(batch))
            texts = [[h.text for h in found] for found in batch]
            features += [_features(found, n, names) for n, found in enumerate(batch, lines.start)]
            statistics.append(list_statistics(texts, [side[lines] for side in references], metric))
            sizes += map(len, batch)
            copied += [not found[0].features for found in batch]
        rows = [range(start, end) for start, end in pairwise(accumulate(sizes))]
        arrays = np.concatenate(features), np.concatenate(statistics)
        return cls._distinct(tuple(names), *arrays, rows, np.array(copied))

    @classmethod
    def load(cls, folder: Path) -> Self:
        header = read_versioned(folder / "pool.json", FORMAT)
        return cls(tuple(header["names"]), *(load_array(folder / f"{n}.npy") for n in _ARRAYS))

    def save(self, folder: Path) -> None:
        (folder / "pool.json").write_text(json.dumps({"format": FORMAT, "names": self.names}))
        for name in _ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self, name))

    def __len__(self) -> int:
        return len(self.features)

    @property
    def first_score(self) -> float:
        """The score of each line's first hypothesis, which in one iteration is its output."""
        return corpus_score(self.sums(self.starts[:-1]))

    def sums(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        sums: NDArray[np.int64] = self.statistics[rows].sum(0, np.int64)
        return sums

    def spread(self, values: NDArray[np.float64]) -> float:
        """The standard deviation within a list, of a value for each row."""
        firsts, sizes = self.starts[:-1], np.diff(self.starts)
        values = values - np.repeat(values[firsts], sizes)
        means, squares = (np.add.reduceat(values**power, firsts) / sizes for power in (1, 2))
        return float(np.sqrt(np.mean(squares - means**2)))

    def renamed(self, sources: Mapping[str, str]) -> Self:
        """The pool that has only these features, each with the values of its source."""
        names = tuple(sorted(sources))
        columns = [self.names.index(sources[name]) for name in names]
        return replace(self, names=names, features=np.ascontiguousarray(self.features[:, columns]))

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


def _features(found: Sequence[Hypothesis], line: int, names: Sequence[str]) -> NDArray[np.float32]:
    values = chain.from_iterable(map(h.features.get, names, repeat(0)) for h in found)
    with np.errstate(over="ignore"):
        features = np.fromiter(values, np.float32).reshape(len(found), len(names))
    for row, column in np.argwhere(~np.isfinite(features))[:1]:
        raise InputError(
            f"A translation of dev line {line + 1:,} has the value {features[row, column]} for "
            f"{names[column]!r}. Features must be finite."
        )
    return features


def _checked(
    lists: Iterable[Sequence[Hypothesis]], references: Sequence[Sequence[str]]
) -> Iterator[Sequence[Hypothesis]]:
    """Each line's hypotheses that have features, or else its copy."""
    if not references or not references[0]:
        raise InputError("The dev set is empty. Tuning needs sentences and their references.")
    count, shortest = 0, min(map(len, references))
    for count, found in enumerate(lists, 1):
        if not found:
            raise InputError(f"Dev line {count:,} has an empty n-best list. Give it a translation.")
        if count <= shortest:
            yield [h for h in found if h.features] or found[:1]
    for reference in references:
        if len(reference) != count:
            raise InputError(
                f"There are {count:,} n-best lists and {len(reference):,} references. "
                "Tuning needs one list for each line of the dev set."
            )
