"""A job with no work in it, which times a queue and checks that its worker shares the store."""

from dataclasses import dataclass

from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.texts import read_chunk


@dataclass(frozen=True)
class Probe(Job):
    kind = "probe"

    token: str
    on: str = "cpu"
    chunk: Json | None = None
    after: tuple[Input, ...] = ()

    @property
    def queue(self) -> str:
        return self.on

    def run(self, context: Context) -> Result:
        return Result({"lines": read_chunk(context.store, self.chunk) if self.chunk else []}, {})
