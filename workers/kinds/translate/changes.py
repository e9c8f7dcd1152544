"""What `translate` asks for: a translation in which no line is translated twice.

The planner skips each line that came earlier in the text, or in one of the system's last
translations. So the result's `parts` are shards, new and old, each with its `job`, its `shard` and
its `hypotheses`. `order` has the part and the row of each line. `index` has the sorted hashes of
the lines that were translated, and the part of each, for the next planner.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from mtfarm.core.systems import system_of
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import gathered
from mtfarm.workers.job import Input, Job, Json, Ref, Result, decode_fields, encode_fields
from mtfarm.workers.kinds.translate.plan import SHARD_KINDS, Translate, plan_shard, translated
from mtfarm.workers.kinds.translate.shard_sizes import sized_for
from mtfarm.workers.kinds.translate.shards import Shard, read_lists, shards_of
from mtfarm.workers.records import keep_array, keep_records, read_array, read_records
from mtfarm.workers.texts import CHUNK_LINES, read_chunk, read_text, write_chunks

if TYPE_CHECKING:
    from mtfarm.core.text.hashes import Hashes

#: How many of a source's lines show whether it is tokenized.
_SAMPLE_LINES = 1000

_RAW_SOURCE = (
    "The source looks like raw text, and this system has tokenized=True, so it copies words that "
    "have punctuation attached. Tokenize the source as its training text was."
)


@dataclass(frozen=True)
class TranslateChanges(Translate):
    kind = "translate_changes"
    plans = (*SHARD_KINDS, "translate", "join_changes")
    recalls = "system"

    def run(self, context: Context) -> Job:
        import numpy as np

        from mtfarm.core.text.hashes import line_hashes, look_up

        store, tree, text = context.store, context.inputs[self.system], context.inputs[self.source]
        if any(own.by_place for own in system_of(tree).walk()):
            return Translate(self.system, self.source, self.nbest)
        hashes = line_hashes(read_text(store, text))
        fresh = np.zeros(len(hashes), bool)
        fresh[np.unique(hashes, return_index=True)[1]] = True
        old: dict[str, Shard] = {}
        for params, result in context.earlier:
            if params["nbest"] == self.nbest and "index" in result and store.holds(result["index"]):
                known, numbers = np.load(store.fetch(result["index"]), mmap_mode="r")
                rows = look_up(known, hashes[lines := np.flatnonzero(fresh)])
                lines, found = lines[rows >= 0], numbers[rows[rows >= 0]]
                whole = [n for n in np.unique(found).tolist() if store.holds(result["parts"][n])]
                fresh[lines[np.isin(found, whole)]] = False
                for part in (result["parts"][number] for number in whole):
                    old[part["job"]] = decode_fields(Shard, part["shard"])

        new, done = [], 0
        for shard in shards_of(text):
            own = fresh[done : (done := done + shard.end - shard.start)]
            if own.any():
                new.append(shard.without(np.flatnonzero(~own).tolist()))
        new = sized_for(new, tree, self.nbest, context.farm["capacity"])
        jobs = [plan_shard(self.system, tree, shard, self.nbest, store) for shard in new]
        parts: list[Input] = [*jobs, *map(Ref, old)]
        return JoinChanges(self.system, self.source, tuple(parts), (*new, *old.values()), len(new))


@dataclass(frozen=True)
class JoinChanges(Job):
    """The first `new` of the parts were translated for this text. It holds a few numbers a line."""

    kind = "join_changes"
    title = "collecting"

    system: Input
    source: Input
    parts: tuple[Input, ...]
    shards: tuple[Shard, ...]
    new: int

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.metrics.mismatch import looks_raw
        from mtfarm.core.text.hashes import line_hashes

        store, inputs, source = context.store, context.inputs, context.inputs[self.source]
        results = [inputs[job] for job in self.parts]
        sizes = np.array([shard.lines for shard in self.shards], np.int64)
        starts = sizes.cumsum() - sizes
        lines = chain.from_iterable(shard.read(store, source["lang"]) for shard in self.shards)
        known, rows = np.unique(line_hashes(lines), return_index=True)
        chosen = rows[known.searchsorted(line_hashes(read_text(store, source)))]
        parts = starts.searchsorted(chosen, "right") - 1
        order = np.stack([parts, chosen - starts[parts]])

        failed = {
            start + line: more
            for start, result in zip(starts.tolist(), results, strict=True)
            for line, *more in (
                read_records(store, result["failures"]) if result["failures"] else ()
            )
        }
        failures = [
            [n, *failed[chosen[n]]] for n in np.flatnonzero(np.isin(chosen, list(failed))).tolist()
        ]
        usable = np.isin(rows, chosen) & ~np.isin(rows, list(failed))
        index = np.stack([known[usable], starts.searchsorted(rows[usable], "right") - 1])

        def listed_as(key: str) -> Any:
            """For each line, whether its part lists its row under that key."""
            own = zip(starts, results, strict=True)
            return np.isin(chosen, [start + n for start, r in own for n in r.get(key, ())])

        from_memory, first_old = listed_as("remembered"), sizes[: self.new].sum()

        def texts(part: int) -> list[str]:
            return [line for chunk in results[part]["chunks"] for line in read_chunk(store, chunk)]

        stats = {
            "lines": len(chosen),
            "failures": len(failures),
            "translated": len(np.unique(chosen[(chosen < first_old) & ~from_memory])),
            "from_memory": int(from_memory.sum()),
            "shards": self.new,
        }
        for key in "hypotheses", "seconds":
            stats[key] = sum(inputs.stats(job)[key] for job in self.parts[: self.new])
        # Reused lines name their device too, but what gave way for them has been told before.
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
            "order": keep_array(context, "order", order),
            "index": keep_array(context, "index", index),
            "failures": [{"start": 0, "file": file}] if file else [],
        }
        chunks = write_chunks(store, _in_order(order, texts))
        result = translated(inputs[self.system], chunks, more, stats, int(listed_as("cut").sum()))
        if source["tokenized"] and looks_raw([*islice(read_text(store, source), _SAMPLE_LINES)]):
            result.stats["warnings"].append(_RAW_SOURCE)
        return result


def lists_of(store: Store, translation: Json, *, links: bool) -> Iterator[list[Hypothesis]]:
    """The n-best list of each line of any translation."""
    if "order" not in translation:
        return read_lists(store, translation["hypotheses"], links=links)

    def lists(part: int) -> list[list[Hypothesis]]:
        return list(read_lists(store, [translation["parts"][part]["hypotheses"]], links=links))

    sizes = (decode_fields(Shard, part["shard"]).lines for part in translation["parts"])
    return _in_order(read_array(store, translation["order"]), lists, max([1_000, *sizes]))


def _in_order(order: "Hashes", read: Any, window: int = CHUNK_LINES) -> Iterator[Any]:
    """The row of the part of each line.

    A part is read once for a window of lines, and a row that comes again is kept until it has.
    """
    import numpy as np

    read, kept = lru_cache(maxsize=2)(read), dict[tuple[int, int], Any]()
    last = np.zeros(order.shape[1], bool)
    last[len(last) - 1 - np.unique((order[0] << 32 | order[1])[::-1], return_index=True)[1]] = True
    for start in range(0, len(last), window):
        places = list(zip(*order[:, start : start + window].tolist(), strict=True))
        kept |= {(part, row): read(part)[row] for part, row in sorted(set(places).difference(kept))}
        for place, done in zip(places, last[start : start + window].tolist(), strict=True):
            yield kept.pop(place) if done else kept[place]
