"""What every system has. It is stored as a tree of JSON:

    {"format", "engine", "convention", "search", "seen"}

`seen` holds fingerprints of the sentences that it was trained on. It may have a `glossary`, a
`memory`, a `fuzzy` threshold, rules for `text` and what to `protect`, and its class names any
further `keys`. Each system or scorer that it is made of is a part: the id of a `job`, and that
job's result, the `tree`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

from mtfarm.core.errors import InputError
from mtfarm.core.io.versions import check_version
from mtfarm.core.systems.runtime import Files, Json, Runtime
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.language_pairs import Pair
from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.engine import Hypothesis

if TYPE_CHECKING:
    from mtfarm.core.systems.saved.tree_checks import TreeChecks

FORMAT = 1

#: The most hypotheses that a step should be given at once, since it holds them all in memory.
MAX_HYPOTHESES = 50_000

#: Every engine's class, which lists itself here when `__init__.py` imports its module.
ENGINES: dict[str, type["System"]] = {}


@dataclass(frozen=True)
class Task:
    """Lines to translate, the size of their lists, and the settings of the systems above."""

    lines: Sequence[str]
    nbest: int = 1
    glossary: Json | None = None
    protect: Json | None = None
    fuzzy: Json | None = None


@dataclass(frozen=True)
class Translated:
    """The n-best list of each line of a task."""

    lists: list[list[Hypothesis]]
    #: The source and the cause of each line that was copied untranslated, by its number.
    failures: dict[int, tuple[str, str]] = field(default_factory=dict)
    #: What the models ran on: each may have a `device`, `search`, `precision` and `fallbacks`.
    reports: Sequence[Json] = ()
    #: The lines whose best translation is known to pass the check.
    passed: Collection[int] = frozenset()


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True, eq=False)
class System:
    """A view of a system's tree. Making one reads no file."""

    #: Its name in the JSON, and the keys that it has there beside those of every system.
    engine: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()
    #: The dataclass of its `search`, which `with_options` may change.
    settings: ClassVar[type[Any]] = NoSettings
    queue: ClassVar[str] = "cpu"
    #: The weights that tuning leaves alone.
    fixed: ClassVar[Collection[str]] = ()
    #: Whether it can score a given translation, and whether its step follows a glossary.
    scores: ClassVar[bool] = False
    takes_terms: ClassVar[bool] = False
    #: Whether it knows a line by its place in a text, so that none may be left out as a repeat.
    by_place: ClassVar[bool] = False
    #: Whether it may be given several shards as one.
    joins_shards: ClassVar[bool] = True
    #: Whether its step uses the links in its children's lists.
    reads_links: ClassVar[bool] = True
    #: Why it cannot be saved, if it cannot.
    unsavable: ClassVar[str | None] = None
    #: The kind of model in its `files`, if saving must rewrite that in a canonical order.
    rewritten_as: ClassVar[str | None] = None

    tree: Json

    def __init_subclass__(cls) -> None:
        if "engine" in vars(cls):
            ENGINES[cls.engine] = cls

    @classmethod
    def json(cls, **keys: Any) -> Json:
        """Return the tree of a new system of this engine."""
        return {"format": FORMAT, "engine": cls.engine, **keys}

    @classmethod
    def tunable(cls) -> bool:
        return "weights" in cls.keys

    @property
    def convention(self) -> Convention:
        return Convention(**self.tree["convention"])

    @property
    def directions(self) -> dict[Pair, "System"]:
        """The system that translates each of its language pairs. Most have one, and are it."""
        return {(self.convention.source_lang, self.convention.target_lang): self}

    @property
    def rules(self) -> TextRules:
        return self.rules_for(Task(()))

    def rules_for(self, task: Task) -> TextRules:
        """Return its rules for text, with what the systems above it protect."""
        protect = joint_protection(task.protect, *self.layers("protect")) or {}
        patterns, bare = tuple(protect.get("patterns", ())), protect.get("bare", False)
        recorded = self.tree["convention"] | self.tree.get("text", {})
        return TextRules(**recorded, patterns=patterns, bare=bare)

    @property
    def search(self) -> Any:
        """Its `settings`. One that was added after it was stored has its legacy value."""
        added = (each for each in fields(self.settings) if "legacy" in each.metadata)
        return self.settings(**{f.name: f.metadata["legacy"] for f in added} | self.tree["search"])

    @property
    def parts(self) -> list[Json]:
        """The systems and scorers that it is made of."""
        return []

    @property
    def children(self) -> list[tuple[Json, int]]:
        """The parts whose lists its step takes, each with the size of those lists."""
        return []

    @property
    def queues(self) -> set[str]:
        """The queues of its own jobs, without those of its parts."""
        return {self.queue}

    @property
    def model_name(self) -> str | None:
        """A short name for the networks that it loads, which search options do not change."""
        return None

    def device_memory(self, files: Files) -> int:
        """Return the least MiB of a GPU in which its step runs."""
        return 0

    def walk(self) -> Iterator["System"]:
        """Yield this system and every system under it."""
        yield self
        for part in self.parts:
            yield from () if "words" in part["tree"] else system_of(part["tree"]).walk()

    def layers(self, key: str) -> list[Json]:
        """Return its value of a key such as "memory", and then those of any that it reranks."""
        return [self.tree[key]] if self.tree.get(key) else []

    def most_lines(self, nbest: int) -> int:
        """Return how many lines to give it at once, at the most."""
        sizes = (system.tree["search"].get("nbest", 1) for system in self.walk())
        return int(MAX_HYPOTHESES // max(nbest, *sizes))

    def without_memory(self) -> Self:
        return type(self)(self.tree | {"memory": None})

    def load(self, runtime: Runtime) -> object:
        """Load the models of its step, which then reads no other file."""
        return None

    def step(self, task: Task, below: Sequence[Translated], runtime: Runtime) -> Translated:
        """Translate the lines, given the lists of each of its `children`."""
        raise NotImplementedError

    def check(self, checks: "TreeChecks") -> None:
        """Check its own `keys` as they are in a saved folder, where each part has a `$folder`."""
        raise NotImplementedError


def joint_protection(*layers: Json | None) -> Json | None:
    """Merge values of `protect`, the outermost first. Patterns add up, and its `bare` decides."""
    given = [layer for layer in layers if layer]
    patterns = [pattern for layer in given for pattern in layer.get("patterns", ())]
    bare = [{"bare": layer["bare"]} for layer in given if "bare" in layer]
    return ({"patterns": sorted(set(patterns))} if patterns else {}) | (
        bare[0] if bare else {}
    ) or None


def form_of(tree: Json) -> Json:
    """Return the `convention` and any `text` of a tree, for a system that is made from it."""
    return {key: tree[key] for key in ("convention", "text") if key in tree}


def engine_named(name: str) -> type[System]:
    if name not in ENGINES:
        raise InputError(f"The engine {name} is of a newer mtfarm. Upgrade mtfarm.")
    return ENGINES[name]


def system_of(tree: Json) -> System:
    check_version("this system", tree["format"], FORMAT)
    return engine_named(tree["engine"])(tree)
