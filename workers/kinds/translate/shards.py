"""A shard of a text, and decoding it.

Every job that translates a shard gives its `chunks` of text and two more files. `hypotheses` has
the n-best lists, as `core/translate/nbest_file.py` writes them. `failures` has a record of
`[line, source, cause]`, with the line counted within the shard, for each line that was copied.
If a length limit cut any line's translation, `cut` has the numbers of those lines.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from mtfarm.core.systems.guidance import load_glossary
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.db.store import Blob, Store
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import gathered
from mtfarm.workers.engines import ENGINES, load_engine, load_translator
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.records import keep_records
from mtfarm.workers.texts import lowered, pick_lines, write_chunks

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

    system: Input
    engine: str
    shard: Shard
    nbest: int
    glossary: Json | None = None
    memory: int = field(default=0, metadata={"keyed": False})
    model_name: str | None = field(default=None, metadata={"keyed": False})

    @property
    def queue(self) -> str:
        return ENGINES[self.engine].queue

    @property
    def devices(self) -> tuple[int, int]:
        return 1, self.memory * (self.queue == "gpu")

    @property
    def loads(self) -> str | None:
        return self.model_name

    def run(self, context: Context) -> Result:
        from mtfarm.core.translate.overlapped_pipeline import BlockHost, translate_overlapped
        from mtfarm.core.translate.pipeline import Pipeline

        store, system = context.store, context.inputs[self.system]
        host = BlockHost(context)
        translator = load_translator(system, store, host) if self.queue == "gpu" else None
        engine, started = translator or load_engine(system, store, context), time.monotonic()
        convention = Convention(**system["convention"])
        source = self.shard.read(store, convention.source_lang)
        glossary = load_glossary(self.glossary, convention, store)
        pipeline = Pipeline(engine, convention, self.nbest, glossary)
        if translator and translator.model.device.type != "cpu":
            lines = translate_overlapped(pipeline, source, host)
        else:
            lines = pipeline.translate(source)
        failures = [[n, source[n], line.failure] for n, line in enumerate(lines) if line.failure]
        file = keep_records(context, "failures.jsonl", failures) if failures else None
        lists = [line.hypotheses for line in lines]
        on_cpu = {"device": "cpu", "search": ENGINES[self.engine].decoder}
        reports = [translator.report() if translator else on_cpu]
        seconds = time.monotonic() - started
        return shard_result(context, lists, seconds, file, len(failures), reports)


def shard_result(
    context: Context,
    lists: Sequence[Sequence[Hypothesis]],
    seconds: float,
    failures: Blob | None = None,
    failed: int = 0,
    reports: Iterable[Json] = (),
) -> Result:
    """`reports` are those of the engine, or the stats of the steps that this one builds on."""
    chunks = write_chunks(context.store, (found[0].text for found in lists))
    value: Json = {"chunks": chunks, "hypotheses": keep_lists(context, lists), "failures": failures}
    if cut := [line for line, found in enumerate(lists) if found[0].cut]:
        value["cut"] = cut
    stats = {"lines": len(lists), "failures": failed, "hypotheses": sum(map(len, lists))}
    return Result(value, stats | {"seconds": seconds} | gathered(reports))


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
