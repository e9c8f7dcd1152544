"""Translation: a planning job expands a system's tree for each shard, and a join lists the results.

A translation is a text with two more lists of files: each shard's `hypotheses` and `failures`.
"""

from dataclasses import dataclass
from typing import ClassVar

from mtfarm.core.io.host import Host
from mtfarm.core.systems import system_of
from mtfarm.core.systems.base import Task, joint_protection
from mtfarm.core.systems.guidance import stacked
from mtfarm.core.systems.outputs import OutputsSystem
from mtfarm.core.systems.recall import Recall
from mtfarm.core.systems.rescored import RescoredSystem
from mtfarm.core.systems.tool import ToolSystem
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import gathered
from mtfarm.workers.job import Input, Job, Json, Ref, Result, Traits
from mtfarm.workers.kinds.systems.guidance import RememberShard
from mtfarm.workers.kinds.systems.outputs import RecallShard
from mtfarm.workers.kinds.systems.tools import Call, ToolShard
from mtfarm.workers.kinds.translate.rescore_shard import RerankShard, ScoreShard
from mtfarm.workers.kinds.translate.shard_sizes import sized_for
from mtfarm.workers.kinds.translate.shards import CombineShard, Shard, TranslateShard, shards_of
from mtfarm.workers.model_cache import WarmRuntime
from mtfarm.workers.texts import manifest, write_chunk

#: What `plan_shard` may return, or put under that.
SHARD_KINDS = (
    *("translate_shard", "recall_shard", "tool_shard"),
    *("score_shard", "rerank_shard", "combine_shard", "remember_shard"),
)


@dataclass(frozen=True)
class Translate(Job):
    kind = "translate"
    title = "translating"
    product = "translation"
    plans: ClassVar[tuple[str, ...]] = (*SHARD_KINDS, "join_shards")
    surveys = True

    system: Input
    source: Input
    nbest: int

    @property
    def traits(self) -> Traits:
        system = self.system.traits
        return Traits(system.langs[1:], system.tokenized, system.lowercase)

    def run(self, context: Context) -> Job:
        tree, text = context.inputs[self.system], context.inputs[self.source]
        shards = sized_for(shards_of(text), tree, self.nbest, context.farm["capacity"])
        jobs = (plan_shard(self.system, tree, shard, self.nbest, context.store) for shard in shards)
        return JoinShards(self.system, tuple(jobs))


def plan_shard(
    system: Input,
    tree: Json,
    shard: Shard,
    nbest: int,
    store: Store,
    outer: Json | None = None,
    protect: Json | None = None,
    fuzzy: Json | None = None,
) -> Job:
    """The job that gives a shard's lists. Each step is named by its own part of the tree.

    `outer` is the glossary of the systems above this one, which wins over its own. `protect` is
    what they protect, and `fuzzy` their threshold for near matches.
    """
    own, glossary = system_of(tree), stacked(outer, tree.get("glossary"))
    lines = shard.read(store, own.convention.source_lang) if tree.get("memory") else []
    above = outer, protect, fuzzy
    recall = Recall(own, Task(lines, nbest, *above), WarmRuntime(store, Host()))
    if recall.exact or recall.near:
        rest, engine = shard.without(recall.exact), own.without_memory().tree
        if recall.near:
            rest = Shard(write_chunk(store, recall.sources), 0, len(recall.sources), False)
        lists = plan_shard(system, engine, rest, nbest, store, *above) if rest.lines else None
        return RememberShard(system, shard, lists, *(above if "indexes" in tree["memory"] else ()))
    protect, fuzzy = joint_protection(protect, tree.get("protect")), fuzzy or tree.get("fuzzy")
    below = tuple(
        plan_shard(Ref(part["job"]), part["tree"], shard, size, store, glossary, protect, fuzzy)
        for part, size in own.children
    )
    match own:
        case OutputsSystem():
            return RecallShard(system, shard, nbest)
        case ToolSystem():
            call = Call(**tree["call"])
            if store.in_home:  # No worker with the earlier code of an edited tool will ever join.
                call.check()
            return ToolShard(call, shard, own.convention.source_lang, tree["convention"], protect)
        case RescoredSystem():
            scores = (ScoreShard.of(scorer, below[0], shard, store) for scorer in tree["scorers"])
            return RerankShard(system, below[0], tuple(scores), nbest)
    if below:
        return CombineShard(system, below, shard, nbest, glossary, protect)
    memory = own.device_memory(store)
    return TranslateShard(
        system, own.engine, shard, nbest, glossary, protect, memory, own.model_name
    )


@dataclass(frozen=True)
class JoinShards(Job):
    kind = "join_shards"
    title = "collecting"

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
        more = {"hypotheses": hypotheses, "failures": failures}
        stats = totals | {"shards": len(self.shards)}
        stats |= gathered(map(context.inputs.stats, self.shards))
        cut = sum(len(context.inputs[job].get("cut", ())) for job in self.shards)
        return translated(context.inputs[self.system], chunks, more, stats, cut)


def translated(system: Json, chunks: list[Json], more: Json, stats: Json, cut: int) -> Result:
    """`cut` counts the lines whose translation a length limit has cut."""
    text = manifest(chunks, system["convention"] | {"lang": system["convention"]["target_lang"]})
    copied = f"{stats['failures']:,} of {stats['lines']:,} lines were copied untranslated."
    warnings = [f"{copied} `.failures` says why."] if stats["failures"] else []
    if cut:
        stats = stats | {"cut": cut}
        warnings.append(
            f"{cut:,} of {stats['lines']:,} translations were cut off at the model's length limit. "
            "`.review`, or --review, lists them."
        )
    warnings += stats["fallbacks"]
    return Result(text | more, stats | {"words": text["words"], "warnings": warnings})
