"""Cleaning: shards judge each pair alone, and one job finds duplicates and keeps the rest."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from mtfarm.core.select.settings import REASONS, CleanSettings
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.kinds.data.subsets import Subset
from mtfarm.workers.records import keep_array, keep_records, read_array
from mtfarm.workers.texts import part_of, read_text

SHARD_PAIRS = 10_000


@dataclass(frozen=True)
class Clean(Job):
    kind = "clean"
    title = "cleaning"
    product = "corpus"
    plans = ("judge_shard", "keep_clean")
    traits_of = "pool"

    pool: Input
    settings: CleanSettings

    def run(self, context: Context) -> Job:
        starts = range(0, context.inputs.stats(self.pool)["lines"], SHARD_PAIRS)
        shards = (JudgeShard(self.pool, n, n + SHARD_PAIRS, self.settings) for n in starts)
        return KeepClean(self.pool, tuple(shards), self.settings)


@dataclass(frozen=True)
class JudgeShard(Job):
    kind = "judge_shard"
    title = "cleaning"

    pool: Input
    start: int
    end: int
    settings: CleanSettings

    def run(self, context: Context) -> Result:
        from mtfarm.core.select.cleaning import judge

        source, target, *_ = context.inputs[self.pool]["sides"]
        parts = (part_of(side, self.start, self.end) for side in (source, target))
        sides = (islice(_normalized(context.store, text), at.start, at.stop) for text, at in parts)
        pairs = list(zip(*sides, strict=True))
        verdicts = judge(pairs, (source["lang"], target["lang"]), self.settings, context)
        return Result({"verdicts": keep_array(context, "verdicts", verdicts)}, {})


@dataclass(frozen=True)
class KeepClean(Subset):
    """Keeps the clean pairs. `dropped` has the rest: `[line from 1, reason, source, target]`."""

    kind = "keep_clean"
    title = "cleaning"
    product = None

    shards: tuple[Input, ...]
    settings: CleanSettings

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.select.cleaning import KEPT, conclude

        store, (source, target, *_) = context.store, self.sides(context)

        def pairs() -> "zip[tuple[str, str]]":
            return zip(read_text(store, source), read_text(store, target), strict=True)

        files = (context.inputs[shard]["verdicts"] for shard in self.shards)
        verdicts = np.concatenate([read_array(store, file) for file in files])
        normalized = zip(_normalized(store, source), _normalized(store, target), strict=True)
        stats = conclude(verdicts, normalized, (source["lang"], target["lang"]), self.settings)
        dropped = (
            [line, REASONS[verdict], *pair]
            for line, (verdict, pair) in enumerate(zip(verdicts.tolist(), pairs(), strict=True), 1)
            if verdict != KEPT
        )
        value, stats = self.keep(context, "clean", verdicts == KEPT, stats)
        return Result(value | {"dropped": keep_records(context, "dropped.jsonl", dropped)}, stats)


def _normalized(store: Store, text: Json) -> Iterable[str]:
    """Return a side's lines as they are judged. Those that are kept stay as they were written."""
    from mtfarm.core.text.typography import normalized_source

    lines = read_text(store, text)
    return lines if text["tokenized"] else (normalized_source(line, text["lang"]) for line in lines)
