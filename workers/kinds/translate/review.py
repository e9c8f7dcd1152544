"""A translation's lines that most need a look, worst first: `[line, source, text, reasons]`."""

from collections.abc import Iterator
from dataclasses import dataclass

from mtfarm.core.systems import system_of
from mtfarm.core.systems.guidance import load_glossary, stacked
from mtfarm.core.text.convention import Convention
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Result
from mtfarm.workers.kinds.translate.changes import lists_of, without_samples
from mtfarm.workers.records import keep_records, read_records
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class Review(Job):
    kind = "review"
    title = "checking"

    system: Input
    source: Input
    translation: Input

    def run(self, context: Context) -> Result:
        from mtfarm.core.translate.review import Origins, rank_lines

        store, inputs = context.store, context.inputs
        system, source, translation = (
            inputs[job] for job in (self.system, self.source, self.translation)
        )
        convention = Convention(**system["convention"])
        terms = stacked(*system_of(system).layers("glossary"))
        glossary = load_glossary(terms, convention, context.runtime)
        lists = lists_of(store, translation, links=False)
        notes = read_records(store, translation["notes"]) if "notes" in translation else ()
        remembered = {line for line, *_, from_memory in notes if from_memory}
        file = translation.get("borrowed")
        borrowed = set(read_records(store, file) if file else ())
        failed = {
            shard["start"] + line: cause
            for shard in translation["failures"]
            for line, _, cause in read_records(store, shard["file"])
        }

        def pairs() -> Iterator[tuple[str, str]]:
            sources = without_samples(read_text(store, source), translation)
            return zip(sources, read_text(store, translation), strict=True)

        best, origins = (found[0] for found in lists), Origins(remembered, borrowed, failed)
        rows, faulty = rank_lines(pairs, best, origins, convention, glossary, context)
        return Result({"lines": keep_records(context, "review.jsonl", rows)}, {"faults": faulty})
