"""A handle to a translation: its files, its lists, and the lines that need a look."""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from mtfarm.calls.arguments import FilePath
from mtfarm.core.documents.project.folders import Skipped
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_number
from mtfarm.core.io.host import Host
from mtfarm.core.systems.guidance import load_glossary
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import write_lines
from mtfarm.core.translate.moses_nbest import format_nbest
from mtfarm.core.translate.settings import REVIEW_SHARE
from mtfarm.db import views
from mtfarm.files.destinations import destination
from mtfarm.files.origins import check_output, origins_among
from mtfarm.files.outputs import drafting
from mtfarm.files.targets import name_of, output_files, save_documents
from mtfarm.handles.corpora import Text
from mtfarm.handles.handle import Handle
from mtfarm.handles.review import Doubt, Review
from mtfarm.workers.job import Ref
from mtfarm.workers.kinds.translate import review as review_jobs
from mtfarm.workers.kinds.translate.changes import lists_of
from mtfarm.workers.records import read_records
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class Failure:
    """A line that was copied because it could not be translated. The first line is 1.

    In a document, `line` is a line of the translated `file`. It is 0 for a file that was left out.
    """

    line: int
    source: str
    cause: str
    file: str | None = None


@dataclass(frozen=True)
class Hypothesis:
    """An entry of an n-best list. A higher score is better."""

    text: str
    score: float
    features: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Translation(Text):
    """Exactly one line for each line of the source, or each segment of its documents, in order."""

    #: The source, and the files of the glossary and the memory.
    _inputs: frozenset[Path] = frozenset()
    #: The folder whose files a translation in place fills in.
    _tree: Path | None = None

    @property
    def skipped(self) -> list[Skipped]:
        """Each entry of the source's folder that was not translated, and why."""

        def read() -> list[Skipped]:
            file = self._result.get("skipped")
            return (
                [Skipped(*row) for row in json.loads(self._session.store.read(file))]
                if file
                else []
            )

        return self._session.reading(read)

    @property
    def failures(self) -> list[Failure]:
        result, place = self._result, self._placing()
        failures = [
            Failure(0, "", file["cause"], file["name"]) for file in result.get("refused", ())
        ]
        for shard in result["failures"]:
            for offset, source, cause in read_records(self._session.store, shard["file"]):
                line, file, _ = place(shard["start"] + offset)
                failures.append(Failure(line, source, cause, file))
        return failures

    @property
    def review(self) -> Review:
        """Each segment with a fault, and then the most doubtful tenth of the drafts."""
        return self.review_with(share=REVIEW_SHARE)

    def review_with(self, *, share: float) -> Review:
        """Each segment with a fault, and then this share of the drafts: from 0 for none to 1."""
        session, place = self._session, self._placing()
        job = review_jobs.Review(*self._asked(), self._ref, check_number("share", share, 0, 1))
        handle = Handle._ask(session, job, self._label)
        rows = session.reading(lambda: review_jobs.worst_first(session.store, handle._result))
        matches = session.reading(lambda: review_jobs.matches_of(session.store, handle._result))
        review = Review()
        review._store = session.store
        for line, source, text, reasons, fault, score in rows:
            number, file, context = place(line)
            reason, match = ". ".join(reasons), matches.get(line, ())
            review.append(Doubt(number, reason, source, text, file, context, fault, score, *match))
        return review

    def save(self, path: FilePath | None = None, *, overwrite: bool = False) -> None:
        """Write it in the input's format, or as a folder. A translation in place needs no path.

        Only `overwrite` replaces an input, which is then kept as a backup.
        """
        if (given := self._tree if path is None else path) is None:
            raise InputError("Give save a path. Only a translation with in_place=True needs none.")
        place = destination(given, folder=None)
        if not (overwrite or self._tree):
            self._spare_inputs([place])
        if "documents" in self._session.wait(self.id).result:
            save_together([self], place, overwrite)
        else:
            super().save(place, overwrite=True)

    def nbest(self) -> list[list[Hypothesis]]:
        """Each line's hypotheses, the best first: at most `translate`'s `nbest`."""

        def read() -> list[list[Hypothesis]]:
            lists = lists_of(self._session.store, self._result, links=False)
            return [[Hypothesis(h.text, h.score, dict(h.features)) for h in one] for one in lists]

        return self._session.reading(read)

    def save_nbest(self, path: FilePath, *, links: bool = False) -> None:
        """Write Moses's format: `line from 0 ||| text ||| name= value … ||| score`.

        With `links`, a fifth field has the `i-j` word links. A neural system gives them when
        `nbest` is 2 or more, and a confusion network gives none.
        """
        self._spare_inputs([path := destination(path)], overridable=False)

        def write() -> None:
            lists = lists_of(self._session.store, self._result, links=links)
            write_lines(draft, format_nbest(lists, links=links))

        with drafting(self, path) as draft:
            self._session.reading(write)

    def _spare_inputs(self, files: list[Path], *, overridable: bool = True) -> None:
        inputs = self._inputs | origins_among(self, files)
        for file in files:
            check_output(file, inputs, overridable=overridable)

    def _placing(self) -> Callable[[int], tuple[int, str | None, str]]:
        """Return a function from a line to its number in its file, that file, and its context."""
        session, result = self._session, self._result
        documents = result.get("documents") or [{"name": None, "lines": 0}]
        starts = [0, *accumulate(document["lines"] for document in documents[:-1])]

        @cache
        def records(name: str) -> list[Any]:
            return list(read_records(session.store, self._result[name])) if name in result else []

        @cache
        def entries() -> dict[int, tuple[int | None, str]]:
            return {line: (entry, context) for line, entry, context, _ in records("notes")}

        def place(line: int) -> tuple[int, str | None, str]:
            number = bisect_right(starts, line) - 1
            entry, context = session.reading(entries).get(line, (None, ""))
            # A result of 0.1.0 has no rows, and counts a catalogue's entries or else segments.
            rows = session.reading(lambda: records("rows"))
            row = rows[line] if rows else entry or line - starts[number] + 1
            return row, documents[number]["name"] and name_of(documents[number]), context

        return place

    def _terms_found(self, lines: int) -> int:
        """How many of the glossary's terms are in the source's first lines."""
        store = self._session.store
        system, source = (self._session.wait(job.id).result for job in self._asked())
        convention = Convention(**system["convention"])
        glossary = load_glossary(system.get("glossary"), convention, Runtime(store, Host()))
        return glossary.count_in(islice(read_text(store, source), lines)) if glossary else 0

    def _asked(self) -> tuple[Ref, Ref]:
        """Return the system and the source that `translate` was given."""
        params = views.job(self._session.database, self.id).params
        return Ref(params["system"]["$job"]), Ref(params["source"]["$job"])


def save_together(translations: Sequence[Translation], path: Path, overwrite: bool) -> int:
    """Write all these translations' documents or none. Return how many files have changed."""
    session = translations[0]._session
    for own in translations:
        if not (overwrite or (result := session.wait(own.id).result).get("in_place")):
            own._spare_inputs(output_files(result, path))

    def save() -> int:
        langs = (
            views.job(session.database, own._asked()[0].id).traits["langs"] for own in translations
        )
        results = [
            (own._result, (pair[0], pair[1])) for own, pair in zip(translations, langs, strict=True)
        ]
        return save_documents(session.store, results, path, overwrite)

    return session.reading(save)
