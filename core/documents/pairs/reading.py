"""Reading the pairs of a file that has both languages, or of a source file and its translation."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.files import check_segment, one_line
from mtfarm.core.documents.formats import FORMATS, format_of_pairs, read_file
from mtfarm.core.documents.pairs.keyed import keyed_units
from mtfarm.core.documents.segments.outlines import Outline, Segment, pair_segments
from mtfarm.core.documents.segments.wrapping import row_pairs
from mtfarm.core.errors import InputError
from mtfarm.core.text import tables
from mtfarm.core.text.languages import spaces_words

#: A context, a source and a target.
Unit = tuple[str, str, str]


def read_pairs(
    path: Path, langs: tuple[str, str], encoding: str | None, source: Path | None = None
) -> Iterator[tuple[str, str]]:
    """Yield the pairs for a corpus, each side as one line."""
    format = format_of_pairs(path)
    by_rows = format in ("po", "mo") or FORMATS[format].pairs == "keys"
    for _, *pair in read_units(path, langs, encoding, source):
        if format == "table":
            yield pair[0], pair[1]
            continue
        for ours, theirs in row_pairs(*pair) if by_rows else [pair]:
            yield one_line(ours), one_line(theirs)


def read_terms(
    path: Path, langs: tuple[str, str], encoding: str | None, source: Path | None = None
) -> Iterator[tuple[str, str]]:
    """Yield the pairs for a glossary, with those that a term base or a table forbids."""
    if (format := format_of_pairs(path)) == "table":
        yield from tables.read_pairs(path, langs, encoding, glossary=True)
    elif format == "tbx":
        yield from FORMATS[format].code.read_terms(read_file(path, format, encoding), langs)
    else:
        yield from read_pairs(path, langs, encoding, source)


def read_units(
    path: Path,
    langs: tuple[str, str],
    encoding: str | None,
    source: Path | None = None,
    *,
    memory: bool = False,
) -> Iterator[Unit]:
    """Yield each unit, with its line breaks. A file of one language translates that at `source`.

    A `memory` gets every form of a plural, each under a context of its own.
    """
    own = FORMATS[format := format_of_pairs(path)]
    if own.pairs == "stream":
        units = own.code.stream_units(path, langs, encoding, memory)
    elif own.pairs == "units":
        units = own.code.read_units(read_file(path, format, encoding), langs, memory=memory)
    elif not source:
        raise InputError(f"{path} has one language. Give the file that it translates too.")
    elif own.pairs == "keys":
        units = _by_keys((source, path), format, langs, encoding, memory)
    else:
        units = _by_segments((source, path), format, langs, encoding)
    if format == "table":  # Its reader has normalized the cells, and checked their lengths.
        yield from units
        return
    for unit in units:
        context, ours, theirs = (unicodedata.normalize("NFC", text) for text in unit)
        check_segment(str(path), ours, theirs)
        yield context, ours, theirs


def _by_keys(
    paths: tuple[Path, Path],
    format: str,
    langs: tuple[str, str],
    encoding: str | None,
    memory: bool,
) -> Iterator[Unit]:
    ours, theirs = (
        FORMATS[format].code.read_side(read_file(path, format, encoding), lang)
        for path, lang in zip(paths, langs, strict=True)
    )
    return keyed_units(ours, theirs, langs, memory=memory)


def _by_segments(
    paths: tuple[Path, Path], format: str, langs: tuple[str, str], encoding: str | None
) -> Iterator[Unit]:
    def outline(path: Path, lang: str) -> Outline:
        document = Document(read_file(path, format, encoding), (lang, lang))
        document.outline = []
        FORMATS[format].code.mark_up(document)
        lines = (Segment("a segment", None, line, {}) for line in document.lines)
        return Outline(document.file, document.outline or list(lines))

    ours, theirs = map(outline, paths, langs)
    spaces = [" " * spaces_words(lang) for lang in langs]
    return (("", *pair) for pair in pair_segments(ours, theirs, spaces))
