"""Translation: a planning job fans out into shards, and a join lists their outputs in order.

A translation is a text with two more lists of files. `hypotheses` has each shard's n-best lists,
as `core/lists.py` writes them. `failures` has JSON lines of `[line, source, cause]`, with the line
counted within its shard, for each line that was copied untranslated.
"""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from mtfarm.core.engine import Hypothesis
from mtfarm.core.text.convention import Convention
from mtfarm.db.store import Blob, Store
from mtfarm.workers.context import Context
from mtfarm.workers.engines import ENGINES, load_engine
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.texts import lowered, manifest, read_chunk, write_chunks

SHARD_LINES = 500


@dataclass(frozen=True)
class Translate(Job):
    kind = "translate"
    product = "translation"
    plans = ("translate_shard", "join_shards")

    system: Input
    source: Input
    nbest: int

    @property
    def traits(self) -> Traits:
        system = self.system.traits
        return Traits(system.langs[1:], system.tokenized, system.lowercase)

    def run(self, context: Context) -> Job:
        system, source = context.inputs[self.system], context.inputs[self.source]
        shard = partial(
            TranslateShard, self.system, system["engine"], source["lowercase"], self.nbest
        )
        shards = [
            shard(chunk, start, min(start + SHARD_LINES, chunk["lines"]))
            for chunk in source["chunks"]
            for start in range(0, chunk["lines"], SHARD_LINES)
        ]
        return JoinShards(self.system, tuple(shards))


@dataclass(frozen=True)
class TranslateShard(Job):
    """Named by its chunk's content, so the same lines are translated once, however they came."""

    kind = "translate_shard"

    system: Input
    engine: str
    lowercase: bool
    nbest: int
    chunk: Json
    start: int
    end: int

    @property
    def queue(self) -> str:
        return ENGINES[self.engine].queue

    def run(self, context: Context) -> Result:
        from mtfarm.core.lists import save_lists
        from mtfarm.core.text.pipeline import translate_lines

        system = context.inputs[self.system]
        engine, started = load_engine(system, context.store, context), time.monotonic()
        convention = Convention(**system["convention"])
        source = read_chunk(context.store, self.chunk)[self.start : self.end]
        source = lowered(source, convention.source_lang) if self.lowercase else source
        lines = translate_lines(engine, source, convention, self.nbest)
        save_lists(lists := [line.hypotheses for line in lines], file := context.scratch / "lists")
        failures = [[n, source[n], line.failure] for n, line in enumerate(lines) if line.failure]
        value = {
            "chunks": write_chunks(context.store, (line.hypotheses[0].text for line in lines)),
            "hypotheses": context.keep(file),
            "failures": _keep_records(context, "failures.jsonl", failures) if failures else None,
        }
        stats = {"lines": len(lines), "failures": len(failures), "hypotheses": sum(map(len, lists))}
        return Result(value, stats | {"seconds": time.monotonic() - started})


@dataclass(frozen=True)
class JoinShards(Job):
    kind = "join_shards"

    system: Input
    shards: tuple[Input, ...]

    def run(self, context: Context) -> Result:
        chunks: list[Json] = []
        hypotheses, failures = [], []
        totals = dict.fromkeys(("lines", "failures", "hypotheses", "seconds"), 0)
        for job in self.shards:
            shard = context.inputs[job]
            chunks += shard["chunks"]
            hypotheses.append(shard["hypotheses"])
            if shard["failures"]:
                failures.append({"start": totals["lines"], "file": shard["failures"]})
            totals = {key: total + context.inputs.stats(job)[key] for key, total in totals.items()}
        convention = context.inputs[self.system]["convention"]
        text = manifest(chunks, convention | {"lang": convention["target_lang"]})
        copied = f"{totals['failures']:,} of {totals['lines']:,} lines were copied untranslated."
        stats: Json = {**totals, "words": text["words"], "shards": len(self.shards)}
        stats["warnings"] = [f"{copied} `.failures` says why."] if failures else []
        return Result(text | {"hypotheses": hypotheses, "failures": failures}, stats)


def _keep_records(context: Context, name: str, records: Iterable[Any]) -> Blob:
    file = context.scratch / name
    file.write_bytes("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records).encode())
    return context.keep(file)


def read_records(store: Store, blob: Blob) -> Iterator[Any]:
    with store.fetch(blob).open("rb") as file:
        yield from map(json.loads, file)


def read_lists(store: Store, translation: Json, *, links: bool) -> Iterator[list[Hypothesis]]:
    """The n-best list of each line in turn."""
    from mtfarm.core.lists import load_lists

    for blob in translation["hypotheses"]:
        yield from load_lists(store.fetch(blob), links=links)
