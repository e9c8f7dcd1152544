"""Jobs that run an installed tool: over whole texts, or as a system, shard by shard."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field

from mtfarm.core.errors import InputError
from mtfarm.core.systems.base import Task
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.systems.tool import ToolSystem
from mtfarm.core.text.convention import Convention
from mtfarm.workers import tools
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits, encode_fields
from mtfarm.workers.kinds.data.corpora import text_result
from mtfarm.workers.kinds.translate.shards import Shard, shard_result
from mtfarm.workers.runtime.environment import hiding_store
from mtfarm.workers.texts import manifest, read_text, write_chunks


@dataclass(frozen=True)
class Call:
    name: str
    version: int
    queue: str
    settings: Json
    #: Of the tool's code. A call that 0.1.0 recorded has none, and runs any code of its version.
    digest: str = field(default="", metadata={"legacy": ""})

    def check(self) -> None:
        """Refuse a call whose tool is installed here with other code."""
        with hiding_store():  # This may be what imports the tools.
            if self.digest and self.name in tools.installed():
                tools.check_unchanged(self.name, self.digest)

    def apply(self, texts: Sequence[Iterable[str]]) -> Iterator[str]:
        self.check()
        return tools.apply(self.name, texts, self.settings)


@dataclass(frozen=True)
class ToolJob(Job):
    """Only a worker that has this version and this code of the tool is offered it."""

    rerun = "varies"

    call: Call

    @property
    def queue(self) -> str:
        return self.call.queue

    @property
    def code(self) -> str:
        return self.computation_with(self.call.name, self.call.version, self.call.digest)

    @classmethod
    def computation_with(cls, name: str, version: int, digest: str) -> str:
        return f"{cls.computation()} with the tool {name} {version}" + f" ({digest})" * bool(digest)


@dataclass(frozen=True)
class RunTool(ToolJob):
    kind = "run_tool"
    title = "running a tool"
    product = "text"

    texts: tuple[Input, ...]
    lang: str
    tokenized: bool

    @property
    def traits(self) -> Traits:
        return Traits((self.lang,), self.tokenized)

    def run(self, context: Context) -> Result:
        texts = [read_text(context.store, context.inputs[text]) for text in self.texts]
        chunks = write_chunks(context.store, self.call.apply(texts))
        form = {"lang": self.lang, "tokenized": self.tokenized, "lowercase": False}
        return text_result(manifest(chunks, form))


@dataclass(frozen=True)
class AddToolSystem(InstantJob):
    kind = "tool_system"
    title = "preparing"
    product = "system"

    call: Call
    langs: tuple[str, ...]
    tokenized: bool

    @property
    def traits(self) -> Traits:
        return Traits(self.langs, self.tokenized, engine=ToolSystem.engine)

    def derive(self, inputs: Inputs) -> Result:
        convention = asdict(Convention(self.langs[0], self.langs[1], self.tokenized))
        system = ToolSystem.json(
            search={}, seen=[], convention=convention, call=encode_fields(self.call)
        )
        return Result(system, {"warnings": []})


@dataclass(frozen=True)
class ToolShard(ToolJob):
    kind = "tool_shard"
    title = "translating"
    finishes_text = True

    shard: Shard
    lang: str
    #: A job that 0.1.0 recorded has none, and leaves the tool's answers as they are.
    convention: Json | None = field(default=None, metadata={"legacy": None})
    protect: Json | None = field(default=None, metadata={"legacy": None})

    def run(self, context: Context) -> Result:
        started, lines = time.monotonic(), self.shard.read(context.store, self.lang)
        form = self.convention or asdict(Convention(self.lang, self.lang, tokenized=True))
        system, task = (
            ToolSystem({"call": encode_fields(self.call), "convention": form}),
            Task(lines, protect=self.protect),
        )
        runtime = Runtime(context.store, context, tools=installed_tool)
        return shard_result(context, system.step(task, (), runtime), started)


def installed_tool(stored: Json) -> Callable[[list[str]], Iterable[str]]:
    """Return the function that runs a system's call on lines, with this machine's tool."""
    (call := Call(**stored)).check()
    with hiding_store():
        tool = tools.installed().get(call.name)
    if not tool or tool.version != call.version:
        raise InputError(
            f"Version {call.version} of the tool {call.name} is not installed here. Install it, "
            "or use farm.translate."
        )
    return lambda lines: call.apply([lines])


def codes() -> set[str]:
    """Of the jobs that the tools of this machine can run."""
    return {
        kind.computation_with(name, tool.version, digest)
        for name, tool in tools.installed().items()
        for digest in (tools.digests()[name], "")
        for kind in (RunTool, ToolShard)
    }
