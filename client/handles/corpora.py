"""Handles to texts and corpora."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from mtfarm.calls.arguments import FilePath, check_handle, check_match
from mtfarm.core.documents import formats
from mtfarm.core.documents.corpora import parquet
from mtfarm.core.documents.corpora.records import json_line, record_of
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_integer
from mtfarm.core.text import compression
from mtfarm.core.text.line_files import write_lines
from mtfarm.core.text.spreadsheets import write_table
from mtfarm.files.destinations import is_stream
from mtfarm.files.origins import output_path
from mtfarm.files.outputs import drafting, saving
from mtfarm.handles.handle import Handle
from mtfarm.workers.columns import column_chunks, read_columns
from mtfarm.workers.job import Json
from mtfarm.workers.kinds.data.corpora import Concatenate, Side, reversed_corpus
from mtfarm.workers.kinds.data.subsets import Split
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

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the lines as UTF-8, compressed if the path ends in .gz, .bz2, .xz or .zst.

        Only `overwrite` replaces a file that they came from, which is then kept as a backup.
        """
        with drafting(self, path, overwrite) as draft:
            self._write(draft)

    def _write(self, draft: Path) -> None:
        self._session.reading(lambda: write_lines(draft, iter(self)))


@dataclass(frozen=True)
class Dropped:
    """A pair that `clean` left out. The first line is 1."""

    line: int
    reason: str
    source: str
    target: str


@dataclass(frozen=True)
class Match:
    """Up to three sentences a side that `align_sentences` paired, or one that has no partner."""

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
        jobs = (Split(self._ref, sizes, seed, part) for part in range(len(sizes) + 1))
        return tuple(
            Corpus._ask(self._session, job, f"{self._label} part {job.part}", priority=priority)
            for job in jobs
        )

    def save(
        self, source_path: FilePath, target_path: FilePath | None = None, *, overwrite: bool = False
    ) -> None:
        """Write the source and the first reference, as two text files or as one TMX file.

        One file that ends in .jsonl or .parquet gets every reference and the `columns` too.
        Only `overwrite` replaces a file that they came from, which is then kept as a backup.
        """
        path = output_path(self, source_path, overwrite)
        with saving(self._session.store) as save:
            draft = save.draft(path)
            if target_path is not None:
                other = save.draft(output_path(self, target_path, overwrite))
                self.source._write(draft)
                self.target._write(other)
            elif formats.format_of(path) == "tmx" or is_stream(path):
                self._session.reading(lambda: write_lines(draft, self._tmx()))
            elif compression.inner_suffix(path) in (".jsonl", ".ndjson"):
                self._session.reading(lambda: write_lines(draft, map(json_line, self._rows())))
            elif path.suffix.lower() == ".parquet":
                self._session.reading(lambda: parquet.write_records(draft, self._rows))
            else:
                raise InputError(
                    "Give a path for each side, or one that ends in .tmx, .jsonl or .parquet, "
                    f"not {path}."
                )

    def columns(self) -> dict[str, list[Any]]:
        """Its file's document ids and other columns, each with a value or `None` for every pair."""
        rows = self._session.reading(lambda: list(self._columns()))
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name) for row in rows] for name in names}

    @property
    def dropped(self) -> list[Dropped]:
        """The pairs that `clean` left out of this corpus."""
        return [Dropped(*record) for record in self._records("dropped", "clean")]

    def save_dropped(self, path: FilePath) -> None:
        """Write those pairs, with their lines and reasons, as CSV or TSV for a spreadsheet."""
        records = self._records("dropped", "clean")
        with drafting(self, path) as draft:
            write_table(draft, ["line", "reason", *self.langs], records)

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
        with drafting(self, path) as draft:
            write_table(draft, ["file", "sentences", "confidence", *self.langs], rows)

    def _columns(self) -> Iterator[Json]:
        return read_columns(self._session.store, column_chunks(self._result))

    def _rows(self) -> Iterator[Json]:
        texts = (read_text(self._session.store, side) for side in self._result["sides"])
        rows = zip(zip(*texts, strict=True), self._columns(), strict=True)
        return (record_of(lines, columns, self.langs) for lines, columns in rows)

    def _tmx(self) -> Iterator[str]:
        from mtfarm.core.documents.corpora.tmx import write_pairs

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


def _is_size(size: object) -> bool:
    return (type(size) is int and size >= 1) or (isinstance(size, float) and 0 < size < 1)
