"""The n-best lists of all iterations so far, merged, as features and a metric's statistics."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice, pairwise, repeat
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.io.versions import read_versioned
from mtfarm.core.metrics.metric import Lines, Metric, Statistics, Texts
from mtfarm.core.text.encoded import load_array
from mtfarm.core.translate.engine import Hypothesis

FORMAT = 1

_ARRAYS = ("features", "statistics", "starts", "copied")
_BATCH_LINES = 200


@dataclass(frozen=True)
class Pool:
    """Line `n` has the rows in `range(starts[n], starts[n + 1])`, at least one, oldest first.

    A row is a hypothesis: its `features` in the order of `names`, and its `statistics` for the
    `metric`. No two rows of a line have the same features, since no weights could choose the
    second. A line that was `copied` has had no hypothesis with features. Its one row counts.
    """

    metric: Metric
    names: tuple[str, ...]
    features: NDArray[np.float32]
    statistics: Statistics
    starts: NDArray[np.int64]
    copied: NDArray[np.bool_]

    @classmethod
    def of(
        cls,
        lists: Iterable[Sequence[Hypothesis]],
        source: Lines,
        references: Texts,
        metric: Metric,
        names: Sequence[str],
    ) -> Self:
        """Pool one iteration's lists. An absent feature is 0, and unnamed ones are ignored."""
        features, statistics, sizes = [], [], [0]
        copied: list[bool] = []
        checked = _checked(lists, references)
        while batch := list(islice(checked, _BATCH_LINES)):
            lines = slice(len(copied), len(copied) + len(batch))
            texts = [[h.text for h in found] for found in batch]
            features += [_features(found, n, names) for n, found in enumerate(batch, lines.start)]
            sides = [side[lines] for side in references]
            statistics.append(metric.list_statistics(source[lines], texts, sides))
            sizes += map(len, batch)
            copied += [not found[0].features for found in batch]
        rows = [range(start, end) for start, end in pairwise(accumulate(sizes))]
        arrays = np.concatenate(features), np.concatenate(statistics)
        return cls._distinct(metric, tuple(names), *arrays, rows, np.array(copied))

    @classmethod
    def load(cls, folder: Path, metric: Metric) -> Self:
        header = read_versioned(folder / "pool.json", FORMAT)
        arrays = (load_array(folder / f"{name}.npy") for name in _ARRAYS)
        return cls(metric, tuple(header["names"]), *arrays)

    def save(self, folder: Path) -> None:
        (folder / "pool.json").write_text(json.dumps({"format": FORMAT, "names": self.names}))
        for name in _ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self, name))

    def __len__(self) -> int:
        return len(self.features)

    @property
    def first_score(self) -> float:
        """The objective of each line's first hypothesis, which in one iteration is its output."""
        return self.objective(self.starts[:-1])

    def objective(self, rows: NDArray[np.int64]) -> float:
        return float(self.metric.objective(self.sums(rows)[None])[0])

    def sums(self, rows: NDArray[np.int64]) -> Statistics:
        sums: Statistics = self.statistics[rows].sum(0)
        return sums

    def spread(self, values: NDArray[np.float64]) -> float:
        """Return the standard deviation within a list of `values`, which has one for each row."""
        firsts, sizes = self.starts[:-1], np.diff(self.starts)
        values = values - np.repeat(values[firsts], sizes)
        means, squares = (np.add.reduceat(values**power, firsts) / sizes for power in (1, 2))
        return float(np.sqrt(np.mean(squares - means**2)))

    def renamed(self, sources: Mapping[str, str]) -> Self:
        """Return a pool with the keys as its features, each copied from the one that it names."""
        names = tuple(sorted(sources))
        columns = [self.names.index(sources[name]) for name in names]
        return replace(self, names=names, features=np.ascontiguousarray(self.features[:, columns]))

    def merged(self, new: "Pool") -> Self:
        """Add the rows of `new` that these lists lack. A translation replaces a copy."""
        if self.names != new.names or len(self.starts) != len(new.starts):
            raise ValueError("Only lists of the same lines and features can be merged.")
        rows = []
        for line, copied in enumerate(self.copied):
            ours = range(*self.starts[line : line + 2])
            theirs = range(*new.starts[line : line + 2] + len(self))
            rows.append(ours if new.copied[line] else theirs if copied else [*ours, *theirs])
        features = np.concatenate([self.features, new.features])
        statistics = np.concatenate([self.statistics, new.statistics])
        copies = self.copied & new.copied
        return self._distinct(self.metric, self.names, features, statistics, rows, copies)

    @classmethod
    def _distinct(
        cls,
        metric: Metric,
        names: tuple[str, ...],
        features: NDArray[np.float32],
        statistics: Statistics,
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
        order, starts = np.concatenate(kept), np.cumsum([0, *map(len, kept)])
        return cls(metric, names, features[order], statistics[order], starts, copied)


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
    lists: Iterable[Sequence[Hypothesis]], references: Texts
) -> Iterator[Sequence[Hypothesis]]:
    """Yield each line's hypotheses that have features, or else its untranslated copy."""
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
