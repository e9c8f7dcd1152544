"""What a command says of its work. `tell` keeps that on standard error, clear of a result."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import mtfarm
from mtfarm.core.io.plurals import counted

#: How many segments are searched to say whether a glossary matches.
_SEARCHED = 10_000


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def printer_beside(*outputs: Path | None) -> Callable[[str], None]:
    """How to print a summary: to standard output, unless one of the outputs is a stream."""
    from mtfarm.files.destinations import is_stream

    return tell if any(map(is_stream, filter(None, outputs))) else partial(print, flush=True)


def summarize(translation: "mtfarm.Translation", output: Path) -> None:
    """Name each line that was copied, and say where all the segments came from."""
    from mtfarm.files.destinations import STANDARD_OUTPUT

    for failure in translation.failures:
        place = f"{failure.file}: segment" if failure.file else "Line"
        if failure.line:
            tell(f"{place} {failure.line} was copied: {failure.cause}")
    if output == STANDARD_OUTPUT:
        return
    stats = translation.stats
    lines, remembered = stats["lines"], stats.get("from_memory", 0)
    translated = stats.get("translated", lines)
    origins = {
        "translated by the system": translated,
        "from the memory": remembered,
        "repeated or translated earlier": lines - translated - remembered,
    }
    parts = ", ".join(f"{number:,} {origin}" for origin, number in origins.items() if number)
    formats = ", ".join(f"{number:,} {name}" for name, number in stats.get("formats", {}).items())
    files = f"{counted(stats['files'], 'file')} ({formats}), " if formats else ""
    tell(f"Wrote {output}: {files}{counted(lines, 'segment')}{f' ({parts})' if parts else ''}.")


def glossary_use(translation: "mtfarm.Translation", terms: int) -> str:
    found, lines = translation._terms_found(_SEARCHED), translation.stats["lines"]
    where = f"the first {_SEARCHED:,} segments have" if lines > _SEARCHED else "the source has"
    hint = " Is the source language in its first column?" if lines and not found else ""
    return f"The glossary has {counted(terms, 'term')}, of which {where} {found:,}.{hint}"
