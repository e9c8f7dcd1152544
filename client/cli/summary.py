"""What a command says of its work. `tell` keeps that on standard error, clear of a result."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import mtfarm
from mtfarm.core.documents.formats import output_name
from mtfarm.core.io.plurals import counted

#: How many segments are searched to say whether a glossary matches.
_SEARCHED = 10_000


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def printer_beside(*outputs: Path | None) -> Callable[[str], None]:
    """How to print a summary: to standard output, unless one of the outputs is a stream."""
    from mtfarm.files.destinations import is_stream

    return tell if any(map(is_stream, filter(None, outputs))) else partial(print, flush=True)


def summarize(translation: "mtfarm.Translation", output: Path, faults: int) -> None:
    """Name each line that was copied, say where the segments came from, and count the faults."""
    from mtfarm.files.destinations import STANDARD_OUTPUT

    for failure in translation.failures:
        place = f"{failure.file}: segment" if failure.file else "Line"
        if failure.line:
            tell(f"{place} {failure.line} was copied: {failure.cause}")
    stats = translation.stats
    if output == STANDARD_OUTPUT:
        if faults:
            tell(f"{counted(stats['lines'], 'segment')}, {faults:,} with a fault.")
        return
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
    segments = counted(lines, "segment") + f" ({parts})" * bool(parts)
    tell(f"Wrote {output}: {files}{segments}{f', {faults:,} with a fault' * bool(faults)}.")


def describe(
    translation: "mtfarm.Translation", output: Path, review: "mtfarm.Review", warned: list[str]
) -> dict[str, Any]:
    """Return what `translate --json` prints."""
    stats, failures = translation.stats, translation.failures
    faults = [asdict(doubt) for doubt in review if doubt.fault]
    documents = translation._result.get("documents", ())
    counts = {
        "segments": stats["lines"],
        "translated": stats.get("translated", stats["lines"]),
        "from_memory": stats.get("from_memory", 0),
    }
    return {
        "id": translation.id,
        "output": str(output),
        "counts": counts | {"faults": len(faults), "failures": len(failures)},
        "files": [{"name": output_name(d["name"]), "segments": d["lines"]} for d in documents],
        "faults": faults,
        "failures": list(map(asdict, failures)),
        "warnings": warned,
    }


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Keep the text of each warning for the user, which is still shown."""
    warned, show = list[str](), warnings.showwarning

    def record(message: Warning | str, category: type[Warning], *place: Any) -> None:
        warned.extend([str(message)] * (category is UserWarning))
        show(message, category, *place)

    with warnings.catch_warnings():
        warnings.showwarning = record  # type: ignore[assignment]
        yield warned


def glossary_use(translation: "mtfarm.Translation", terms: int) -> str:
    found, lines = translation._terms_found(_SEARCHED), translation.stats["lines"]
    where = f"the first {_SEARCHED:,} segments have" if lines > _SEARCHED else "the source has"
    hint = " Is the source language in its first column?" if lines and not found else ""
    return f"The glossary has {counted(terms, 'term')}, of which {where} {found:,}.{hint}"
