"""A CSV or TSV file as pairs, which `core/text/tables.py` reads."""

from collections.abc import Iterator
from pathlib import Path

from mtfarm.core.documents.pairs.units import sheet_context
from mtfarm.core.text import tables


def stream_units(
    path: Path, langs: tuple[str, str], encoding: str | None, memory: bool
) -> Iterator[tuple[str, str, str]]:
    units = tables.read_units(path, langs, encoding)
    return (
        ((sheet_context(context), source, target) for context, source, target in units)
        if memory
        else units
    )
