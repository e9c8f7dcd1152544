"""A translation's lines that most need a look, each as a `Row` of `core/translate/review.py`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mtfarm.core.systems import system_of
from mtfarm.core.systems.faults import line_check
from mtfarm.core.systems.guidance import near_matches
from mtfarm.core.translate.settings import REVIEW_SHARE
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.kinds.translate.changes import lists_of, without_samples
from mtfarm.workers.kinds.translate.faults import read_flags
from mtfarm.workers.records import keep_records, read_records
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class Review(Job):
    kind = "review"
    title = "checking"
    version = 2

    system: Input
    source: Input
    translation: Input
    share: float = REVIEW_SHARE

    def run(self, context: Context) -> Result:
        from mtfarm.core.text.similarity import joined_matches
        from mtfarm.core.translate.review import Origins, review_rows

        store, inputs = context.store, context.inputs
        system, source, translation = (
            inputs[job] for job in (self.system, self.source, self.translation)
        )
        remembered, borrowed, suspect = (
            read_flags(store, translation.get(name), translation["lines"])
            for name in ("remembered", "borrowed", "faults")
        )
        suspect |= "faults" not in translation
        notes = read_records(store, translation["notes"]) if "notes" in translation else ()
        for line, *_, from_memory in notes:
            remembered[line] = from_memory
        failed = {
            shard["start"] + line: cause
            for shard in translation["failures"]
            for line, _, cause in read_records(store, shard["file"])
        }

        def pairs() -> Iterator[tuple[str, str]]:
            sources = without_samples(read_text(store, source), translation)
            return zip(sources, read_text(store, translation), strict=True)

        best = (found[0] for found in lists_of(store, translation, links=False))
        unfit = read_records(store, translation["unfit"]) if "unfit" in translation else ()
        origins = Origins(remembered, borrowed, suspect, failed, dict(unfit))
        check = line_check(system_of(system), context.runtime)
        rows = review_rows(pairs, best, origins, check, self.share, context)
        file = keep_records(context, "review.jsonl", rows)
        faults = sum(fault for *_, fault, _ in read_records(store, file))
        result = {"lines": file}
        if find := near_matches(system_of(system), context.runtime):
            drafts = (row[:2] for row in read_records(store, file) if not remembered[row[0]])
            matches = ((line, joined_matches(text, find(text))) for line, text in drafts)
            records = ([line, *match] for line, match in matches if match)
            result["matches"] = keep_records(context, "matches.jsonl", records)
        return Result(result, {"faults": faults})


def matches_of(store: Store, review: Json) -> dict[int, list[Any]]:
    """Map each of a review's lines that has a near match to its source, target and similarity."""
    records = read_records(store, review["matches"]) if "matches" in review else ()
    return {line: match for line, *match in records}


def worst_first(store: Store, review: Json) -> list[Any]:
    """Return a review's rows: `[line, source, text, reasons, fault, score]`."""
    return sorted(read_records(store, review["lines"]), key=lambda row: (-row[-1], row[0]))
