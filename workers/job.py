"""What a job kind is, and how a job gets its id.

A kind is a frozen dataclass. Its fields are inputs (other jobs), JSON values, settings dataclasses
and tuples of these. The id hashes the kind, its version and the fields, so a job is named by what
it computes. Raise `version` when the same fields would give another result. That also renames
the jobs that plan this kind, since their result is its result.

A field added after a release declares the value that reproduces the earlier behaviour:

    prune: int = field(default=2, metadata={"legacy": 0})

It is left out of the id only when it has that value, so old results stay valid and a new default
never serves one of them. A field that only says where the job may run is never in the id:

    memory: int = field(default=0, metadata={"keyed": False})
"""

import hashlib
import json
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, cast

if TYPE_CHECKING:
    from mtfarm.db.graph import Spec
    from mtfarm.workers.context import Context

Json = dict[str, Any]

#: The values of `jobs.rerun`, which `db/tables.py` explains.
Rerun = Literal["repeats", "varies", "retrains"]

#: Raise this when a release records jobs that an earlier one would misread, such as those with a
#: new field or a new choice. A worker takes no job of a later edition than its own.
EDITION = 2

#: Raise this when the pipeline round the engines would give another translation of some raw text.
#: It renames each job that translates, and each that plans one unless its text is tokenized. Unlike
#: a kind's `version`, it lets a job of an earlier name run again, when its result is lost.
TEXT_VERSION = 2

#: Every kind, which lists itself here when `workers/kinds/__init__.py` imports its module.
KINDS: dict[str, type["Job"]] = {}


@dataclass(frozen=True)
class Traits:
    """What is known of a text, corpus or model before its job has run."""

    langs: tuple[str, ...] = ()
    tokenized: bool = False
    lowercase: bool = False
    references: int = 0
    engine: str | None = None
    #: The id of an alignment's corpus, and those of a system's language models.
    corpus: str | None = None
    lms: tuple[str, ...] = ()
    #: The directions of a multilingual system, whose `langs` have "mul" where those differ.
    pairs: tuple[tuple[str, str], ...] = field(default=(), metadata={"legacy": ()})


@dataclass(frozen=True)
class Ref:
    """A job that is already recorded."""

    id: str
    traits: Traits = field(default_factory=Traits)


_NO_REFS: Mapping[str, Ref] = {}


class Result(NamedTuple):
    value: Json
    stats: Json


class Inputs:
    """The results of a job's inputs."""

    def __init__(self, outcomes: dict[str, Any]) -> None:
        self._outcomes = outcomes

    def __getitem__(self, job: "Input") -> Json:
        return cast(Json, self._outcomes[job.id][0])

    def stats(self, job: "Input") -> Json:
        return cast(Json, self._outcomes[job.id][1])

    def refs(self) -> dict[str, Ref]:
        """Each input with its traits, which follow its result and stats."""
        return {i: Ref(i, decode_fields(Traits, found[2])) for i, found in self._outcomes.items()}


@dataclass(frozen=True)
class Job:
    kind: ClassVar[str]
    #: What it is doing, as a progress bar says it: "aligning words".
    title: ClassVar[str] = ""
    version: ClassVar[int] = 1
    #: What a client gets a handle to: "text", "corpus", "system" and so on.
    product: ClassVar[str | None] = None
    #: The kinds of the jobs that `run` may return, as a follower or under one.
    plans: ClassVar[tuple[str, ...]] = ()
    #: Whether it saves checkpoints. Such a job is asked to stop, and any other is killed.
    resumable: ClassVar[bool] = False
    #: Whether it wants a whole device, so that a local pool with no GPU runs one at a time.
    exclusive: ClassVar[bool] = False
    #: Whether its result stays valid when an input is made again and comes out differently.
    self_contained: ClassVar[bool] = False
    #: Whether its result depends on `TEXT_VERSION`.
    finishes_text: ClassVar[bool] = False
    #: Whether it gets `roster.survey` as `context.farm`, since its `started` if it has one.
    surveys: ClassVar[bool] = False
    #: A field of an input. It gets the last jobs of its kind on that input as `context.earlier`.
    recalls: ClassVar[str | None] = None
    #: A field of an input whose `traits` it has unchanged.
    traits_of: ClassVar[str | None] = None

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @property
    def queue(self) -> str:
        return "cpu"

    @property
    def rerun(self) -> Rerun:
        """What a second run does. `gc` spares all but what repeats, if it is behind a name."""
        return "varies" if self.queue == "gpu" else "repeats"

    @property
    def traits(self) -> Traits:
        return getattr(self, self.traits_of).traits if self.traits_of else Traits()

    @property
    def devices(self) -> tuple[int, int]:
        """How many it needs on one machine, and the MiB without which one would not do."""
        return 1, 0

    @property
    def nodes(self) -> int:
        """On how many workers it runs at once, each with `devices`. See `Context.node`."""
        return 1

    @property
    def loads(self) -> str | None:
        """A name for the model that it loads. Workers prefer jobs whose model they have loaded."""
        return None

    @property
    def code(self) -> str:
        """What a worker must offer to run it."""
        return self.computation()

    @classmethod
    def computation(cls) -> str:
        versions = [(cls.kind, cls.version), *_planned_versions(cls.plans)]
        return ", ".join(f"{kind} {version}" for kind, version in versions)

    def run(self, context: "Context") -> "Result | Job":
        """Compute the result, or return a follower whose result will be this job's."""
        raise NotImplementedError

    @cached_property
    def params(self) -> Json:
        return encode_fields(self)

    @cached_property
    def id(self) -> str:
        planned = any(KINDS[kind].finishes_text for kind in _planned(self.plans))
        raw = planned and not any(job.traits.tokenized for job in self.inputs.values())
        return self._id_under(TEXT_VERSION if self.finishes_text or raw else 1)

    def answers_to(self, job_id: str) -> bool:
        """Whether this is its id, or was under an earlier `TEXT_VERSION`."""
        return job_id in map(self._id_under, range(1, TEXT_VERSION + 1))

    def _id_under(self, text_version: int) -> str:
        parts = [self.kind, self.version, self.params, *_planned_versions(self.plans)]
        parts += [("text", text_version)] * (text_version > 1)
        key = json.dumps(parts, sort_keys=True, allow_nan=False)
        return hashlib.sha256(key.encode()).hexdigest()[:24]

    @cached_property
    def inputs(self) -> dict[str, "Input"]:
        return {job.id: job for f in fields(self) for job in _jobs_in(getattr(self, f.name))}

    @classmethod
    def from_params(cls, params: Json, refs: Mapping[str, Ref] = _NO_REFS) -> Self:
        return decode_fields(cls, params, refs)

    def tree(self) -> list["Job"]:
        """This job and the unrecorded ones under it, each once and after its inputs."""
        below = (job for top in self.inputs.values() if isinstance(top, Job) for job in top.tree())
        return [*{job.id: job for job in below}.values(), self]

    def refs(self) -> set[str]:
        """The recorded jobs that its `tree` rests on."""
        inputs = (each for job in self.tree() for each in job.inputs.values())
        return {each.id for each in inputs if isinstance(each, Ref)}

    def spec(self, subject: str) -> "Spec":
        devices, memory = self.devices
        return {
            "id": self.id,
            "kind": self.kind,
            "version": self.version,
            "params": self.params,
            "queue": self.queue,
            "subject": subject,
            "product": self.product,
            "traits": encode_fields(self.traits),
            "code": self.code,
            "edition": EDITION,
            "devices": devices,
            "memory": memory,
            "nodes": self.nodes,
            "loads": self.loads,
            "self_contained": self.self_contained,
            "rerun": self.rerun,
            "inputs": list(self.inputs),
        }


@dataclass(frozen=True)
class InstantJob(Job):
    """Only rearranges its inputs' results. If they exist, the client does that at once."""

    def derive(self, inputs: Inputs) -> Result:
        raise NotImplementedError

    def run(self, context: "Context") -> Result:
        context.require(self.params)
        return self.derive(context.inputs)


Input = Job | Ref

_T = typing.TypeVar("_T")


def _planned(kinds: tuple[str, ...]) -> set[str]:
    """These kinds, and all that they plan in turn."""
    found = set(kinds)
    while more := {planned for kind in found for planned in KINDS[kind].plans} - found:
        found |= more
    return found


def _planned_versions(kinds: tuple[str, ...]) -> list[tuple[str, int]]:
    """Those above 1, of these kinds and of all that they plan in turn."""
    return sorted((k, KINDS[k].version) for k in _planned(kinds) if KINDS[k].version > 1)


def encode_fields(instance: Any) -> Json:
    """A dataclass as JSON, less the fields that are not keyed or have their legacy value."""
    keyed = (f for f in fields(instance) if f.metadata.get("keyed", True))
    values = ((f, getattr(instance, f.name)) for f in keyed)
    return {f.name: _encode(value) for f, value in values if f.metadata.get("legacy", ...) != value}


def decode_fields(cls: type[_T], params: Json, refs: Mapping[str, Ref] = _NO_REFS) -> _T:
    known = fields(cast(Any, cls))
    legacy = {f.name: f.metadata["legacy"] for f in known if "legacy" in f.metadata}
    hints = _hints(cast(type, cls))
    return cls(**legacy | {name: _decode(hints[name], v, refs) for name, v in params.items()})


def _encode(value: Any) -> Any:
    if isinstance(value, Job | Ref):
        return {"$job": value.id}
    if is_dataclass(value):
        return encode_fields(value)
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    return value


def _decode(hint: Any, value: Any, refs: Mapping[str, Ref]) -> Any:
    if isinstance(value, dict) and "$job" in value:
        return refs.get(value["$job"]) or Ref(value["$job"])
    if isinstance(hint, type) and is_dataclass(hint):
        return decode_fields(hint, value, refs)
    if typing.get_origin(hint) is tuple:
        return tuple(_decode(typing.get_args(hint)[0], item, refs) for item in value)
    return value


@cache
def _hints(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls)


def _jobs_in(value: Any) -> Iterator[Input]:
    if isinstance(value, Job | Ref):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _jobs_in(item)
