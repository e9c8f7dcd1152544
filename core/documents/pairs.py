"""Reading the pairs of a file that has both languages, or of a source file and its translation."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from mtfarm.core.documents.files import check_segment, one_line
from mtfarm.core.documents.formats import FORMATS, format_of_pairs, gather, open_document, read_file
from mtfarm.core.documents.keyed import keyed_units
from mtfarm.core.documents.wrapping import row_pairs
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_chunks

#: A context, a source and a target.
Unit = tuple[str, str, str]


def read_pairs(
    path: Path, langs: tuple[str, str], encoding: str | None, source: Path | None = None
) -> Iterator[tuple[str, str]]:
    """Yield the pairs for a corpus or a glossary, each side as one line."""
    format = format_of_pairs(path)
    by_rows = format in ("po", "mo") or FORMATS[format].pairs == "keys"
    for _, *pair in read_units(path, langs, encoding, source):
        if format == "table":
            yield pair[0], pair[1]
            continue
        for ours, theirs in row_pairs(*pair) if by_rows else [pair]:
            yield one_line(ours), one_line(theirs)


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
    def segments(path: Path, lang: str) -> list[str]:
        data = gather(str(path), read_chunks(path), format)
        return open_document(str(path), data, format, (lang, lang), encoding).lines

    ours, theirs = map(segments, paths, langs)
    if len(ours) != len(theirs):
        raise InputError(
            f"{paths[0]} has {len(ours):,} segments and {paths[1]} has {len(theirs):,}. "
            "Pair their sentences with align_sentences, or `mtfarm align`."
        )
    return (("", *pair) for pair in zip(ours, theirs, strict=True))
