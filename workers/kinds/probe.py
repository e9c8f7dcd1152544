"""The job of `mtfarm doctor`, which times a queue and checks that its worker shares the store."""

from dataclasses import dataclass, field

from mtfarm.core.io.inner_host import Quiet
from mtfarm.db.store import LostBlob
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.texts import read_chunk


@dataclass(frozen=True)
class Probe(Job):
    """A new `token` makes it a new job, so that it really runs. It stores no file."""

    kind = "probe"
    title = "checking"

    token: str
    on: str = "cpu"
    chunk: Json | None = None
    after: tuple[Input, ...] = ()
    #: Whether it trains a tiny Transformer and translates with it. Otherwise it does no work.
    trains: bool = field(default=False, metadata={"legacy": False})

    @property
    def queue(self) -> str:
        return self.on

    def run(self, context: Context) -> Result:
        try:
            value = {"lines": read_chunk(context.store, self.chunk) if self.chunk else []}
        except LostBlob:
            return Result({"lines": []}, {"lacks_chunk": True})
        if not self.trains:
            return Result(value, {})
        from mtfarm.core.neural.trial import train_and_translate

        host = Quiet(lambda: 1, lambda: context.stopping)
        return Result(value, train_and_translate(context.scratch, host))
