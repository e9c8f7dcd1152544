"""Storing the pairs of several files, of any formats, as one corpus, glossary or memory."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Literal

from mtfarm.core.documents.corpora.segments import Rows, read_both
from mtfarm.core.documents.files import file_encoding
from mtfarm.core.documents.formats import FORMATS, format_of_pairs
from mtfarm.core.documents.xml.omissions import collecting
from mtfarm.core.errors import NoPairs
from mtfarm.core.io.plurals import counted
from mtfarm.db.store import Store
from mtfarm.files.pair_files import PairFile
from mtfarm.files.stored_rows import RowWriter, StoredRows

Use = Literal["corpus", "glossary", "memory"]


def store_pairs(
    store: Store,
    named: list[Path],
    files: list[PairFile],
    langs: tuple[str, str],
    encoding: str | None,
    use: Use,
    shared: bool,
) -> StoredRows:
    """Only a corpus gets further references and columns.

    A file of records without such pairs is left out, unless it is `named` or the only one.
    """
    encodings, records, missing = {}, dict[Path, Rows](), list[Path]()
    for path, _ in files:
        format = format_of_pairs(path)
        own = encodings[path] = file_encoding(path, encoding, format, shared=shared)
        if FORMATS[format].columns:
            try:
                records[path] = read_both(FORMATS[format].code.read_segments, path, langs, own)
            except NoPairs:
                missing.append(path)
                if path in named or len(missing) == len(files):
                    raise
    widths = [rows.width for rows in records.values() if use == "corpus"]
    writer = RowWriter(store, max(widths, default=2))
    warned: list[tuple[str, str]] = []
    for file in (file for file in files if file.path not in missing):
        if use == "corpus" and file.path in records:
            writer.write_all(records[file.path])
            continue
        # A folder may have a memory or a table for each language.
        skipping = suppress(NoPairs) if files[1:] and file.path not in named else nullcontext()
        with skipping, collecting(warned):
            for pair in _pairs(file, langs, encodings[file.path], use):
                writer.write(pair)
    stored, both = writer.finish(), " and ".join(langs)
    stored["warnings"] += warned
    for path in missing:
        stored["warnings"].append((str(path), f"It has no pairs of {both}, and is left out."))
    for path, rows in records.items():
        if rows.left_out:
            warning = f"Left out for not having both {both}: {counted(rows.left_out, 'segment')}."
            stored["warnings"].append((str(path), warning))
    return stored


def _pairs(
    file: PairFile, langs: tuple[str, str], encoding: str | None, use: Use
) -> Iterator[tuple[str, str]]:
    from mtfarm.core.documents.pairs import reading, units

    read = {
        "corpus": reading.read_pairs,
        "glossary": reading.read_terms,
        "memory": units.memory_pairs,
    }
    return read[use](file.path, langs, encoding, file.source)
