"""Translating by a system with a memory, so that another memory finds the engine's work done.

The engine's drafts are a translation of their own, by the system without its memory. That system
is named by its tree, so it is the same whatever the memory holds, and no line is drafted twice.
"""

from dataclasses import dataclass, field, replace
from typing import Self

from mtfarm.core.systems import system_of
from mtfarm.core.systems.base import Task, Translated
from mtfarm.core.systems.recall import Recall
from mtfarm.db.store import digest_of
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.kinds.systems.guidance import RememberShard
from mtfarm.workers.kinds.translate.shards import Shard, lists_in_order
from mtfarm.workers.records import read_array, read_records
from mtfarm.workers.texts import ChunkWriter, manifest


@dataclass(frozen=True)
class Drafter(InstantJob):
    """A system without its memory, named by the `digest` of that alone.

    Its only input is the first system that asked for it, whose files it follows if they are remade.
    """

    kind = "drafter"
    title = "preparing"

    digest: str
    system: Input | None = field(default=None, metadata={"keyed": False})

    @classmethod
    def of(cls, system: Input, tree: Json) -> Self:
        return cls(digest_of(_without_memory(tree)), system)

    @property
    def traits(self) -> Traits:
        return self.system.traits if self.system else Traits()

    def derive(self, inputs: Inputs) -> Result:
        system, *_ = inputs.refs().values()
        return Result(_without_memory(inputs[system]), {})


def _without_memory(tree: Json) -> Json:
    return {key: value for key, value in tree.items() if key != "memory"}


@dataclass(frozen=True)
class DraftSources(Job):
    """The text of each shard's `Recall.sources` in turn, with the line at which each `starts`."""

    kind = "draft_sources"
    title = "matching"

    system: Input
    source: Input
    shards: tuple[Shard, ...]

    def run(self, context: Context) -> Result:
        system, source = system_of(context.inputs[self.system]), context.inputs[self.source]
        writer, starts = ChunkWriter(context.store), [0]
        for number, shard in enumerate(self.shards):
            context.progress(number, len(self.shards))
            task = Task(shard.read(context.store, source["lang"]))
            for line in (lines := Recall(system, task, context.runtime).sources):
                writer.write(line)
            starts.append(starts[-1] + len(lines))
        return Result(manifest(writer.finish(), source) | {"starts": starts}, {})


@dataclass(frozen=True)
class RememberDrafts(RememberShard):
    """`rest` is the translation of the `sources`, among whose shards this one has that `number`.

    The result's `reused` has the lines whose drafts were made for an earlier text.
    """

    kind = "remember_drafts"

    sources: Input = field(kw_only=True)
    number: int = field(kw_only=True)

    def _drafts(self, context: Context, recall: Recall) -> tuple[Translated, list[Input], Json]:
        assert self.rest
        store, drafts = context.store, context.inputs[self.rest]
        start, end = context.inputs[self.sources]["starts"][self.number : self.number + 2]
        order = read_array(store, drafts["order"])[:, start:end]
        stats = context.inputs.stats(self.rest)
        failures = {
            line - start: (source, cause)
            for shard in drafts["failures"]
            for line, source, cause in read_records(store, shard["file"])
            if start <= line < end
        }
        found = Translated(list(lists_in_order(store, drafts, order, links=True)), failures)
        lines = (line for line in range(self.shard.lines) if line not in recall.exact)
        parts = zip(lines, order[0].tolist(), strict=False)
        reused = [line for line, part in parts if part >= stats["shards"]]
        # The time of all the drafts counts once.
        steps = [] if self.number else [self.rest]
        return replace(found, reports=[stats]), steps, {"reused": reused}
