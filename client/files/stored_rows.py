"""Storing a file's rows as a text for each side, with their columns, and pairing them by ids."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypedDict

from mtfarm.core.documents.corpora.records import json_line
from mtfarm.core.documents.corpora.segments import Row
from mtfarm.core.errors import InputError
from mtfarm.db.store import Store
from mtfarm.workers.columns import BLANK, read_columns
from mtfarm.workers.job import Json
from mtfarm.workers.texts import ChunkWriter, read_chunk, write_chunks

_DOCUMENT_KEYS = "doc_id", "document_id", "docid"
_SEGMENT_KEYS = "segment_id", "seg_id", "segid"


class StoredRows(TypedDict):
    """The chunks of each text and of the columns, and what the user is to be told."""

    texts: list[list[Json]]
    columns: list[Json]
    warnings: list[tuple[str, str]]


class RowWriter:
    def __init__(self, store: Store, width: int) -> None:
        self._texts = [ChunkWriter(store) for _ in range(width)]
        self._columns = ChunkWriter(store)
        #: The rows without columns since the last that had any. Most corpora have no others.
        self._blanks = 0

    def write(self, lines: Sequence[str], columns: str = BLANK) -> None:
        """Add a row, with its columns as JSON. If it lacks references, its first fills in."""
        for writer, line in zip_longest(self._texts, lines):
            writer.write(lines[1] if line is None else line)
        if columns == BLANK:
            self._blanks += 1
            return
        for _ in range(self._blanks):
            self._columns.write(BLANK)
        self._columns.write(columns)
        self._blanks = 0

    def write_all(self, rows: Iterable[Row]) -> None:
        for lines, columns in rows:
            self.write(lines, json_line(columns) if columns else BLANK)

    def finish(self) -> StoredRows:
        if (columns := self._columns.finish()) and self._blanks:
            columns.append({"lines": self._blanks})
        texts = [writer.finish() for writer in self._texts]
        return StoredRows(texts=texts, columns=columns, warnings=[])


def has_document_ids(store: Store, columns: list[Json]) -> bool:
    return any(document for document, _ in _ids(store, columns[:1]))


def in_order(store: Store, name: str, rows: StoredRows, order: list[Json]) -> list[list[Json]]:
    """Return the texts of those rows that have the ids of the columns `order`, in that order.

    If the two have no document in common, or number the same documents' segments differently,
    their lines correspond as they stand.
    """

    def both() -> Iterator[tuple[tuple[str, str], tuple[str, str]]]:
        return zip_longest(_ids(store, order), _ids(store, rows["columns"]), fillvalue=("", ""))

    has_ids = has_document_ids(store, order) and has_document_ids(store, rows["columns"])
    if not has_ids or all(ours == theirs for ours, theirs in both()):
        return rows["texts"]
    places, numbers = defaultdict[tuple[str, str], deque[int]](deque), []
    for number, key in enumerate(_ids(store, rows["columns"])):
        places[key].append(number)
    documents = {document for document, _ in places}
    for document, segment in _ids(store, order):
        if places[document, segment]:
            numbers.append(places[document, segment].popleft())
            continue
        is_renumbered = all(ours[0] == theirs[0] for ours, theirs in both())
        if is_renumbered or documents.isdisjoint(own for own, _ in _ids(store, order)):
            return rows["texts"]
        part = f"segment {segment} of " * bool(segment)
        raise InputError(
            f"{name} lacks {part}the document {document!r:.80}, which the source has. "
            "Give a file that translates all of it."
        )
    texts = ([line for own in text for line in read_chunk(store, own)] for text in rows["texts"])
    return [write_chunks(store, map(lines.__getitem__, numbers)) for lines in texts]


def _ids(store: Store, columns: list[Json]) -> Iterator[tuple[str, str]]:
    """Yield each row's document and segment, which are empty if it has none."""
    for row in read_columns(store, columns):
        document, segment = (
            next((str(row[key]) for key in keys if key in row), "")
            for keys in (_DOCUMENT_KEYS, _SEGMENT_KEYS)
        )
        yield document, segment
