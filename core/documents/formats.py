"""The formats, by suffix. Each one's module loads when a file needs it."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.documents.files import MAX_BYTES, File, check_segment, decode, one_line
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.line_files import read_chunks

if TYPE_CHECKING:
    from mtfarm.core.documents.document import Document

#: The formats that can be translated, each with the module that has its `mark_up(document)`.
DOCUMENTS = {"po": "po", "xliff": "xliff", "srt": "srt", "html": "html", "text": "plain"}

#: The formats that hold sentence pairs. A table is read by `core/text/tables.py`.
MEMORIES = ("tmx", "xliff", "po", "tbx", "table")

_SUFFIXES = {
    "po": (".po", ".pot"),
    "xliff": (".xlf", ".xliff", ".sdlxliff", ".mqxliff"),
    "srt": (".srt",),
    "html": (".html", ".htm", ".xhtml"),
    "text": (".txt",),
    "tmx": (".tmx",),
    "tbx": (".tbx",),
    "table": (".csv", ".tsv"),
}
_TEMPLATE = re.compile(r"(?i)\.pot(?=(?:\.(?:gz|bz2|xz|zst))?$)")
_BACKUP = re.compile(r"(?<=.)\.\d+\.bak$")


def format_of(path: Path) -> str | None:
    suffix = compression.inner_suffix(path)
    return next((name for name, known in _SUFFIXES.items() if suffix in known), None)


def output_name(name: str) -> str:
    """Return a translation's file name, which is the same except that `.pot` becomes `.po`."""
    return _TEMPLATE.sub(".po", name)


def shown_files(folder: Path) -> list[Path]:
    """List the files under the folder, recursively, except hidden ones."""
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [p for p in found if not any(part[0] == "." for part in p.relative_to(folder).parts)]


def files_in(folder: Path, formats: Collection[str]) -> list[Path]:
    if not (paths := [path for path in shown_files(folder) if format_of(path) in formats]):
        suffixes = ", ".join(suffix for name in formats for suffix in _SUFFIXES[name])
        raise InputError(f"The folder {folder} has no file that ends in one of {suffixes}.")
    return paths


def gather(name: str, chunks: Iterator[bytes]) -> bytes:
    """Join a file's chunks, and refuse it if it exceeds `MAX_BYTES`."""
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_BYTES:
            raise InputError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
    return bytes(data)


def open_document(
    name: str, data: bytes, format: str, langs: tuple[str, str], encoding: str | None
) -> "Document":
    from mtfarm.core.documents.document import Document

    file = File.of(name, data, encoding, format)
    document = Document(file, langs)
    import_module(f"{__package__}.{DOCUMENTS[format]}").mark_up(document)
    document.close()
    return document


def read_pairs(
    path: Path, langs: tuple[str, str], encoding: str | None
) -> Iterator[tuple[str, str]]:
    """The pairs of a memory, a catalogue or a table, each side as one line."""
    from mtfarm.core.documents.wrapping import row_pairs

    format = format_of_pairs(path)
    for _, *pair in read_units(path, langs, encoding):
        if format == "table":
            yield pair[0], pair[1]
            continue
        for source, target in row_pairs(*pair) if format == "po" else [pair]:
            yield one_line(source), one_line(target)


def read_units(
    path: Path, langs: tuple[str, str], encoding: str | None, *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Each context, source and target, with their line breaks. Only PO has contexts.

    A `memory` gets every form of a plural, each under a context of its own.
    """
    name, format = str(path), format_of_pairs(path)
    if format == "table":
        from mtfarm.core.text import tables

        yield from (("", *pair) for pair in tables.read_pairs(path, langs, encoding))
        return
    module = import_module(f"{__package__}.{format}")
    read = partial(module.read_units, memory=memory) if format == "po" else module.read_pairs
    if format == "tmx":
        units = read(name, lambda: decode(name, read_chunks(path), encoding, format)[1], langs)
    else:
        units = read(File.of(name, gather(name, read_chunks(path)), encoding, format), langs)
    for unit in units:
        context, source, target = (unicodedata.normalize("NFC", s) for s in ("", *unit)[-3:])
        check_segment(name, source, target)
        yield context, source, target


def format_of_pairs(path: Path) -> str:
    """Return the format to read pairs in, ignoring a backup's `.1.bak`. The default is a table."""
    format = format_of(Path(_BACKUP.sub("", str(path))))
    return format if format and format in MEMORIES else "table"
