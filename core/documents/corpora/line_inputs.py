"""Telling what a file is that is given where lines of text are wanted."""

from contextlib import suppress
from pathlib import Path

from mtfarm.core.documents.formats import FORMATS, format_of
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.binary_files import refuse_binary
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.line_files import read_chunks


def format_of_lines(path: Path, lang: str) -> str:
    """Return "text", or a format with `columns`. Refuse a document, whose syntax is not text."""
    format, suffix = _format(path, lang), compression.inner_suffix(path)
    if format and FORMATS[format].columns:
        return format
    if format is None or format in ("text", "table") or not path.is_file():
        return "text"
    if suffix == ".json" and _starts_with(path, b"["):
        return "jsonl"
    refuse_binary(path)
    if FORMATS[format].is_bilingual:
        remedy = "Give it alone to add_corpus, and take that corpus's source or target."
    else:
        remedy = "Give it to translate, or with its translation to add_corpus or align_sentences."
    raise InputError(
        f"{path} has the structure of a {suffix} file, which must not be read as lines of text. "
        f"{remedy} If it has only a sentence on each line, give it the suffix .txt."
    )


def are_documents(source: Path, target: Path, langs: tuple[str, str]) -> bool:
    """Whether two files are of one format whose texts are paired by their keys or their order."""
    ours, theirs = map(_format, (source, target), langs)
    if ours is None or ours != theirs or ours == "text":
        return False
    return FORMATS[ours].pairs in ("keys", "segments") and format_of(target) == ours


def _format(path: Path, lang: str) -> str | None:
    """Return the format by the content, or else by the suffix alone, as of any `.xml` file.

    A suffix may be the language's code instead, as `.ts` is Tsonga's.
    """
    suffix, format = compression.inner_suffix(path), format_of(path)
    if is_language(suffix[1:], lang) and not (format and _starts_with(path, b"{", b"<?xml")):
        return None
    alike = (name for name, own in FORMATS.items() if suffix in own.suffixes)
    return format or next(alike, None)


def _starts_with(path: Path, *marks: bytes) -> bool:
    """Whether the text starts so, after any byte-order mark and spaces, in UTF-8 or UTF-16."""
    with suppress(InputError):  # Reading the file gives the error.
        if path.is_file():
            start = next(filter(None, read_chunks(path)), b"").replace(b"\0", b"")
            return start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(marks)
    return False
