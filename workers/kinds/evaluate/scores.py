"""Scoring systems' translations of one corpus against its references."""

from dataclasses import asdict, dataclass
from itertools import islice
from typing import cast

from mtfarm.core.io.plurals import counted
from mtfarm.core.metrics.registry import queue_for
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.systems import system_of
from mtfarm.core.systems.guidance import remembered
from mtfarm.core.systems.network import NetworkSystem
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import fallbacks_of
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.systems.options import count_trained_on
from mtfarm.workers.kinds.translate.plan import Translate
from mtfarm.workers.records import keep_records
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class Evaluate(Job):
    kind = "evaluate"
    title = "scoring"
    product = "evaluation"

    systems: tuple[Input, ...]
    translations: tuple[Input, ...]
    corpus: Input
    settings: ScoreSettings

    @property
    def queue(self) -> str:
        return queue_for(self.settings.metrics)

    def run(self, context: Context) -> Result:
        from mtfarm.core.metrics.evaluation import compare
        from mtfarm.core.metrics.mismatch import mismatches

        store, inputs = context.store, context.inputs
        sides = inputs[self.corpus]["sides"]
        source, *references = (list(read_text(store, side)) for side in sides)
        outputs = [list(read_text(store, inputs[job])) for job in self.translations]
        lang, tokenized = sides[1]["lang"], sides[1]["tokenized"]
        table = compare(source, outputs, references, self.settings, lang, tokenized)
        rows = []
        for system, translation, output, scores in zip(
            self.systems, self.translations, outputs, table, strict=True
        ):
            warnings = mismatches(output, references[0], self.settings.lowercase)
            if overlap := count_trained_on(store, inputs[system]["seen"], source):
                warnings.append(f"It was trained on {overlap:,} of the {len(source):,} sentences.")
            under = system_of(inputs[system]).walk()
            if known := len({n for own in under for n in remembered(own, source, context.runtime)}):
                warnings.append(f"Its memory holds {known:,} of the {len(source):,} sentences.")
            if failures := inputs.stats(translation)["failures"]:
                warnings.append(f"It copied {failures:,} lines untranslated.")
            if cut := inputs.stats(translation).get("cut"):
                warnings.append(f"It cut off {counted(cut, 'translation')} at its length limit.")
            measured = {metric: asdict(score) for metric, score in scores.items()}
            rows.append({"scores": measured, "overlap": overlap, "warnings": warnings})
        stats = {"lines": len(source), "references": len(references)}
        return Result({"systems": rows}, stats | fallbacks_of(map(inputs.stats, self.translations)))


def evaluation(systems: tuple[Input, ...], corpus: Input, settings: ScoreSettings) -> Evaluate:
    translations = tuple(Translate(system, Side(corpus, 0), 1) for system in systems)
    return Evaluate(systems, translations, corpus, settings)


@dataclass(frozen=True)
class ScoreSentences(Job):
    """Scores the first `lines` for a report.

    The result's `chrf` has a record for each translation, with each line's score. Its `lengths`
    has BLEU by the source's length.
    """

    kind = "score_sentences"
    title = "scoring"
    version = 2

    corpus: Input
    translations: tuple[Input, ...]
    lowercase: bool
    lines: int

    def run(self, context: Context) -> Result:
        from mtfarm.core.metrics.bleu import Bleu
        from mtfarm.core.metrics.bleu_by_length import by_length
        from mtfarm.core.metrics.chrf import Chrf

        def read(text: Json) -> list[str]:
            return list(islice(read_text(context.store, text), self.lines))

        source, *references = map(read, sides := context.inputs[self.corpus]["sides"])
        outputs = [read(context.inputs[job]) for job in self.translations]
        lists = list(zip(*outputs, strict=True))
        scores = Chrf(lowercase=self.lowercase).sentence_scores(lists, references)
        rows = scores.reshape(len(lists), -1).T.round(1).tolist()
        metric = Bleu(sides[1]["lang"], sides[1]["tokenized"], self.lowercase)
        bands = [band._asdict() for band in by_length(source, outputs, references, metric)]
        return Result({"chrf": keep_records(context, "chrf.jsonl", rows), "lengths": bands}, {})


@dataclass(frozen=True)
class MapAttention(Job):
    """Computes a neural system's attention `maps` of the first `lines`, if it has attention."""

    kind = "map_attention"
    title = "mapping attention"
    queue = "gpu"

    system: Input
    source: Input
    translation: Input
    lines: int

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.attention_maps import heat_maps

        store, inputs = context.store, context.inputs
        sides = (read_text(store, inputs[job]) for job in (self.source, self.translation))
        translator = cast(NetworkSystem, system_of(inputs[self.system])).load(context.runtime)
        maps = heat_maps(translator, islice(zip(*sides, strict=True), self.lines))
        return Result({"maps": keep_records(context, "maps.jsonl", maps)}, {})
