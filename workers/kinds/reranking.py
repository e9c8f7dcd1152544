"""A rescored system's steps for one shard: each scorer on its own queue, then the reranking."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from mtfarm.core.engine import Carries
from mtfarm.core.text.convention import Convention
from mtfarm.workers.context import Context
from mtfarm.workers.engines import device_memory, load_translator
from mtfarm.workers.job import Input, Job, Json, Ref, Result
from mtfarm.workers.kinds.shards import Shard, read_lists, shard_result
from mtfarm.workers.language_models import load_joint, load_lm
from mtfarm.workers.records import keep_array, read_array

if TYPE_CHECKING:
    from mtfarm.core.rescore.scoring import Columns

#: What a scorer gives: log p(hypothesis), log p(hypothesis | source) or log p(source | hypothesis).
LM, DIRECT, CHANNEL = "lm", "direct", "channel"


@dataclass(frozen=True)
class ScoreShard(Job):
    """Named by the scorer and the lists alone, so any rescoring with both reuses it."""

    kind = "score_shard"

    scorer: Input
    role: str
    runs_on: str
    mixtures: tuple[tuple[float, ...], ...]
    lists: Input
    shard: Shard
    memory: int = field(default=0, metadata={"keyed": False})

    @classmethod
    def of(cls, scorer: Json, lists: Input, shard: Shard) -> Self:
        mixtures = tuple(map(tuple, scorer["mixtures"]))
        job, memory = Ref(scorer["job"]), device_memory(scorer["tree"])
        return cls(job, scorer["role"], scorer["queue"], mixtures, lists, shard, memory)

    @property
    def queue(self) -> str:
        return self.runs_on

    @property
    def devices(self) -> tuple[int, int]:
        return 1, self.memory * (self.queue == "gpu")

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.rescore.scoring import list_pairs, lm_scores, translation_scores
        from mtfarm.core.text.words import Words

        store, scorer = context.store, context.inputs[self.scorer]
        files, started = [context.inputs[self.lists]["hypotheses"]], time.monotonic()
        lists = [[h.text for h in found] for found in read_lists(store, files, links=False)]
        if self.role == LM:
            model, words = load_lm(scorer, store), Words(**scorer["words"])
            scores = lm_scores(model, words, lists, context, self.mixtures)
        else:
            form, reverse = Convention(**scorer["convention"]), self.role == CHANNEL
            source = self.shard.read(store, form.target_lang if reverse else form.source_lang)
            if scorer["engine"] == "joint":
                joint = load_joint(store.fetch_folder(scorer["files"]))
                sides = list_pairs(source, lists, reverse=reverse)
                scores = joint.score(*sides, form, context).astype(np.float32)[:, None]
            else:
                engine = load_translator(scorer, store, context)
                marks = engine.carries is not Carries.NOTHING
                scores = translation_scores(
                    engine.score, form, source, lists, reverse=reverse, marks=marks
                )
        file = keep_array(context, "scores", scores)
        return Result({"scores": file}, {"seconds": time.monotonic() - started})


@dataclass(frozen=True)
class RerankShard(Job):
    """Its `seconds` include those of the steps before it."""

    kind = "rerank_shard"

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
        seconds = sum(inputs.stats(job)["seconds"] for job in (self.lists, *self.scores))
        failures = shard["failures"], inputs.stats(self.lists)["failures"]
        return shard_result(context, best, seconds + time.monotonic() - started, *failures)


def read_scores(context: Context, job: Input) -> "Columns":
    return read_array(context.store, context.inputs[job]["scores"])
