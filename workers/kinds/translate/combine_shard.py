"""A combined system's last step for one shard, once every member has translated it."""

import time
from dataclasses import dataclass

from mtfarm.core.systems import system_of
from mtfarm.core.systems.base import Task
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.kinds.translate.shards import Shard, read_shard, shard_result


@dataclass(frozen=True)
class CombineShard(Job):
    """Its `seconds` include the members'."""

    kind = "combine_shard"
    title = "combining"

    system: Input
    members: tuple[Input, ...]
    shard: Shard
    nbest: int
    glossary: Json | None = None

    def run(self, context: Context) -> Result:
        system = system_of(context.inputs[self.system])
        system.load(context.runtime)  # The `seconds` leave this out.
        started = time.monotonic()
        below = [read_shard(context, job, links=system.reads_links) for job in self.members]
        lines = self.shard.read(context.store, system.convention.source_lang)
        found = system.step(Task(lines, self.nbest, self.glossary), below, context.runtime)
        return shard_result(context, found, started, self.members)
