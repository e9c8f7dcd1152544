"""Turning a file's translated units into the (key, target) lines of a translation memory."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mtfarm.core.documents.pairs.reading import read_units
from mtfarm.core.documents.segments.wrapping import cells_in, row_pairs
from mtfarm.core.text.format_arguments import differing_arguments
from mtfarm.core.text.plural_rules import Number

#: Stands for a line break. It is a space to `str.split`.
BREAK = "\x1e"
#: Ends a context, as in gettext's own keys.
CONTEXT = "\x04"
#: The wildcard context, whose entry is the fallback for contexts that have none of their own.
_ANY = "\x05"
#: Comes before the plural in the context of a singular, as in gettext's own keys.
_PLURAL = "\0"
_SHOWN_FORM = re.compile(r" ?\(form for (\d{1,9}|fraction)\)\Z")

#: How many whole units are buffered behind their rows and columns, so a large file still streams.
_BUFFERED = 100_000


def in_context(context: str, source: str) -> str:
    return f"{context}{CONTEXT}{source.strip()}"


def borrowed(source: str) -> str:
    """The key of a translation that was approved for some other context."""
    return in_context(_ANY, source)


def is_borrowed(key: str) -> bool:
    return key.startswith(_ANY + CONTEXT)


def singular_context(context: str, plural: str) -> str:
    """The context of a translation that is right only as the singular of this plural."""
    return f"{context}{_PLURAL}{plural}"


def form_context(context: str, form: str) -> str:
    """The context of a translation that is right only as this form of a plural."""
    return f"{context}{_PLURAL}{_PLURAL}{form}"


def shown_context(context: str, form: str) -> str:
    """The context by which a review tells apart the forms of a plural, which have one source."""
    return f"{context} (form for {form})".lstrip()


def sheet_context(shown: str) -> str:
    """The context of a review sheet's row. As in any memory, the form for 5 is the general one."""
    if not (found := _SHOWN_FORM.search(shown)):
        return shown
    context = shown[: found.start()]
    return context if found[1] == "5" else form_context(context, found[1])


def form_name(numbers: Sequence[Number]) -> str | None:
    """Name a plural's form by a number that it serves, which means the same in any format.

    The singular has no name. Some languages have a form that no whole number takes.
    """
    if 1 in numbers and max(numbers) == 1:
        return None
    return next((str(n) for n in numbers if n != 1 and isinstance(n, int)), "fraction")


def breaks_format(key: str, target: str) -> bool:
    """Whether the target's format arguments differ from the source's. Singulars are exempt."""
    context, _, source = key.rpartition(CONTEXT)
    return _PLURAL not in context and bool(differing_arguments(source, target))


def memory_pairs(
    path: Path, langs: tuple[str, str], encoding: str | None, source_file: Path | None = None
) -> Iterator[tuple[str, str]]:
    """Yield a file's memory entries: its units' rows, columns and `borrowed` keys, then the units.

    The last pair with a source counts, so a whole unit wins over another's row.
    """
    whole = []
    for context, source, target in read_units(path, langs, encoding, source_file, memory=True):
        for ours, theirs in _parts(source, target):
            yield _stored(ours), _stored(theirs)
        if context:
            yield _stored(borrowed(source)), _stored(target)
        whole.append((_stored(in_context(context, source) if context else source), _stored(target)))
        if len(whole) == _BUFFERED:
            yield from whole
            whole.clear()
    yield from whole


def stored_parts(key: str, target: str) -> Iterator[tuple[str, str]]:
    """Yield the row and column pairs that `memory_pairs` derives from this whole unit."""
    source = key.rpartition(CONTEXT)[2]
    if BREAK in source or "\t" in source or "  " in source:
        yield from _parts(source.replace(BREAK, "\n"), target.replace(BREAK, "\n"))


def _parts(source: str, target: str) -> Iterator[tuple[str, str]]:
    for row, translation in row_pairs(source, target):
        if row.strip() != source.strip():
            yield row, translation
        ours, theirs = cells_in(row), cells_in(translation)
        if len(ours) == len(theirs) > 1 and "\n" not in row:
            yield from zip(ours, theirs, strict=True)


def _stored(text: str) -> str:
    return text.strip().replace("\r\n", "\n").replace("\n", BREAK)
