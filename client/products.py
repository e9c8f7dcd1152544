"""Handles to texts, corpora and translations."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

from mtfarm.arguments import FilePath, check_handle, check_match, check_path
from mtfarm.core.checks import check_integer
from mtfarm.core.documents import formats
from mtfarm.core.errors import InputError
from mtfarm.core.text.reading import write_lines
from mtfarm.core.text.spreadsheets import write_table
from mtfarm.db import views
from mtfarm.documents import overwriting, save_documents
from mtfarm.handle import Handle
from mtfarm.review import Doubt, Review
from mtfarm.workers.job import Ref
from mtfarm.workers.kinds import reviewing
from mtfarm.workers.kinds.corpora import Concatenate, Side, reversed_corpus
from mtfarm.workers.kinds.reusing import lists_of
from mtfarm.workers.kinds.subsets import Split
from mtfarm.workers.records import read_records
from mtfarm.workers.texts import read_text


class Text(Handle):
    """Lines in one language."""

    @property
    def lang(self) -> str:
        return self._traits.langs[0]

    def lines(self) -> list[str]:
        return self._session.reading(lambda: list(self))

    def __iter__(self) -> Iterator[str]:
        """The lines, without holding them all in memory."""
        return read_text(self._session.store, self._result)

    def save(self, path: FilePath) -> None:
        """Write the lines as UTF-8, compressed if the path ends in .gz, .bz2, .xz or .zst."""
        self._session.reading(lambda: write_lines(check_path(path), iter(self)))


@dataclass(frozen=True)
class Dropped:
    """A pair that `clean` left out. The first line is 1."""

    line: int
    reason: str
    source: str
    target: str


@dataclass(frozen=True)
class Match:
    """Up to two sentences a side that `align_sentences` paired, or one that has no partner."""

    file: str
    source: tuple[str, ...]
    target: tuple[str, ...]
    #: The probability that it is right, or 0 without a partner.
    confidence: float


class Corpus(Handle):
    """A source text and its translations, line by line."""

    @property
    def langs(self) -> tuple[str, str]:
        return cast(tuple[str, str], self._traits.langs)

    @property
    def source(self) -> Text:
        return self._side(0)

    @property
    def target(self) -> Text:
        """The first reference."""
        return self._side(1)

    def __add__(self, other: "Corpus") -> "Corpus":
        check_handle(self._session, "What is added to a corpus", other, Corpus)
        check_match(self, other)
        for trait in ("lowercase", "references"):
            ours, theirs = getattr(self._traits, trait), getattr(other._traits, trait)
            if ours != theirs:
                raise InputError(
                    f"{self._label} has {trait}={ours} and {other._label} has {trait}={theirs}. "
                    "Only corpora of the same form can be added."
                )
        subject = f"{self._label} + {other._label}"
        return Corpus._ask(self._session, Concatenate(self._ref, other._ref), subject)

    def reversed(self, *, name: str | None = None, priority: int = 0) -> "Corpus":
        """The first reference as the source, and the source as the target."""
        job = reversed_corpus(self._ref)
        return Corpus._ask(self._session, job, f"{self._label} reversed", name, priority)

    def split(self, *sizes: float, seed: int = 1, priority: int = 0) -> tuple["Corpus", ...]:
        """What remains, then a random part of each size: `train, dev = corpus.split(1000)`.

        A size is a number of pairs or, below 1, a share. No two parts share a source sentence.
        """
        check_integer("seed", seed, 0, 2**32 - 1)
        if not sizes or not all(_is_size(size) for size in sizes):
            raise InputError(f"Sizes must be numbers of pairs, or shares below 1, not {sizes!r}.")
        return tuple(
            Corpus._ask(
                self._session,
                Split(self._ref, sizes, seed, part),
                f"{self._label} part {part}",
                priority=priority,
            )
            for part in range(len(sizes) + 1)
        )

    def save(self, source_path: FilePath, target_path: FilePath | None = None) -> None:
        """Write the source and the first reference, as two text files or as one TMX file."""
        if target_path is None:
            if formats.format_of(path := check_path(source_path)) != "tmx":
                raise InputError(
                    f"Give a path for each side, or one that ends in .tmx, not {path}."
                )
            self._session.reading(lambda: write_lines(path, self._tmx()))
            return
        if check_path(source_path).resolve() == check_path(target_path).resolve():
            raise InputError(f"The source and the target cannot both be saved as {source_path}.")
        self.source.save(source_path)
        self.target.save(target_path)

    @property
    def dropped(self) -> list[Dropped]:
        """The pairs that `clean` left out of this corpus."""
        return [Dropped(*record) for record in self._records("dropped", "clean")]

    def save_dropped(self, path: FilePath) -> None:
        """Write those pairs, with their lines and reasons, as CSV or TSV for a spreadsheet."""
        records = self._records("dropped", "clean")
        write_table(check_path(path), ["line", "reason", *self.langs], records)

    @property
    def matches(self) -> list[Match]:
        """Every sentence that `align_sentences` read, in order, with any partner."""
        records = self._records("matches", "align_sentences")
        return [Match(file, tuple(s), tuple(t), chance) for file, s, t, chance in records]

    def save_matches(self, path: FilePath) -> None:
        """Write those as CSV or TSV for a spreadsheet."""
        rows = (
            [file, f"{len(s)} to {len(t)}", chance, " ".join(s), " ".join(t)]
            for file, s, t, chance in self._records("matches", "align_sentences")
        )
        write_table(check_path(path), ["file", "sentences", "confidence", *self.langs], rows)

    def _tmx(self) -> Iterator[str]:
        from mtfarm.core.documents.tmx import write_pairs

        return write_pairs(zip(self.source, self.target, strict=True), self.langs)

    def _records(self, name: str, call: str) -> Iterator[list[Any]]:
        if not (file := self._result.get(name)):
            raise InputError(
                f"{self._label} is not what farm.{call}(…) returns, which alone has .{name}."
            )
        return read_records(self._session.store, file)

    def _side(self, index: int) -> Text:
        """Looking at a side is no request, so it neither revives the corpus nor keeps it alive."""
        subject = f"{'target' if index else 'source'} of {self._label}"
        self._session.record(job := Side(self._ref, index), subject)
        return Text(self._session, job.id, None, subject, job.traits, None)


@dataclass(frozen=True)
class Failure:
    """A line that was copied because it could not be translated. The first line is 1.

    In a document, `line` counts the segments of that `file`. It is 0 for a file that was left out.
    """

    line: int
    source: str
    cause: str
    file: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Translation(Text):
    """Exactly one line for each line of the source, or each segment of its documents, in order."""

    #: The source, and the files of the glossary and the memory.
    _inputs: frozenset[Path] = frozenset()

    @property
    def failures(self) -> list[Failure]:
        result, place = self._result, self._placing()
        failures = [
            Failure(0, "", file["cause"], file["name"]) for file in result.get("refused", ())
        ]
        for shard in result["failures"]:
            for offset, source, cause in read_records(self._session.store, shard["file"]):
                line, file = place(shard["start"] + offset)
                failures.append(Failure(line, source, cause, file))
        return failures

    @property
    def review(self) -> Review:
        """Each segment with a plain fault, then the least confident, up to a tenth of all."""
        session, place = self._session, self._placing()
        params = views.job(session.database, self.id).params
        job = reviewing.Review(
            Ref(params["system"]["$job"]), Ref(params["source"]["$job"]), self._ref
        )
        handle = Handle._ask(session, job, self._label)
        rows = session.reading(lambda: list(read_records(session.store, handle._result["lines"])))
        return Review(
            Doubt(place(line)[0], ". ".join(reasons), source, text, place(line)[1])
            for line, source, text, reasons in rows
        )

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write it in the input's format, or as a folder. Only `overwrite` replaces the input."""
        if (path := check_path(path)).resolve() in self._inputs and not overwrite:
            raise overwriting(path)
        if any(parent in self._inputs for parent in path.resolve().parents) and not overwrite:
            raise InputError(
                f"{path} is inside an input folder. Choose another, or give overwrite=True."
            )
        if "documents" in self._session.wait(self.id).result:
            store = self._session.store
            self._session.reading(
                lambda: save_documents(store, self._result, path, overwrite, self._inputs)
            )
        else:
            super().save(path)

    def save_nbest(self, path: FilePath, *, links: bool = False) -> None:
        """Write Moses's format: `line from 0 ||| text ||| name= value … ||| score`.

        With `links`, a fifth field has the `i-j` word links, if the engine gives any. A neural
        system gives them when `nbest` is 2 or more.
        """
        self._session.reading(lambda: write_lines(check_path(path), self._nbest_lines(links)))

    def _placing(self) -> Callable[[int], tuple[int, str | None]]:
        """Gives a line's number within its document, and that document's name."""
        documents = self._result.get("documents") or [{"name": None, "lines": 0}]
        starts = [0, *accumulate(document["lines"] for document in documents[:-1])]

        def place(line: int) -> tuple[int, str | None]:
            number = bisect_right(starts, line) - 1
            return line - starts[number] + 1, documents[number]["name"]

        return place

    def _nbest_lines(self, links: bool = False) -> Iterator[str]:
        lists = lists_of(self._session.store, self._result, links=links)
        for number, hypotheses in enumerate(lists):
            for hypothesis in hypotheses:
                if links and hypothesis.links is None and "pieces" in hypothesis.features:
                    raise InputError(
                        "This translation has no links. A neural system gives them only if it has "
                        "attention and nbest= is 2 or more."
                    )
                # Bars that would read as the format's separator take Moses's own escape.
                text = re.sub(r"\|{3,}", lambda bars: "&#124;" * len(bars[0]), hypothesis.text)
                values = " ".join(f"{n}= {value:.7g}" for n, value in hypothesis.features.items())
                line = f"{number} ||| {text} ||| {values} ||| {hypothesis.score:.8g}"
                pairs = "".join(f" {i}-{j}" for i, j in hypothesis.links or ())
                yield f"{line} |||{pairs}" if links else line


def _is_size(size: object) -> bool:
    return (type(size) is int and size >= 1) or (isinstance(size, float) and 0 < size < 1)
