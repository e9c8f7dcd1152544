"""A translation's lines that most need a look, worst first: `[line, source, text, reasons]`."""

import heapq
import math
from dataclasses import dataclass

from mtfarm.core.systems import system_of
from mtfarm.core.systems.guidance import load_glossary, stacked
from mtfarm.core.text.convention import Convention
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Result
from mtfarm.workers.kinds.translate.changes import lists_of
from mtfarm.workers.records import keep_records, read_records
from mtfarm.workers.texts import read_text

#: A review has every line with a fault, then the most doubtful up to this share, within the limit.
SHARE = 0.1
MAX_LINES = 100_000

#: A match from another context ranks below every other fault.
_CONTEXT_WEIGHT = 5


@dataclass(frozen=True)
class Review(Job):
    kind = "review"
    title = "checking"

    system: Input
    source: Input
    translation: Input

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.translate.review import WEIGHTS, doubt, faults

        store, inputs = context.store, context.inputs
        system, source, translation = (
            inputs[job] for job in (self.system, self.source, self.translation)
        )
        convention = Convention(**system["convention"])
        terms = stacked(*system_of(system).layers("glossary"))
        glossary = load_glossary(terms, convention, context.runtime)
        lists = lists_of(store, translation, links=False)
        rated = np.array([(doubt(found[0]), found[0].cut) for found in lists], float)
        doubts, cut = rated.reshape(-1, 2).T
        notes = read_records(store, translation["notes"]) if "notes" in translation else ()
        remembered = {line for line, *_, from_memory in notes if from_memory}
        file = translation.get("borrowed")
        borrowed = set(read_records(store, file) if file else ())
        doubts[list(remembered)] = np.nan
        known = doubts[~np.isnan(doubts)]
        doubts = (doubts - known.mean()) / (known.std() or 1) if len(known) else doubts
        sizes = [sum(map(len, read_text(store, text))) + 100 for text in (source, translation)]
        failed = {
            shard["start"] + line: cause
            for shard in translation["failures"]
            for line, _, cause in read_records(store, shard["file"])
        }
        kept: list[tuple[float, int, str, str, list[str]]] = []
        weights = WEIGHTS | {"context": _CONTEXT_WEIGHT}
        faulty, share = 0, math.ceil(SHARE * len(doubts))
        pairs = zip(read_text(store, source), read_text(store, translation), strict=True)
        for line, (ours, theirs) in enumerate(pairs):
            context.progress(line, len(doubts))
            if line in failed and line not in remembered:
                found = [("untranslated", f"It was copied. {failed[line]}")]
            else:
                found = list(faults(ours, theirs, sizes[1] / sizes[0], convention, glossary))
            if cut[line] and line not in remembered:
                found.insert(0, ("cut", "It was cut off at the model's length limit"))
            if line in borrowed:
                found.append(("context", "It was approved for another context"))
            if found or not np.isnan(doubts[line]):
                faulty += bool(found)
                gravity = sum(weights[kind] for kind, _ in found)
                rank = gravity + math.tanh(np.nan_to_num(doubts[line]) / 5)
                reasons = [reason for _, reason in found] or ["Low confidence"]
                reasons += ["It is from the memory"] * (line in remembered)
                heapq.heappush(kept, (rank, -line, ours, theirs, reasons))
            while len(kept) > min(max(faulty, share), MAX_LINES):
                heapq.heappop(kept)
        rows = ([-line, *more] for _, line, *more in sorted(kept, reverse=True))
        return Result({"lines": keep_records(context, "review.jsonl", rows)}, {"faults": faulty})
