"""A rescored system's steps for one shard: each scorer on its own queue, then the reranking."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from mtfarm.core.systems.rescored import RescoredSystem
from mtfarm.core.systems.scorer import LM, Scorer
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import gathered, queue_report
from mtfarm.workers.job import Input, Job, Json, Ref, Result
from mtfarm.workers.kinds.translate.shards import Shard, read_shard, shard_result
from mtfarm.workers.records import keep_array, read_array

if TYPE_CHECKING:
    from mtfarm.core.rescore.scorers import Columns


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
        job, model = Ref(scorer["job"]), Scorer.of(scorer).model
        memory, name = model.device_memory(store), model.model_name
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
        scorer = Scorer(context.inputs[self.scorer], self.role, self.mixtures)
        started = time.monotonic()
        lists = read_shard(context, self.lists, links=False).lists
        lines = [] if self.role == LM else self.shard.read(context.store, scorer.source_lang)
        scores, report = scorer.score(lines, lists, context.runtime)
        stats = gathered([report or queue_report(self.queue)])
        file = keep_array(context, "scores", scores)
        return Result({"scores": file}, {"seconds": time.monotonic() - started} | stats)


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
        system, started = RescoredSystem(context.inputs[self.system]), time.monotonic()
        scores = [read_scores(context, job) for job in self.scores]
        best = system.rerank(read_shard(context, self.lists, links=True), scores, self.nbest)
        return shard_result(context, best, started, [self.lists, *self.scores])


def read_scores(context: Context, job: Input) -> "Columns":
    return read_array(context.store, context.inputs[job]["scores"])
