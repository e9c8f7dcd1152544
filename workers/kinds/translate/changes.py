"""What `translate` asks for: a translation in which no line is translated twice.

The planner skips each line that came earlier in the text, or in one of the system's last
translations. The result has the `parts`, `order` and `index` that `core/translate/reuse.py`
describes. Each part has its `job`, its `shard`, its `hypotheses` and its `chunks`. The numbers of
the lines that came from a memory are in `remembered`, and `faults.py` describes its `faults`.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from mtfarm.core.systems import system_of
from mtfarm.core.systems.base import Task
from mtfarm.core.systems.faults import failed_checks
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import gathered
from mtfarm.workers.job import (
    TEXT_VERSION,
    Input,
    Job,
    Json,
    Ref,
    Result,
    decode_fields,
    encode_fields,
)
from mtfarm.workers.kinds.translate.drafts import Drafter, DraftSources, RememberDrafts
from mtfarm.workers.kinds.translate.faults import keep_numbers, with_faults
from mtfarm.workers.kinds.translate.plan import SHARD_KINDS, Translate, plan_shard, translated
from mtfarm.workers.kinds.translate.shard_sizes import sized_for
from mtfarm.workers.kinds.translate.shards import (
    Shard,
    lists_in_order,
    read_lists,
    read_shard,
    shards_of,
)
from mtfarm.workers.records import keep_array, keep_records, read_array, read_records
from mtfarm.workers.texts import CHUNK_LINES, read_chunk, read_text, write_chunks

#: How many of a source's lines show whether it is tokenized.
_SAMPLE_LINES = 1000

_Row = TypeVar("_Row")

_RAW_SOURCE = (
    "The source looks like raw text, and this system has tokenized=True, so it copies words that "
    "have punctuation attached. Tokenize the source as its training text was."
)


@dataclass(frozen=True)
class TranslateChanges(Translate):
    kind = "translate_changes"
    plans = (
        *(*SHARD_KINDS, "translate", "join_changes"),
        *("drafter", "draft_sources", "translate_changes", "remember_drafts"),
    )
    recalls = "system"

    def run(self, context: Context) -> Job:
        import numpy as np

        from mtfarm.core.translate.reuse import PendingLines

        store, tree, text = context.store, context.inputs[self.system], context.inputs[self.source]
        if any(own.by_place for own in system_of(tree).walk()):
            return Translate(self.system, self.source, self.nbest)
        pending = PendingLines(read_text(store, text))
        old: dict[str, Shard] = {}
        for params, result in context.earlier:
            like = params["nbest"] == self.nbest and result.get("text_version") == TEXT_VERSION
            if like and store.holds(result["index"]):
                index = np.load(store.fetch(result["index"]), mmap_mode="r")
                for part in pending.reuse(index, result["parts"], store.holds):
                    old[part["job"]] = decode_fields(Shard, part["shard"])

        new, start = [], 0
        for shard in shards_of(text):
            if len(skipped := pending.skipped(start, count := shard.end - shard.start)) < count:
                new.append(shard.without(skipped))
            start += count
        if "indexes" in tree.get("memory", {}):
            jobs = self._from_drafts(tree, new)
        else:
            new = sized_for(new, tree, self.nbest, context.farm["capacity"])
            jobs = [plan_shard(self.system, tree, shard, self.nbest, store) for shard in new]
        parts: list[Input] = [*jobs, *map(Ref, old)]
        return JoinChanges(self.system, self.source, tuple(parts), (*new, *old.values()), len(new))

    def _from_drafts(self, tree: Json, shards: list[Shard]) -> list[Job]:
        sources = DraftSources(self.system, self.source, tuple(shards))
        drafts = TranslateChanges(Drafter.of(self.system, tree), sources, self.nbest)
        return [
            RememberDrafts(self.system, shard, drafts, sources=sources, number=number)
            for number, shard in enumerate(shards)
        ]


@dataclass(frozen=True)
class JoinChanges(Job):
    """Puts the parts' lines in order. The first `new` parts were translated for this text."""

    kind = "join_changes"
    title = "collecting"

    system: Input
    source: Input
    parts: tuple[Input, ...]
    shards: tuple[Shard, ...]
    new: int

    def run(self, context: Context) -> Result:
        from mtfarm.core.metrics.mismatch import looks_raw
        from mtfarm.core.translate.reuse import Assembly, in_order

        store, inputs, source = context.store, context.inputs, context.inputs[self.source]
        results = [inputs[job] for job in self.parts]
        lines = chain.from_iterable(shard.read(store, source["lang"]) for shard in self.shards)
        assembly = Assembly(read_text(store, source), lines, [shard.lines for shard in self.shards])
        parts, rows = order = assembly.order
        causes = [
            {row: more for row, *more in (read_records(store, file) if file else ())}
            for file in (result["failures"] for result in results)
        ]
        failed = assembly.lines_at(causes)
        failures = [[n, *causes[parts[n]][rows[n]]] for n in failed.nonzero()[0].tolist()]
        from_memory = assembly.lines_at(result.get("remembered", ()) for result in results)
        reused = assembly.lines_at(result.get("reused", ()) for result in results)
        cut = assembly.lines_at(result.get("cut", ()) for result in results)

        def texts(part: int) -> list[str]:
            return [line for chunk in results[part]["chunks"] for line in read_chunk(store, chunk)]

        stats = {
            "lines": len(rows),
            "failures": len(failures),
            "translated": assembly.count_distinct((parts < self.new) & ~from_memory & ~reused),
            "from_memory": int(from_memory.sum()),
            "shards": self.new,
        }
        for key in "hypotheses", "seconds":
            stats[key] = sum(inputs.stats(job)[key] for job in self.parts[: self.new])
        # Reused lines name their device too, but their fallbacks have already been reported.
        stats |= gathered(map(inputs.stats, self.parts))
        stats["fallbacks"] = gathered(map(inputs.stats, self.parts[: self.new]))["fallbacks"]
        file = keep_records(context, "failures.jsonl", failures) if failures else None
        described = zip(self.parts, self.shards, results, strict=True)
        more = {
            "parts": [
                {
                    "job": job.id,
                    "shard": encode_fields(shard),
                    "hypotheses": result["hypotheses"],
                    "chunks": result["chunks"],
                }
                for job, shard, result in described
            ],
            "text_version": TEXT_VERSION,
            "order": keep_array(context, "order", order),
            "index": keep_array(context, "index", assembly.index(~failed)),
            "failures": [{"start": 0, "file": file}] if file else [],
            "remembered": keep_numbers(context, "remembered", from_memory.nonzero()[0]),
        }
        chunks = write_chunks(store, in_order(order, texts, CHUNK_LINES))
        result = translated(inputs[self.system], chunks, more, stats, int(cut.sum()))
        if source["tokenized"] and looks_raw([*islice(read_text(store, source), _SAMPLE_LINES)]):
            result.stats["warnings"].append(_RAW_SOURCE)
        if source["tokenized"]:
            return result
        checked = (
            self._failed_check(context, *part) for part in zip(self.parts, self.shards, strict=True)
        )
        faulty = (assembly.lines_at(checked) | failed | cut).nonzero()[0]
        faults = {"faults": keep_numbers(context, "faults", faulty)}
        return Result(result.value | faults, with_faults(result.stats, len(faulty)))

    def _failed_check(self, context: Context, part: Input, shard: Shard) -> Iterable[int]:
        """Return a part's lines that fail the check. A tool or a reranking leaves that to this."""
        if (known := context.inputs[part].get("failed_check")) is not None:
            return list(known)
        system = system_of(context.inputs[self.system])
        task = Task(shard.read(context.store, system.convention.source_lang))
        found = read_shard(context, part, links=False)
        return failed_checks(system, task, found, context.runtime) or ()


def lists_of(store: Store, translation: Json, *, links: bool) -> Iterator[list[Hypothesis]]:
    """Yield the n-best list of each line of any translation."""
    if "order" in translation:
        order = read_array(store, translation["order"])
        found = lists_in_order(store, translation, order, links=links)
    else:
        found = read_lists(store, translation["hypotheses"], links=links)
    return without_samples(found, translation)


def without_samples(rows: Iterable[_Row], translation: Json) -> Iterator[_Row]:
    """Of a row for each line that was translated, leave out those of its documents' `samples`."""
    rows = iter(rows)
    if "documents" not in translation:
        yield from rows
    for document in translation.get("documents", ()):
        yield from islice(rows, document["lines"])
        deque(islice(rows, document.get("samples", 0)), maxlen=0)
