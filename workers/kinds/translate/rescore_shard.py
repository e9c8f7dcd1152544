"""A rescored system's steps for one shard: each scorer on its own queue, then the reranking."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from mtfarm.core.systems.language_models import load_joint, load_lm
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Carries
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import gathered, queue_report
from mtfarm.workers.engines import device_memory, load_translator, loaded_name
from mtfarm.workers.job import Input, Job, Json, Ref, Result
from mtfarm.workers.kinds.translate.shards import Shard, read_lists, shard_result
from mtfarm.workers.records import keep_array, read_array

if TYPE_CHECKING:
    from mtfarm.core.rescore.scorers import Columns

#: What a scorer gives: log p(hypothesis), log p(hypothesis | source) or log p(source | hypothesis).
LM, DIRECT, CHANNEL = "lm", "direct", "channel"


@dataclass(frozen=True)
class ScoreShard(Job):
    """Named by the scorer and the lists alone, so any rescoring with both reuses it."""

    kind = "score_shard"
    title = "rescoring"

    scorer: Input
    role: str
    runs_on: str
    mixtures: tuple[tuple[float, ...], ...]
    lists: Input
    shard: Shard
    memory: int = field(default=0, metadata={"keyed": False})
    model_name: str | None = field(default=None, metadata={"keyed": False})

    @classmethod
    def of(cls, scorer: Json, lists: Input, shard: Shard, store: Store) -> Self:
        mixtures = tuple(map(tuple, scorer["mixtures"]))
        job, tree = Ref(scorer["job"]), scorer["tree"]
        memory, name = device_memory(tree, store), loaded_name(tree)
        return cls(job, scorer["role"], scorer["queue"], mixtures, lists, shard, memory, name)

    @property
    def queue(self) -> str:
        return self.runs_on

    @property
    def devices(self) -> tuple[int, int]:
        return 1, self.memory * (self.queue == "gpu")

    @property
    def loads(self) -> str | None:
        return self.model_name

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.rescore.scorers import list_pairs, lm_scores, translation_scores
        from mtfarm.core.text.tokenizer import Tokenizer

        store, scorer = context.store, context.inputs[self.scorer]
        files, started = [context.inputs[self.lists]["hypotheses"]], time.monotonic()
        lists = [[h.text for h in found] for found in read_lists(store, files, links=False)]
        report = queue_report(self.queue)
        if self.role == LM:
            model, words = load_lm(scorer, store), Tokenizer(**scorer["words"])
            scores = lm_scores(model, words, lists, context, self.mixtures)
        else:
            form, reverse = Convention(**scorer["convention"]), self.role == CHANNEL
            source = self.shard.read(store, form.target_lang if reverse else form.source_lang)
            if scorer["engine"] == "joint":
                joint = load_joint(scorer, store)
                sides = list_pairs(source, lists, reverse=reverse)
                scores = joint.score(*sides, form, context).astype(np.float32)[:, None]
            else:
                engine = load_translator(scorer, store, context)
                marks = engine.carries is not Carries.NOTHING
                scores = translation_scores(
                    engine.score, form, source, lists, reverse=reverse, marks=marks
                )
                report = engine.report()
        file = keep_array(context, "scores", scores)
        return Result(
            {"scores": file}, {"seconds": time.monotonic() - started} | gathered([report])
        )


@dataclass(frozen=True)
class RerankShard(Job):
    """Its `seconds` include those of the steps before it."""

    kind = "rerank_shard"
    title = "rescoring"

    system: Input
    lists: Input
    scores: tuple[Input, ...]
    nbest: int

    def run(self, context: Context) -> Result:
        from mtfarm.core.rescore.reranking import extended, rerank

        inputs, started = context.inputs, time.monotonic()
        system, shard = inputs[self.system], inputs[self.lists]
        columns = {
            scorer["feature"]: read_scores(context, job)[:, scorer["column"]]
            for scorer, job in zip(system["scorers"], self.scores, strict=True)
        }
        found = read_lists(context.store, [shard["hypotheses"]], links=True)
        lists = extended(found, columns, own="weights" not in system["base"]["tree"])
        best = [rerank(hypotheses, system["weights"], self.nbest) for hypotheses in lists]
        steps = [inputs.stats(job) for job in (self.lists, *self.scores)]
        seconds = sum(step["seconds"] for step in steps) + time.monotonic() - started
        failures = shard["failures"], inputs.stats(self.lists)["failures"]
        return shard_result(context, best, seconds, *failures, steps)


def read_scores(context: Context, job: Input) -> "Columns":
    return read_array(context.store, context.inputs[job]["scores"])
