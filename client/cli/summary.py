"""What a command says of its work. `tell` keeps that on standard error, clear of a result."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import mtfarm
from mtfarm.core.documents.project.folders import Skipped
from mtfarm.core.io.plurals import counted

#: How many segments are searched to say whether a glossary matches.
_SEARCHED = 10_000


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def printer_beside(*outputs: Path | None) -> Callable[[str], None]:
    """How to print a summary: to standard output, unless one of the outputs is a stream."""
    from mtfarm.files.destinations import is_stream

    return tell if any(map(is_stream, filter(None, outputs))) else partial(print, flush=True)


def summarize(translation: "mtfarm.Translation", output: Path, faults: int, *, named: bool) -> None:
    """Name each line that was copied, say where the segments came from, and count the faults.

    If it is `named`, the summary says its language.
    """
    from mtfarm.files.destinations import STANDARD_OUTPUT

    for failure in translation.failures:
        place = f"{failure.file}:" if failure.file else "Line "
        if failure.line:
            tell(f"{place}{failure.line} was copied: {failure.cause}")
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
    counts = {"drafted again": stats.get("redrafted"), "with a fault": faults}
    more = "".join(f", {number:,} {words}" for words, number in counts.items() if number)
    tell(f"Wrote {output}{f' in {translation.lang}' * named}: {files}{segments}{more}.")


def skipped_by_all(translations: list["mtfarm.Translation"]) -> list[Skipped]:
    """Return the entries of a folder that none of its translations has used."""
    first, *others = (own.skipped for own in translations)
    names = [{entry.file for entry in own} for own in others]
    return [entry for entry in first if all(entry.file in own for own in names)]


def tell_skipped(skipped: list[Skipped], *, listed: bool) -> None:
    """Count them by their reasons, and name each if they are `listed`."""
    for file, reason in skipped if listed else ():
        tell(f"Skipped {file}: {reason}")
    reasons = Counter(re.sub(r"^in \S+$", "in another language", own.reason) for own in skipped)
    if counts := "; ".join(f"{reason}: {number:,}" for reason, number in reasons.most_common()):
        advice = "" if listed else " --list-skipped names them."
        tell(f"Skipped {counted(len(skipped), 'file')} ({counts}).{advice}")


def describe(
    translations: list["mtfarm.Translation"],
    output: Path,
    review: "mtfarm.Review",
    skipped: list[Skipped],
    warned: list[str],
    renamed: str | None,
) -> dict[str, Any]:
    """Return what `translate --json` prints. `renamed` is the name of a lone file's output."""
    from mtfarm.files.targets import name_of

    failures = [failure for own in translations for failure in own.failures]
    faults = [asdict(doubt) for doubt in review if doubt.fault]
    counts, files = Counter[str](), list[dict[str, Any]]()
    for translation in translations:
        stats, documents = translation.stats, translation._result.get("documents", ())
        counts.update(segments=stats["lines"], translated=stats.get("translated", stats["lines"]))
        counts.update({key: stats.get(key, 0) for key in ("from_memory", "redrafted")})
        files += ({"name": renamed or name_of(own), "segments": own["lines"]} for own in documents)
    counts.update(faults=len(faults), failures=len(failures), skipped=len(skipped))
    return {
        "id": translations[0].id,
        "output": str(output),
        "counts": dict(counts),
        "files": files,
        "faults": faults,
        "failures": list(map(asdict, failures)),
        "skipped": [entry._asdict() for entry in skipped],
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
