"""A neural model's score for each pair of a phrase table (Cho et al. 2014, section 3.1).

    phrase_pairs → a neural system → score_phrases → a score_entries for each shard → add_score

As in the paper, the model learns from distinct pairs, whatever their frequency, so that its
capacity goes to what the table's counts do not show.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mtfarm.core.errors import InputError
from mtfarm.core.neural.settings import TrainSettings
from mtfarm.core.phrase.settings import table_features
from mtfarm.core.systems import system_of
from mtfarm.core.systems.neural import NeuralSystem
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import fallbacks_of
from mtfarm.workers.job import Input, Job, Result, Traits
from mtfarm.workers.kinds.data.corpora import corpus_result
from mtfarm.workers.kinds.nmt.training import neural_system
from mtfarm.workers.kinds.translate.rescore_shard import read_scores
from mtfarm.workers.records import keep_array
from mtfarm.workers.texts import manifest, write_chunks

if TYPE_CHECKING:
    from mtfarm.core.phrase.table import PhraseTable

#: The most pairs that are drawn, and the most source phrases whose pairs are held out.
TRAINING_PAIRS, DEV_SOURCES = 2_000_000, 300
SHARD_ENTRIES = 250_000


@dataclass(frozen=True)
class PhrasePairs(Job):
    """A uniform sample of a system's table, as a corpus of its tokens."""

    kind = "phrase_pairs"
    title = "preparing"

    system: Input
    held_out: bool

    @property
    def traits(self) -> Traits:
        return Traits(self.system.traits.langs, tokenized=True, references=1)

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.phrase.extra_scores import spelled_pairs

        size = len(table := _table(context, self.system))
        drawn = np.random.default_rng(0).choice(size, min(size, TRAINING_PAIRS), replace=False)
        sources = table.arrays.entry_starts.searchsorted(drawn, "right")
        held = np.isin(sources, sources[: min(DEV_SOURCES, size // 50 + 1)])
        if held.all():
            raise InputError("The phrase table has too few pairs to learn from.")
        sides = zip(*spelled_pairs(table, np.sort(drawn[held == self.held_out])), strict=True)
        form = {"tokenized": True, "lowercase": False}
        return corpus_result(
            [
                manifest(write_chunks(context.store, lines), form | {"lang": lang})
                for lines, lang in zip(sides, self.traits.langs, strict=True)
            ]
        )


@dataclass(frozen=True)
class ScorePhrases(Job):
    kind = "score_phrases"
    title = "scoring phrases"
    product = "system"
    plans = ("score_entries", "add_score")
    traits_of = "system"

    system: Input
    model: Input

    def run(self, context: Context) -> Job:
        starts = range(0, len(_table(context, self.system)), SHARD_ENTRIES)
        model = system_of(context.inputs[self.model])
        memory, name = model.device_memory(context.store), model.model_name
        shards = tuple(
            ScoreEntries(self.system, self.model, start, memory, name) for start in starts
        )
        return AddScore(self.system, self.model, shards)


@dataclass(frozen=True)
class ScoreEntries(Job):
    kind = "score_entries"
    title = "scoring phrases"
    queue = "gpu"

    system: Input
    model: Input
    start: int
    memory: int = field(default=0, metadata={"keyed": False})
    model_name: str | None = field(default=None, metadata={"keyed": False})

    @property
    def devices(self) -> tuple[int, int]:
        return 1, self.memory

    @property
    def loads(self) -> str | None:
        return self.model_name

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.phrase.extra_scores import spelled_pairs

        table = _table(context, self.system)
        entries = np.arange(self.start, min(self.start + SHARD_ENTRIES, len(table)))
        engine = NeuralSystem(context.inputs[self.model]).load(context.runtime)
        scores = engine.score(*zip(*spelled_pairs(table, entries), strict=True))
        file = keep_array(context, "scores", np.array(scores, np.float32))
        return Result({"scores": file}, engine.report())


@dataclass(frozen=True)
class AddScore(Job):
    """Adds the scores as a feature of weight 0, so translations change only after tuning."""

    kind = "add_score"
    title = "scoring phrases"

    system: Input
    model: Input
    shards: tuple[Input, ...]

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.phrase.extra_scores import add_score

        table, system = _table(context, self.system), context.inputs[self.system]
        feature = table_features(len(table.score_names) + 1)[-1]
        scores = np.concatenate([read_scores(context, shard) for shard in self.shards])
        add_score(table, feature, scores, folder := context.folder("table"))
        weights = {"weights": system["weights"] | {feature: 0.0}}
        stats = {"feature": feature, "model": context.inputs.stats(self.model), "warnings": []}
        stats |= fallbacks_of(map(context.inputs.stats, self.shards))
        return Result(system | weights | {"files": context.keep_folder(folder)}, stats | weights)


def with_phrase_scores(system: Input, settings: TrainSettings) -> ScorePhrases:
    train = PhrasePairs(system, held_out=False)
    return ScorePhrases(system, neural_system(train, replace(train, held_out=True), settings))


def _table(context: Context, system: Input) -> "PhraseTable":
    from mtfarm.core.phrase.table import PhraseTable

    return PhraseTable.load(context.files_of(system))
