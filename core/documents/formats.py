"""The formats, by suffix. Each one's module loads when a file needs it."""

import re
import unicodedata
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.documents.files import MAX_BYTES, File, decode
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.reading import MAX_LINE_CHARS, read_chunks

if TYPE_CHECKING:
    from mtfarm.core.documents.document import Document

#: What can be translated, and its module, which has `mark_up(document)`.
DOCUMENTS = {"po": "po", "xliff": "xliff", "srt": "subtitles", "html": "pages", "text": "plain"}

#: What holds pairs. A table is read by `core/text/tables.py`.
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
_BREAK = re.compile(r"[ \t\r]*\n[ \t\r\n]*")


def format_of(path: Path) -> str | None:
    suffixes = [s for s in map(str.lower, path.suffixes) if s not in compression.SUFFIXES]
    return next(
        (name for name, known in _SUFFIXES.items() if set(suffixes[-1:]) & set(known)), None
    )


def shown_files(folder: Path) -> list[Path]:
    """Those in the folder and below it, but for hidden ones."""
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [p for p in found if not any(part[0] == "." for part in p.relative_to(folder).parts)]


def files_in(folder: Path, formats: "tuple[str, ...] | dict[str, str]") -> list[Path]:
    if not (paths := [path for path in shown_files(folder) if format_of(path) in formats]):
        suffixes = ", ".join(suffix for name in formats for suffix in _SUFFIXES[name])
        raise InputError(f"The folder {folder} has no file that ends in one of {suffixes}.")
    return paths


def gather(name: str, chunks: Iterator[bytes]) -> bytes:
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
    return document


def read_pairs(
    path: Path, langs: tuple[str, str], encoding: str | None
) -> Iterator[tuple[str, str]]:
    """The pairs of a memory, a catalogue or a table, each side as one line."""
    name, format = str(path), format_of(path)
    if format not in ("tmx", "xliff", "po", "tbx"):
        from mtfarm.core.text import tables

        yield from tables.read_pairs(path, langs, encoding)
        return
    read = import_module(f"{__package__}.{format}").read_pairs
    if format == "tmx":
        pairs = read(name, lambda: decode(name, read_chunks(path), encoding, format)[1], langs)
    else:
        pairs = read(File.of(name, gather(name, read_chunks(path)), encoding, format), langs)
    for pair in (part for whole in pairs for part in _by_rows(*whole)) if format == "po" else pairs:
        source, target = (unicodedata.normalize("NFC", _BREAK.sub(" ", s.strip())) for s in pair)
        if max(len(source), len(target)) > MAX_LINE_CHARS:
            raise InputError(
                f"{name} has a segment of over {MAX_LINE_CHARS:,} characters, which is the limit. "
                f"Split the one that starts {source[:40]!r}."
            )
        yield source, target


def _by_rows(source: str, target: str) -> list[tuple[str, str]]:
    """A message's rows are translated one by one, unless they run on, and so are remembered."""
    from mtfarm.core.documents.wrapping import runs_on

    ours, theirs = ([row for row in text.split("\n") if row.strip()] for text in (source, target))
    apart = len(ours) == len(theirs) and not any(map(runs_on, ours, ours[1:]))
    return list(zip(ours, theirs, strict=True)) if apart else [(source, target)]
