"""The paragraphs and sentences of a document that is to be aligned."""

import re
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path
from statistics import median

from mtfarm.core.documents import formats
from mtfarm.core.documents.files import file_encoding
from mtfarm.core.documents.segments.wrapping import ends_sentence, runs_on
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import spaces_words
from mtfarm.core.text.line_files import MAX_LINE_CHARS, read_chunks, read_lines
from mtfarm.core.text.segments import mask_line, split

_GAP = re.compile(r"[^\S\u00a0\u202f\u3000]+")
_BROKEN = re.compile(r"\w-\s*$")

#: Text is taken to be wrapped if its rows are this short, and this share of them surely run on.
_WRAPPED_WIDTH, _WRAPPED_SHARE = 120, 0.3


def read_paragraphs(path: Path, lang: str, encoding: str | None, unwrap: bool) -> list[str]:
    """Read a document's paragraphs. With `unwrap`, a text file's hard-wrapped rows are joined."""
    format = formats.format_of(path)
    if format and formats.FORMATS[format].is_bilingual:
        raise InputError(f"{path} holds pairs already. Give it to add_corpus, or to mtfarm train.")
    if not (format and formats.FORMATS[format].binary):
        encoding = file_encoding(path, encoding, format or "text", shared=True)
    if format and format != "text":
        data = formats.gather(str(path), read_chunks(path), format)
        document = formats.open_document(str(path), data, format, (lang, lang), encoding)
        rows = document.lines[: document.segments]
    else:
        rows = list(read_lines(path, encoding))
        rows = list(_unwrapped(rows, " " * spaces_words(lang))) if unwrap else rows
    if not (paragraphs := [text for row in rows if (text := _GAP.sub(" ", row).strip())]):
        raise InputError(f"{path} has no text.")
    return paragraphs


def sentences_in(paragraphs: Iterable[str], lang: str) -> Iterator[str]:
    for paragraph in paragraphs:
        marker, masked = mask_line(paragraph)
        for piece in split(masked, lang):
            if sentence := (marker + piece.fill(piece.spans)).strip():
                yield sentence
            marker = ""


def _unwrapped(rows: list[str], space: str) -> Iterator[str]:
    """Join hard-wrapped rows into paragraphs. A full row continues even before a capital.

    Rows of uneven length with hardly a full stop are not wrapped: they are a list of sentences.
    """
    lengths = sorted(len(row.strip()) for row in rows if row.strip())
    width = lengths[len(lengths) * 9 // 10] if lengths else 0
    sure = list(map(runs_on, rows, rows[1:]))
    wrapped = width <= _WRAPPED_WIDTH and sum(sure) >= max(_WRAPPED_SHARE * len(lengths), 1)
    if wrapped and 10 * sum(map(ends_sentence, rows)) < len(lengths):
        wrapped = median(map(len, compress(rows, sure))) >= 0.85 * width
    parts, size = [], 0
    for row, following, goes_on in zip(rows, [*rows[1:], ""], [*sure, False], strict=False):
        parts.append(row.strip() + space * (not _BROKEN.search(row)))
        size += len(row) + 1
        full = following.strip() and len(row) + len(following.split()[0]) >= 0.9 * width
        joins = wrapped and (goes_on or (full and not ends_sentence(row)))
        if not joins or size + len(following) > MAX_LINE_CHARS:
            yield "".join(parts)
            parts, size = [], 0
