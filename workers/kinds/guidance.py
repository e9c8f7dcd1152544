"""A system's glossary and memory.

Its tree then has a `glossary`, which is the two texts of its terms, or the `files` of a `memory`.
A glossary reaches every engine under the system. A memory answers before any of them.
"""

import time
from dataclasses import dataclass

from mtfarm.core.engine import Hypothesis
from mtfarm.core.errors import InputError
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.kinds.shards import Shard, read_lists, shard_result
from mtfarm.workers.records import keep_records, read_records
from mtfarm.workers.texts import read_text

#: A glossary is held in memory by every job that uses it.
MAX_TERMS = 200_000


@dataclass(frozen=True)
class Guide(InstantJob):
    kind = "guide"
    product = "system"

    system: Input
    glossary: Input | None
    memory: Input | None

    @property
    def traits(self) -> Traits:
        return self.system.traits

    def derive(self, inputs: Inputs) -> Result:
        system = dict(inputs[self.system])
        stats: Json = inputs.stats(self.system) | {"warnings": []}
        stats.pop("fallbacks", None)
        if self.glossary:
            system["glossary"] = {"sides": inputs[self.glossary]["sides"][:2]}
            if (terms := inputs.stats(self.glossary)["lines"]) > MAX_TERMS:
                raise InputError(
                    f"The glossary has {terms:,} terms, and the limit is {MAX_TERMS:,}."
                )
            stats["glossary"] = terms
        if self.memory:
            system["memory"] = inputs[self.memory]
            stats["memory"] = inputs.stats(self.memory)["sources"]
        return Result(system, stats)


@dataclass(frozen=True)
class IndexMemory(Job):
    kind = "index_memory"

    corpus: Input

    def run(self, context: Context) -> Result:
        from mtfarm.core.memory import write_memory

        texts = context.inputs[self.corpus]["sides"][:2]
        sides = (read_text(context.store, text) for text in texts)
        count = write_memory(zip(*sides, strict=True), folder := context.folder("memory"))
        return Result({"files": context.keep_folder(folder)}, {"sources": count})


@dataclass(frozen=True)
class RememberShard(Job):
    """`rest` has the lists of the lines that the memory lacks. A match has no features."""

    kind = "remember_shard"

    system: Input
    shard: Shard
    rest: Input | None

    def run(self, context: Context) -> Result:
        store, started = context.store, time.monotonic()
        found = remembered(context.inputs[self.system], self.shard, store)
        rest = context.inputs[self.rest] if self.rest else None
        others = read_lists(store, [rest["hypotheses"]] if rest else [], links=True)
        numbers = range(len(self.shard.numbers))
        lists = [[Hypothesis(found[n], 0.0, {})] if n in found else next(others) for n in numbers]
        places = [n for n in numbers if n not in found]
        records = read_records(store, rest["failures"]) if rest and rest["failures"] else ()
        failures = [[places[line], *more] for line, *more in records]
        file = keep_records(context, "failures.jsonl", failures) if failures else None
        steps = [context.inputs.stats(self.rest)] if self.rest else []
        seconds = sum(step["seconds"] for step in steps) + time.monotonic() - started
        result = shard_result(context, lists, seconds, file, len(failures), steps)
        return Result(result.value | {"remembered": sorted(found)}, result.stats)


def remembered(system: Json, shard: Shard, store: Store) -> dict[int, str]:
    from mtfarm.core.memory import recall

    lines = shard.read(store, system["convention"]["source_lang"])
    return recall(store.fetch_folder(system["memory"]["files"]), lines)
