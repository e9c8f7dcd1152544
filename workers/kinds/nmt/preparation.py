"""Preparing a corpus for neural training, by the steps of `core/neural/data.py`.

A small corpus is prepared in one job. For any other, `prepare_nmt` plans a `clean_nmt_shard` for
each shard. `encode_nmt` follows them, and plans the rest: `learn_vocabulary`, an `encode_nmt_shard`
for each shard, and `join_nmt_shards`. It also plans the fingerprints, which so occupy other
workers while one learns the vocabulary.
"""

import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from mtfarm.core.neural.shards import Shard, shards_of
from mtfarm.core.select.dropped_data import lost_as_too_long
from mtfarm.core.text.convention import Convention
from mtfarm.db.store import Blob
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.kinds.data.text_rules import recorded_rules
from mtfarm.workers.kinds.data.tokens import convention_of
from mtfarm.workers.kinds.systems.options import keep_fingerprints
from mtfarm.workers.records import keep_records, read_records
from mtfarm.workers.texts import manifest, read_pairs

#: One job takes the fingerprints of this many chunks of text: 2 million lines at most.
FINGERPRINT_CHUNKS = 200

#: Fine-tuning looks for missing characters in at most this many shards, evenly spaced.
CHARACTER_SHARDS = 50


@dataclass(frozen=True)
class PrepareNmt(Job):
    """Learns the subwords and turns the corpus into ids. Every architecture shares the result."""

    kind = "prepare_nmt"
    title = "preparing"
    plans = ("clean_nmt_shard", "encode_nmt")

    corpus: Input
    vocabulary_size: int | None
    init: Input | None
    units: str

    @property
    def traits(self) -> Traits:
        return self.corpus.traits

    def run(self, context: Context) -> Result | Job:
        from mtfarm.core.neural.data import kept_vocabulary, prepare, takes_marks

        source, *_ = sides = context.inputs[self.corpus]["sides"]
        init = model_folder(context, self.init)
        if len(shards := shards_of(source["lines"])) > 1:
            marks = takes_marks(kept_vocabulary(init, self.vocabulary_size))
            cleaned = tuple(CleanNmtShard(self.corpus, shard, marks) for shard in shards)
            return EncodeNmt(self.corpus, cleaned, self.vocabulary_size, self.init, self.units)
        stats = prepare(
            lambda: read_pairs(context.store, sides, shards[0].lines),
            convention := convention_of(sides),
            folder := context.folder("data"),
            vocabulary_size=self.vocabulary_size,
            init=init,
            host=context,
            units=self.units,
        )
        seen = [keep_fingerprints(context, source)]
        rules = _rules(context, sides, self.init)
        return _prepared(context, folder, convention, rules, seen, self.init, stats)


@dataclass(frozen=True)
class CleanNmtShard(Job):
    """Gives a shard's cleaned `text`, and the counts of the `words` in a sample of it."""

    kind = "clean_nmt_shard"
    title = "preparing"

    corpus: Input
    shard: Shard
    marks: bool

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.data import clean_shard

        sides = context.inputs[self.corpus]["sides"]
        pairs = read_pairs(context.store, sides, self.shard.lines)
        text = context.scratch / "text.jsonl"
        words, counts = clean_shard(
            pairs, self.shard, convention_of(sides), text, context, marks=self.marks
        )
        files = {"text": context.keep(text), "words": keep_records(context, "words.jsonl", [words])}
        return Result(files, counts)


@dataclass(frozen=True)
class EncodeNmt(Job):
    """Plans all that follows the cleaning."""

    kind = "encode_nmt"
    title = "preparing"
    plans = ("learn_vocabulary", "encode_nmt_shard", "fingerprint_shard", "join_nmt_shards")

    corpus: Input
    cleaned: tuple[Input, ...]
    vocabulary_size: int | None
    init: Input | None
    units: str

    def run(self, context: Context) -> Job:
        source, *_ = sides = context.inputs[self.corpus]["sides"]
        convention = convention_of(sides)
        vocabulary = LearnVocabulary(
            self.cleaned, convention, self.vocabulary_size, self.init, self.units
        )
        encoded = tuple(
            EncodeNmtShard(cleaned, shard, vocabulary)
            for cleaned, shard in zip(self.cleaned, shards_of(source["lines"]), strict=True)
        )
        fingerprints = tuple(
            FingerprintShard(self.corpus, first, first + FINGERPRINT_CHUNKS)
            for first in range(0, len(source["chunks"]), FINGERPRINT_CHUNKS)
        )
        rules = _rules(context, sides, self.init)
        return JoinNmtShards(vocabulary, encoded, fingerprints, convention, self.init, rules)


@dataclass(frozen=True)
class LearnVocabulary(Job):
    """With `init` it extends that model's vocabulary, so that no shard fetches the weights."""

    kind = "learn_vocabulary"
    title = "preparing"

    cleaned: tuple[Input, ...]
    convention: Convention
    vocabulary_size: int | None
    init: Input | None
    units: str

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.data import (
            kept_vocabulary,
            learn_vocabulary,
            with_missing_characters,
        )

        vocabulary = kept_vocabulary(model_folder(context, self.init), self.vocabulary_size)
        if vocabulary:
            sample = self.cleaned[:: len(self.cleaned) // CHARACTER_SHARDS + 1]
            texts = (context.store.fetch(context.inputs[shard]["text"]) for shard in sample)
            vocabulary = with_missing_characters(vocabulary, texts, self.convention.target_lang)
        else:
            files = (context.inputs[shard]["words"] for shard in self.cleaned)
            vocabulary = learn_vocabulary(
                _sum(words for file in files for words in read_records(context.store, file)),
                _sum(map(context.inputs.stats, self.cleaned)),
                self.convention,
                self.units,
                self.vocabulary_size,
            )
        vocabulary.save(folder := context.folder("vocabulary"))
        return Result({"files": context.keep_folder(folder)}, {"vocabulary_size": len(vocabulary)})


@dataclass(frozen=True)
class EncodeNmtShard(Job):
    """Gives a shard's arrays of ids. Its stats include those of the cleaning."""

    kind = "encode_nmt_shard"
    title = "preparing"

    cleaned: Input
    shard: Shard
    vocabulary: Input

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.data import encode_shard
        from mtfarm.core.neural.stored_vocabulary import load_pieces

        text = context.store.fetch(context.inputs[self.cleaned]["text"])
        vocabulary = load_pieces(context.files_of(self.vocabulary))
        counts = encode_shard(text, self.shard, vocabulary, out := context.folder("ids"), context)
        stats = _sum([context.inputs.stats(self.cleaned), counts])
        return Result({"files": context.keep_folder(out)}, stats)


@dataclass(frozen=True)
class FingerprintShard(Job):
    """Gives what a system has `seen` in the source's chunks from `start` to `end`."""

    kind = "fingerprint_shard"
    title = "preparing"

    corpus: Input
    start: int
    end: int

    def run(self, context: Context) -> Result:
        source = context.inputs[self.corpus]["sides"][0]
        part = manifest(source["chunks"][self.start : self.end], source)
        return Result({"seen": keep_fingerprints(context, part)}, {})


@dataclass(frozen=True)
class JoinNmtShards(Job):
    kind = "join_nmt_shards"
    title = "preparing"

    vocabulary: Input
    encoded: tuple[Input, ...]
    fingerprints: tuple[Input, ...]
    convention: Convention
    init: Input | None
    rules: Json = field(default_factory=dict, metadata={"legacy": {}})

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.data import join_shards

        inputs, folder = context.inputs, context.folder("data")
        seen = [inputs[job]["seen"] for job in self.fingerprints]
        context.require({"seen": seen})
        parts = [context.files_of(shard) for shard in self.encoded]
        stats = join_shards(parts, _sum(map(inputs.stats, self.encoded)), self.convention, folder)
        vocabulary = context.files_of(self.vocabulary)
        shutil.copytree(vocabulary, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        stats |= inputs.stats(self.vocabulary)
        return _prepared(context, folder, self.convention, self.rules, seen, self.init, stats)


def lost_pairs(stats: Json) -> list[str]:
    """A warning if prepared data lacks many pairs. What 0.1.0 prepared has no count of `lines`."""
    lines = stats.get("lines", stats["pairs"] + stats["too_long"])
    return lost_as_too_long(stats["too_long"], lines, "pairs")


def model_folder(context: Context, system: Input | None) -> Path | None:
    return context.files_of(system) if system else None


def _sum(counts: Iterable[Json]) -> Counter[str]:
    """Add up counts. Unlike `+`, this keeps those that are 0."""
    total = Counter[str]()
    for part in counts:
        total.update(part)
    return total


def _rules(context: Context, sides: list[Json], init: Input | None) -> Json:
    return recorded_rules(context.store, sides, context.inputs[init] if init else None)


def _prepared(
    context: Context,
    folder: Path,
    convention: Convention,
    rules: Json,
    seen: list[Blob],
    init: Input | None,
    stats: Json,
) -> Result:
    seen = seen + (context.inputs[init]["seen"] if init else [])
    files = context.keep_folder(folder)
    return Result({"files": files, "convention": asdict(convention), "seen": seen} | rules, stats)
