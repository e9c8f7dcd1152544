"""A shard of a text, and the jobs that run a system's step on it.

Every job that translates a shard gives its `chunks` of text and two more files. `hypotheses` has
the n-best lists, as `core/translate/nbest_file.py` writes them. `failures` has a record of
`[line, source, cause]`, with the line counted within the shard, for each line that was copied.
If a length limit cut any line's translation, `cut` has the numbers of those lines. If the job
checked its translations, `failed_check` has the numbers of any other lines that failed.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from mtfarm.core.systems import engine_named, system_of
from mtfarm.core.systems.base import Task, Translated
from mtfarm.core.systems.faults import failed_checks
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.db.store import Blob, Store
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import gathered
from mtfarm.workers.job import Input, Job, Json, Result, decode_fields
from mtfarm.workers.records import keep_records, read_records
from mtfarm.workers.texts import lowered, pick_lines, write_chunks

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

#: The usual size of a shard. A GPU gets several as one: see `shard_sizes.py`.
SHARD_LINES = 500


@dataclass(frozen=True)
class Shard:
    """Named by its chunk's content, so the same lines are translated once, however they came."""

    chunk: Json
    start: int
    end: int
    lowercase: bool
    #: The lines between `start` and `end` that it leaves out.
    skipped: tuple[int, ...] = ()

    @property
    def numbers(self) -> list[int]:
        """Of its lines, within the chunk."""
        skipped = set(self.skipped)
        return [number for number in range(self.start, self.end) if number not in skipped]

    @property
    def lines(self) -> int:
        return self.end - self.start - len(self.skipped)

    def without(self, places: Iterable[int]) -> Self:
        """Less these of its own lines."""
        skipped = sorted([*self.skipped, *map(self.numbers.__getitem__, places)])
        return replace(self, skipped=tuple(skipped))

    def read(self, store: Store, lang: str) -> list[str]:
        lines = pick_lines(store, self.chunk, self.numbers)
        return lowered(lines, lang) if self.lowercase else lines


def shards_of(text: Json) -> list[Shard]:
    return [
        Shard(chunk, start, min(start + SHARD_LINES, chunk["lines"]), text["lowercase"])
        for chunk in text["chunks"]
        for start in range(0, chunk["lines"], SHARD_LINES)
    ]


@dataclass(frozen=True)
class TranslateShard(Job):
    kind = "translate_shard"
    title = "translating"
    finishes_text = True

    system: Input
    engine: str
    shard: Shard
    nbest: int
    glossary: Json | None = None
    protect: Json | None = field(default=None, metadata={"legacy": None})
    memory: int = field(default=0, metadata={"keyed": False})
    model_name: str | None = field(default=None, metadata={"keyed": False})

    @property
    def queue(self) -> str:
        return engine_named(self.engine).queue

    @property
    def devices(self) -> tuple[int, int]:
        return 1, self.memory * (self.queue == "gpu")

    @property
    def loads(self) -> str | None:
        return self.model_name

    def run(self, context: Context) -> Result:
        return _run_step(self, (), context)


@dataclass(frozen=True)
class CombineShard(Job):
    """The step of a system whose `members` have translated the shard."""

    kind = "combine_shard"
    title = "combining"
    finishes_text = True

    system: Input
    members: tuple[Input, ...]
    shard: Shard
    nbest: int
    glossary: Json | None = None
    protect: Json | None = field(default=None, metadata={"legacy": None})

    def run(self, context: Context) -> Result:
        return _run_step(self, self.members, context)


def _run_step(
    job: TranslateShard | CombineShard, children: Sequence[Input], context: Context
) -> Result:
    system = system_of(context.inputs[job.system])
    system.load(context.runtime)  # The `seconds` leave this out.
    started = time.monotonic()
    below = [read_shard(context, child, links=system.reads_links) for child in children]
    lines = job.shard.read(context.store, system.convention.source_lang)
    task = Task(lines, job.nbest, job.glossary, job.protect)
    found = system.step(task, below, context.runtime)
    failed = failed_checks(system, task, found, context.runtime)
    return shard_result(context, found, started, children, failed)


def shard_result(
    context: Context,
    translated: Translated,
    started: float,
    steps: Sequence[Input] = (),
    failed_check: Collection[int] | None = None,
) -> Result:
    """Store the lists. The stats include the `seconds` and devices of the `steps` before this."""
    earlier, lists = list(map(context.inputs.stats, steps)), translated.lists
    seconds = sum(step["seconds"] for step in earlier) + time.monotonic() - started
    failures = [[line, *why] for line, why in translated.failures.items()]
    value: Json = {
        "chunks": write_chunks(context.store, (found[0].text for found in lists)),
        "hypotheses": keep_lists(context, lists),
        "failures": keep_records(context, "failures.jsonl", failures) if failures else None,
    }
    if cut := [line for line, found in enumerate(lists) if found[0].cut]:
        value["cut"] = cut
    if failed_check is not None:
        value["failed_check"] = sorted(failed_check)
    stats = {"lines": len(lists), "failures": len(failures), "hypotheses": sum(map(len, lists))}
    return Result(value, stats | {"seconds": seconds} | gathered([*earlier, *translated.reports]))


def read_shard(context: Context, job: Input, *, links: bool) -> Translated:
    """Read back what `shard_result` stored for an input."""
    store, shard = context.store, context.inputs[job]
    records = read_records(store, shard["failures"]) if shard["failures"] else ()
    failures = {line: (source, cause) for line, source, cause in records}
    return Translated(list(read_lists(store, [shard["hypotheses"]], links=links)), failures)


def keep_lists(
    context: Context, lists: Sequence[Sequence[Hypothesis]], name: str = "lists"
) -> Blob:
    from mtfarm.core.translate.nbest_file import save_lists

    save_lists(lists, file := context.scratch / name)
    return context.keep(file)


def read_lists(store: Store, files: Sequence[Blob], *, links: bool) -> Iterator[list[Hypothesis]]:
    """The n-best list of each line in turn."""
    from mtfarm.core.translate.nbest_file import load_lists

    for blob in files:
        yield from load_lists(store.fetch(blob), links=links)


def lists_in_order(
    store: Store, translation: Json, order: "NDArray[np.int64]", *, links: bool
) -> Iterator[list[Hypothesis]]:
    """Yield the n-best lists of a translation that has `parts`, for its `order` or some of it."""
    from mtfarm.core.translate.reuse import in_order

    def lists(part: int) -> list[list[Hypothesis]]:
        return list(read_lists(store, [translation["parts"][part]["hypotheses"]], links=links))

    sizes = (decode_fields(Shard, part["shard"]).lines for part in translation["parts"])
    return in_order(order, lists, max([1_000, *sizes]))
