"""Phrase-based systems. A table is prepared, counted shard by shard, and joined."""

from dataclasses import asdict, dataclass, replace
from importlib import import_module
from typing import ClassVar

from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.phrase.settings import SearchSettings, default_weights
from mtfarm.core.phrase.table_settings import SHARD_TOKENS, TableSettings
from mtfarm.core.systems import System
from mtfarm.core.systems.phrase import PhraseSystem
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits, encode_fields
from mtfarm.workers.kinds.align.words import Align, load_links
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.data.text_rules import recorded_rules
from mtfarm.workers.kinds.data.tokens import EncodeCorpus, convention_of, load_sides
from mtfarm.workers.kinds.lm.ngrams import TrainLm
from mtfarm.workers.kinds.systems.options import Fingerprint


@dataclass(frozen=True)
class PrepareTable(Job):
    kind = "prepare_table"
    title = "preparing"
    shard_tokens: ClassVar[int] = SHARD_TOKENS

    alignment: Input
    settings: TableSettings

    def run(self, context: Context) -> Result:
        from mtfarm.core.phrase.training import prepare
        from mtfarm.core.text.tokenizer import MARK_TOKENS

        alignment = context.inputs[self.alignment]
        convention = convention_of(alignment["texts"])
        shards = prepare(
            *load_sides(context.store, alignment),
            load_links(context.store, alignment),
            folder := context.folder("corpus"),
            self.settings,
            marks=() if convention.tokenized else MARK_TOKENS,
            host=context,
            shard_tokens=self.shard_tokens,
        )
        form = {"convention": asdict(convention), "boundaries": alignment["boundaries"]}
        normalizing = alignment.get("normalizing", 0)
        form |= recorded_rules(context.store, alignment["texts"], normalizing=normalizing)
        value = {"files": context.keep_folder(folder), "shards": shards, "form": form}
        return Result(value, {"warnings": context.inputs.stats(self.alignment)["warnings"]})


@dataclass(frozen=True)
class TrainTable(Job):
    kind = "train_table"
    title = "extracting phrases"
    plans = ("count_phrases", "join_table")

    prepared: Input

    def run(self, context: Context) -> Job:
        shards = range(context.inputs[self.prepared]["shards"])
        return JoinTable(self.prepared, tuple(CountPhrases(self.prepared, n) for n in shards))


@dataclass(frozen=True)
class CountPhrases(Job):
    kind = "count_phrases"
    title = "extracting phrases"
    #: The module of the step. A grammar's job names its own.
    training: ClassVar[str] = "mtfarm.core.phrase.training"

    prepared: Input
    number: int

    def run(self, context: Context) -> Result:
        count_shard, out = import_module(self.training).count_shard, context.folder("counts")
        count_shard(context.files_of(self.prepared), self.number, out, context)
        return Result({"files": context.keep_folder(out)}, {})


@dataclass(frozen=True)
class JoinTable(Job):
    kind = "join_table"
    title = "extracting phrases"
    training = CountPhrases.training

    prepared: Input
    counts: tuple[Input, ...]

    def run(self, context: Context) -> Result:
        join_shards = import_module(self.training).join_shards
        shards, out = [context.files_of(job) for job in self.counts], context.folder("table")
        stats = join_shards(context.files_of(self.prepared), shards, out, context)
        stats["warnings"] += context.inputs.stats(self.prepared)["warnings"]
        form = context.inputs[self.prepared]["form"]
        return Result(form | {"files": context.keep_folder(out)}, stats)


@dataclass(frozen=True)
class TrainPhrase(InstantJob):
    """Puts a table and language models together, with the weights that tuning starts from."""

    kind = "train_phrase"
    title = "extracting phrases"
    product = "system"
    makes: ClassVar[type[System]] = PhraseSystem

    corpus: Input
    table: Input
    lms: tuple[Input, ...]
    seen: Input
    weights: Json
    search: SearchSettings

    @property
    def traits(self) -> Traits:
        lms = tuple(lm.id for lm in self.lms)
        return replace(self.corpus.traits, references=0, engine=self.makes.engine, lms=lms)

    def derive(self, inputs: Inputs) -> Result:
        parts = inputs[self.table] | inputs[self.seen]
        return _system(self, inputs, parts, inputs.stats(self.table))


@dataclass(frozen=True)
class ImportMoses(InstantJob):
    """`table` is what a client has converted and stored. The id depends on its content."""

    kind = "import_moses"
    title = "importing"
    product = "system"
    makes: ClassVar[type[System]] = PhraseSystem

    table: Json
    lms: tuple[Input, ...]
    weights: Json
    search: SearchSettings
    stats: Json

    @property
    def traits(self) -> Traits:
        langs = tuple(self.table["convention"][key] for key in ("source_lang", "target_lang"))
        return Traits(
            langs, tokenized=True, engine=self.makes.engine, lms=tuple(lm.id for lm in self.lms)
        )

    def derive(self, inputs: Inputs) -> Result:
        return _system(self, inputs, self.table | {"seen": []}, self.stats)


def default_parts(
    corpus: Input, alignment: Input | None, lms: tuple[Input, ...] | None
) -> tuple[Input, tuple[Input, ...]]:
    """Return the alignment and LMs, with defaults: the corpus aligned, and one LM of its target."""
    lms = (TrainLm(LmSettings(), text=Side(corpus, 1)),) if lms is None else lms
    return alignment or Align(EncodeCorpus(corpus), AlignSettings()), lms


def phrase_system(
    corpus: Input,
    settings: TableSettings = TableSettings(),  # noqa: B008
    alignment: Input | None = None,
    lms: tuple[Input, ...] | None = None,
) -> TrainPhrase:
    alignment, lms = default_parts(corpus, alignment, lms)
    table = TrainTable(PrepareTable(alignment, settings))
    weights = default_weights(lms=len(lms), reordering=settings.reordering)
    return TrainPhrase(corpus, table, lms, Fingerprint(Side(corpus, 0)), weights, SearchSettings())


def _system(job: TrainPhrase | ImportMoses, inputs: Inputs, parts: Json, stats: Json) -> Result:
    system = job.makes.json(search=encode_fields(job.search))
    system |= parts | {"weights": job.weights, "lms": [inputs[lm] for lm in job.lms]}
    warnings = stats["warnings"] + [text for lm in job.lms for text in inputs.stats(lm)["warnings"]]
    return Result(system, stats | {"weights": job.weights, "warnings": warnings})
