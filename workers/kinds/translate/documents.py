"""Translated documents: a translation of all their lines, with the `documents` that it gives.

Each of those has its `name`, `format` and `file`, and the hashes of the `original` and of any
`existing` target that it joins. `rows` has each line's number in its file. A client reads the
files to find their lines, and this job reads them again, so its version covers what the readers
find.

Only here is a message whole and in its context, so here the memory is asked for it. Its match then
stands in the lines too. The result's `notes` have a record `[line, entry, context, remembered]` for
each line that is of a catalogue or from the memory. If any line has a match that was approved for
another context, `borrowed` has the numbers of those lines. `unfit` has a record
`[line, reason]` for each that is over a limit which its file sets.

A catalogue's plurals are also translated with sample numbers, in lines that follow its segments. A
document counts those as its `samples`, and the result's text and line numbers leave them out.
"""

from array import array
from collections import ChainMap, Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import TYPE_CHECKING, Any

from mtfarm.core.systems import system_of
from mtfarm.core.systems.faults import line_check
from mtfarm.core.systems.guidance import load_memory, near_matches
from mtfarm.core.systems.runtime import Runtime
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.kinds.translate.changes import without_samples
from mtfarm.workers.kinds.translate.faults import keep_numbers, read_flags, with_faults
from mtfarm.workers.records import keep_records, read_records
from mtfarm.workers.texts import ChunkWriter, lowered, manifest, read_text

if TYPE_CHECKING:
    from mtfarm.core.documents.document import Document, Message


@dataclass(frozen=True)
class WriteDocuments(Job):
    """Each of `files` has its `name`, `format`, `encoding`, `file` and `lines`.

    It may have an `existing` target, and the name of its `output`. `skipped` has the `count` of a
    folder's other entries, and a `file` that lists them.
    """

    kind = "write_documents"
    title = "collecting"
    product = "translation"
    version = 2

    system: Input
    source: Input
    nbest: int
    translation: Input
    files: tuple[Json, ...]
    folder: bool
    refused: tuple[Json, ...]
    skipped: Json | None = None
    in_place: bool = False
    approve_matches: bool = False

    @property
    def traits(self) -> Traits:
        return self.translation.traits

    def run(self, context: Context) -> Result:
        store, translation = context.store, context.inputs[self.translation]
        lines, writer = read_text(store, translation), ChunkWriter(store)
        documents, notes, borrowed, done = [], list[list[Any]](), list[int](), 0
        distinct, faults, rows, redrafted = set[int](), list[int](), array("l"), 0
        unfit: dict[int, str] = {}
        check = line_check(system_of(context.inputs[self.system]), context.runtime)
        flags = iter(read_flags(store, translation.get("faults"), translation["lines"]))
        for number, given in enumerate(self.files):
            context.progress(number, len(self.files), "writing")
            document = self._open(store, given)
            remembered = _recall(document, context.inputs[self.system], context.runtime)
            remembered = {n: own for n, own in remembered.items() if n < document.segments}
            _find_near(document, remembered, context.inputs[self.system], context.runtime)
            texts = list(islice(lines, given["lines"]))
            file = store.put_bytes(document.render(texts))
            faulty = list(islice(flags, len(texts)))
            for n, text in enumerate(document.with_matches(texts)):
                writer.write(text)
                if text != texts[n] or n in remembered:
                    faulty[n] = bool(
                        check.faults(document.lines[n], text, approved=n in remembered)
                    )
            unfit |= {done + n: fault for n, fault in document.unfit().items()}
            faults += (done + n for n in range(document.segments) if faulty[n] or done + n in unfit)
            notes += _notes(document, set(remembered), done)
            borrowed += (done + line for line in sorted(remembered) if remembered[line])
            done += document.segments
            own = enumerate(document.lines[: document.segments])
            distinct.update(hash(line) for n, line in own if n not in remembered)
            rows.extend(document.rows)
            redrafted += document.redrafted
            documents.append(_described(given, document) | {"file": file})
        more = manifest(writer.finish(), translation) | {
            "documents": documents,
            "folder": self.folder,
            "refused": list(self.refused),
            "notes": keep_records(context, "notes.jsonl", notes),
            "skipped": self.skipped and self.skipped["file"],
            "in_place": self.in_place,
            "rows": keep_records(context, "rows.jsonl", rows),
            "remembered": None,  # The notes have it.
        }
        if unfit:
            more["unfit"] = keep_records(context, "unfit.jsonl", unfit.items())
        if borrowed:
            more["borrowed"] = keep_records(context, "borrowed.jsonl", borrowed)
        stats = self._stats(context.inputs.stats(self.translation), sum(n[3] for n in notes))
        stats |= {"redrafted": redrafted, "skipped": self.skipped["count"] if self.skipped else 0}
        if any(document["samples"] for document in documents):
            more["failures"] = _failures(context, translation | more)
            stats["lines"] = done
            if "translated" in stats:
                stats["translated"] = min(stats["translated"], len(distinct))
        if "faults" in translation:
            more["faults"] = keep_numbers(context, "faults", faults)
            stats = with_faults(stats, len(faults))
        return Result(translation | more, stats | {"words": more["words"]})

    def _open(self, store: Store, given: Json) -> "Document":
        from mtfarm.core.documents.formats import open_document

        name, (source, target) = given["name"], self.system.traits.langs
        document = open_document(
            name,
            store.read(given["file"]),
            given["format"],
            (source, target),
            given["encoding"],
            existing=store.read(given["existing"]) if "existing" in given else None,
            approve_matches=self.approve_matches,
        )
        if len(document.lines) != given["lines"]:
            raise LookupError(f"This worker reads {name} differently. Upgrade it, or the client.")
        return document

    def _stats(self, of_lines: Json, remembered: int) -> Json:
        stats: Json = of_lines | {
            "files": len(self.files),
            "formats": dict(Counter(file["format"] for file in self.files)),
            "warnings": [*of_lines["warnings"], *(f"Left out: {r['cause']}" for r in self.refused)],
        }
        if "translated" in stats:
            replaced = max(remembered - stats["from_memory"], 0)
            stats["from_memory"] += replaced
            stats["translated"] = max(stats["translated"] - replaced, 0)
        return stats


def _described(given: Json, document: "Document") -> Json:
    return {key: given[key] for key in ("name", "format", "output") if key in given} | {
        "lines": document.segments,
        "samples": len(document.lines) - document.segments,
        "original": given["file"]["sha256"],
        "existing": given["existing"]["sha256"] if "existing" in given else None,
        "replaces": document.replaces,
    }


def _failures(context: Context, translation: Json) -> list[Json]:
    """Return the `failures` of the segments alone."""
    failed = {
        shard["start"] + line: why
        for shard in translation["failures"]
        for line, *why in read_records(context.store, shard["file"])
    }
    lines = enumerate(without_samples(count(), translation))
    records = [[segment, *failed[line]] for segment, line in lines if line in failed]
    file = keep_records(context, "failures.jsonl", records) if records else None
    return [{"start": 0, "file": file}] if file else []


def _recall(document: "Document", system: Json, runtime: Runtime) -> dict[int, bool]:
    """Give each message its match.

    Returns the lines that are from the memory, each with whether it is from another context.
    """
    if not (layers := system_of(system).layers("memory")):
        return {}
    from mtfarm.core.documents.files import one_line
    from mtfarm.core.documents.pairs.units import (
        borrowed,
        form_context,
        in_context,
        singular_context,
    )

    memories, form = [load_memory(stored, runtime) for stored in layers], system["convention"]

    def recall(keys: Iterable[str]) -> dict[int, str]:
        if (sources := list(keys)) and form["lowercase"]:
            sources = lowered([text.replace("\n", " ") for text in sources], form["source_lang"])
        return dict(ChainMap(*(memory.recall_whole(sources) for memory in memories)))

    remembered = dict.fromkeys(recall(map(borrowed, document.lines)), True)
    remembered |= dict.fromkeys(recall(document.lines), False)
    messages = document.messages
    # A catalogue has `100%%` where a line has `100%`.
    spelled = {
        number: (message.format, spelling)
        for message in messages
        for number in message.lines
        if message.format and number not in remembered
        if (spelling := message.format.spelled(document.lines[number])) != document.lines[number]
    }
    numbers, keys = list(spelled), [spelling for _, spelling in spelled.values()]
    for found, is_borrowed in (recall(map(borrowed, keys)), True), (recall(keys), False):
        for place, match in found.items():
            number = numbers[place]
            document.recalled[number] = spelled[number][0].shown(one_line(match))
            remembered[number] = is_borrowed
    others = recall(borrowed(m.text) for m in messages)

    def form_key(context: str, m: "Message") -> str:
        return in_context(form_context(context, m.form), m.plural or m.text) if m.form else ""

    own = recall(m.text for m in messages) | recall(form_key("", m) for m in messages)
    own |= recall(in_context(m.context, m.text) for m in messages)
    own |= recall(
        in_context(singular_context(m.context, m.plural), m.text) if m.plural else ""
        for m in messages
    )
    own |= recall(form_key(m.context, m) for m in messages)
    for number, message in enumerate(messages):
        message.match = own.get(number, others.get(number))
        if message.match is not None:
            remembered |= dict.fromkeys(message.lines, number not in own)
        known = bool(message.lines) and all(n in remembered for n in message.lines)
        message.remembered = known or message.match is not None
        message.borrowed = message.match is not None and number not in own
    return remembered


def _find_near(document: "Document", known: Container[int], system: Json, runtime: Runtime) -> None:
    """Give each message that is drafted the near matches of its lines that are not `known`."""
    from mtfarm.core.text.similarity import joined_matches

    drafted = [message for message in document.messages if not message.remembered]
    if drafted and (find := near_matches(system_of(system), runtime)):
        for message in drafted:
            lines = [document.lines[number] for number in message.lines if number not in known]
            matches = [match for line in lines for match in find(line)]
            message.near = joined_matches(" ".join(lines), matches)


def _notes(document: "Document", remembered: set[int], start: int) -> Iterator[list[Any]]:
    from mtfarm.core.documents.pairs.units import shown_context

    forms = Counter((m.context, m.text) for m in document.messages if m.form)

    def context(m: "Message") -> str:
        is_ambiguous = forms[m.context, m.text] > 1 and m.plural in (None, m.text)
        return shown_context(m.context, m.form) if m.form and is_ambiguous else m.context

    places = {n: (m.entry, context(m)) for m in document.messages for n in m.lines}
    places = {n: place for n, place in places.items() if any(place)}
    for line in sorted(places.keys() | remembered):
        yield [start + line, *places.get(line, (None, "")), line in remembered]
