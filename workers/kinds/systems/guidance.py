"""Giving a system a glossary and a memory, and answering a shard from that memory."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from mtfarm.core.errors import InputError
from mtfarm.core.io.plurals import counted
from mtfarm.core.systems import system_of
from mtfarm.core.systems.base import Task, Translated
from mtfarm.core.systems.faults import failed_checks
from mtfarm.core.systems.guidance import read_terms, stacked
from mtfarm.core.systems.recall import Recall
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.kinds.translate.shards import Shard, read_shard, shard_result
from mtfarm.workers.texts import manifest, read_text, write_chunks

#: A glossary is held in memory by every job that uses it.
MAX_TERMS = 200_000

#: Each layer of a memory's index is searched. With more than these, all but the first become one.
MAX_LAYERS = 6


@dataclass(frozen=True)
class Guide(InstantJob):
    kind = "guide"
    title = "preparing"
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
            stats["glossary"] = _checked_size(inputs.stats(self.glossary)["lines"])
        if self.memory:
            system["memory"] = inputs[self.memory]
            stats["memory"] = inputs.stats(self.memory)["sources"]
            stats["warnings"] = inputs.stats(self.memory).get("warnings", [])
        return Result(system, stats)


@dataclass(frozen=True)
class MergeGuidance(Job):
    """Adds the glossaries and memories of `earlier` systems to a system's own. The later wins."""

    kind = "merge_guidance"
    title = "preparing"
    product = "system"

    system: Input
    earlier: tuple[Input, ...]

    @property
    def traits(self) -> Traits:
        return self.system.traits

    def run(self, context: Context) -> Result:
        from mtfarm.core.translate.memory import merge_memories

        store, trees = context.store, [context.inputs[job] for job in (*self.earlier, self.system)]
        system, stats = dict(trees[-1]), dict(context.inputs.stats(self.system))
        if glossary := stacked(*(tree.get("glossary") for tree in reversed(trees))):
            terms = list(read_terms(glossary, store))
            stats["glossary"] = _checked_size(len(terms))
            sides = [
                manifest(write_chunks(store, (term[side] for term in terms)), like)
                for side, like in enumerate(glossary["sides"][:2])
            ]
            system["glossary"] = {"sides": sides}
        if memories := [tree["memory"] for tree in trees if tree.get("memory")]:
            system["memory"] = memories[-1]
            if any(memory != memories[-1] for memory in memories):
                folders = [store.fetch_folder(memory["files"]) for memory in memories]
                stats["memory"] = merge_memories(folders, folder := context.folder("memory"))
                system["memory"] = {"files": context.keep_folder(folder)}
                if indexes := [own for memory in memories for own in memory.get("indexes", ())]:
                    lang = system["convention"]["source_lang"]
                    system["memory"]["indexes"] = _few_layers(context, indexes, lang)
        if thresholds := [tree["fuzzy"] for tree in trees if "fuzzy" in tree]:
            system["fuzzy"] = thresholds[-1]
        return Result(system, stats)


def _few_layers(context: Context, indexes: list[Json], lang: str) -> list[Json]:
    from mtfarm.core.translate.match_index import MatchIndex

    layers = [index for n, index in enumerate(indexes) if index not in indexes[n + 1 :]]
    if len(layers) <= MAX_LAYERS:
        return layers
    folders = (context.store.fetch_folder(index["files"]) for index in layers[1:])
    sources = (source for folder in folders for source in MatchIndex(folder).sources())
    return [layers[0], _keep_index(context, sources, lang)]


def _keep_index(context: Context, sources: Iterable[str], lang: str) -> Json:
    from mtfarm.core.translate.match_index import write_index

    write_index(sources, lang, folder := context.folder("index"))
    return {"files": context.keep_folder(folder)}


def _checked_size(terms: int) -> int:
    if terms > MAX_TERMS:
        raise InputError(f"The glossary has {terms:,} terms, and the limit is {MAX_TERMS:,}.")
    return terms


@dataclass(frozen=True)
class IndexMemory(Job):
    """With `near`, it also writes the index of near matches."""

    kind = "index_memory"
    title = "preparing"

    corpus: Input
    near: bool = field(default=False, metadata={"legacy": False})

    def run(self, context: Context) -> Result:
        from mtfarm.core.documents.pairs.units import CONTEXT
        from mtfarm.core.translate.memory import write_memory

        def pairs() -> Iterator[tuple[str, str]]:
            source, target, *_ = context.inputs[self.corpus]["sides"]
            return zip(*(read_text(context.store, side) for side in (source, target)), strict=True)

        def example(numbers: list[int]) -> list[str]:
            sides = next(islice(pairs(), numbers[0], None))
            return [repr(" ".join(side.rpartition(CONTEXT)[2].split())[:80]) for side in sides]

        count, unused = write_memory(pairs(), folder := context.folder("memory"))
        warnings = []
        if rejected := unused.rejected():
            warnings.append(
                f"The memory leaves out {counted(len(rejected), 'translation')} with other "
                f"placeholders than the source's, such as {' → '.join(example(rejected))}."
            )
        if conflicting := unused.conflicting():
            warnings.append(
                f"The memory has several translations for {counted(len(conflicting), 'source')}, "
                f"such as {example(conflicting)[0]}. The last one is used."
            )
        memory: Json = {"files": context.keep_folder(folder)}
        if self.near:
            text = context.inputs[self.corpus]["sides"][0]
            sources = (key.rpartition(CONTEXT)[2] for key in read_text(context.store, text))
            memory["indexes"] = [_keep_index(context, sources, text["lang"])]
        return Result(memory, {"sources": count, "warnings": warnings})


@dataclass(frozen=True)
class RememberShard(Job):
    """`rest` has the lists of the `Recall.sources`.

    The last three fields are the settings of the systems above, where near matches depend on them.
    """

    kind = "remember_shard"
    title = "translating"
    finishes_text = True

    system: Input
    shard: Shard
    rest: Input | None
    glossary: Json | None = field(default=None, metadata={"legacy": None})
    protect: Json | None = field(default=None, metadata={"legacy": None})
    fuzzy: Json | None = field(default=None, metadata={"legacy": None})

    def run(self, context: Context) -> Result:
        system, started = system_of(context.inputs[self.system]), time.monotonic()
        lines = self.shard.read(context.store, system.convention.source_lang)
        task = Task(lines, 1, self.glossary, self.protect, self.fuzzy)
        recall = Recall(system, task, context.runtime)
        drafts, steps, more = self._drafts(context, recall)
        whole = recall.answer(drafts)
        failed = failed_checks(system, task, whole, context.runtime)
        result = shard_result(context, whole, started, steps, failed)
        return Result(result.value | more | {"remembered": sorted(recall.exact)}, result.stats)

    def _drafts(self, context: Context, recall: Recall) -> tuple[Translated, list[Input], Json]:
        """Return the engine's lists, the jobs whose time counts here, and more for the result."""
        if not self.rest:
            return Translated([]), [], {}
        rest = read_shard(context, self.rest, links=True)
        if (failed := context.inputs[self.rest].get("failed_check")) is not None:
            rest = replace(rest, passed=set(range(len(rest.lists))).difference(failed))
        return rest, [self.rest], {}
