"""A file's translated units, as the pairs of lines under which a memory keeps them."""

from collections.abc import Iterator
from pathlib import Path

from mtfarm.core.documents.formats import read_units
from mtfarm.core.documents.wrapping import cells_in, row_pairs

#: Stands for a line break. It is a space to `str.split`.
BREAK = "\x1e"
#: Ends a context, as in gettext's own keys.
CONTEXT = "\x04"

#: How many units wait for the stand-ins among them, so that a large file still streams.
_HELD = 100_000


def in_context(context: str, source: str) -> str:
    return f"{context}{CONTEXT}{source.strip()}"


def memory_pairs(
    path: Path, langs: tuple[str, str], encoding: str | None
) -> Iterator[tuple[str, str]]:
    """The last pair with a source counts, so those that only stand in for a unit come first.

    These are a unit's rows and columns, and a unit without its context.
    """
    whole = []
    for context, source, target in read_units(path, langs, encoding):
        for ours, theirs in _parts(source, target):
            yield _stored(ours), _stored(theirs)
        if context:
            yield _stored(source), _stored(target)
        whole.append((_stored(in_context(context, source) if context else source), _stored(target)))
        if len(whole) == _HELD:
            yield from whole
            whole.clear()
    yield from whole


def _parts(source: str, target: str) -> Iterator[tuple[str, str]]:
    for row, translation in row_pairs(source, target):
        if row.strip() != source.strip():
            yield row, translation
        ours, theirs = cells_in(row), cells_in(translation)
        if len(ours) == len(theirs) > 1 and "\n" not in row:
            yield from zip(ours, theirs, strict=True)


def _stored(text: str) -> str:
    return text.strip().replace("\r\n", "\n").replace("\n", BREAK)
