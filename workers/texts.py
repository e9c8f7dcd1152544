"""A stored text: a manifest of immutable chunks of lines.

    {"lang", "tokenized", "lowercase", "lines", "words", "chunks": [{"file", "lines", "words"}]}

A chunk is UTF-8 with a line feed after each line, stored under its hash. It keeps its capitals:
`lowercase` is applied on reading, so both forms of a text share their bytes.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, filterfalse, islice

from mtfarm.db.store import Store
from mtfarm.workers.job import Json

#: A chunk ends at either limit. They decide the ids of imported texts, so they stay as they are.
CHUNK_LINES = 10_000
CHUNK_CHARS = 2_000_000

_SPACE_OR_X = bytes(ord(" " if chr(byte).isspace() else "x") for byte in range(256))


class ChunkWriter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._chunks: list[Json] = []
        self._lines: list[str] = []
        self._chars = 0

    def write(self, line: str) -> None:
        self._lines.append(line)
        self._chars += len(line)
        if len(self._lines) == CHUNK_LINES or self._chars >= CHUNK_CHARS:
            self._flush()

    def finish(self) -> list[Json]:
        if self._lines:
            self._flush()
        return self._chunks

    def _flush(self) -> None:
        self._chunks.append(write_chunk(self._store, self._lines))
        self._lines, self._chars = [], 0


def write_chunk(store: Store, lines: list[str]) -> Json:
    blob = store.put_bytes(("\n".join(lines) + "\n").encode())
    return {"file": blob, "lines": len(lines), "words": _count_words(lines)}


def _count_words(lines: list[str]) -> int:
    """As `str.split` does, but with no object for each word of the lines that are ASCII."""
    plain = " ".join(["", *filter(str.isascii, lines)]).encode().translate(_SPACE_OR_X)
    return plain.count(b" x") + sum(len(line.split()) for line in filterfalse(str.isascii, lines))


def write_chunks(store: Store, lines: Iterable[str]) -> list[Json]:
    writer = ChunkWriter(store)
    for line in lines:
        writer.write(line)
    return writer.finish()


def manifest(chunks: Sequence[Json], like: Json) -> Json:
    """The text that has these chunks, in the language and form of `like`."""
    form = {key: like[key] for key in ("lang", "tokenized", "lowercase")}
    totals = {key: sum(chunk[key] for chunk in chunks) for key in ("lines", "words")}
    return form | totals | {"chunks": list(chunks)}


def read_chunk(store: Store, chunk: Json) -> list[str]:
    return store.read(chunk["file"]).decode().split("\n")[:-1]


def pick_lines(store: Store, chunk: Json, numbers: Iterable[int]) -> list[str]:
    lines = store.read(chunk["file"]).split(b"\n")
    return [lines[number].decode() for number in numbers]


def read_text(store: Store, text: Json) -> Iterator[str]:
    for chunk in text["chunks"]:
        lines = read_chunk(store, chunk)
        yield from lowered(lines, text["lang"]) if text["lowercase"] else lines


def part_of(text: Json, start: int, end: int) -> tuple[Json, slice]:
    """The text of just the chunks that have those lines, and where in it they are."""
    ends = list(accumulate(chunk["lines"] for chunk in text["chunks"]))
    first, last = bisect_right(ends, start), bisect_left(ends, end)
    skipped = ends[first - 1] if first else 0
    return manifest(text["chunks"][first : last + 1], text), slice(start - skipped, end - skipped)


def read_pairs(store: Store, sides: list[Json], lines: range) -> Iterator[tuple[str, str]]:
    """Yield these lines of a corpus's first two sides."""
    parts = (part_of(side, lines.start, lines.stop) for side in sides[:2])
    source, target = (islice(read_text(store, text), at.start, at.stop) for text, at in parts)
    return zip(source, target, strict=True)


def lowered(lines: list[str], lang: str) -> list[str]:
    from mtfarm.core.text import casing

    return casing.lower("\n".join(lines), lang).split("\n")
