"""A structured file's text, and how it was saved, so that it can be saved in the same way."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain

import webencodings

from mtfarm.core.errors import InputError
from mtfarm.core.text.reading import MAX_LINE_CHARS, bad_byte, find_encoding

#: A document is read whole, and takes some twenty times its size in memory.
MAX_BYTES = 100_000_000

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16le",
    codecs.BOM_UTF16_BE: "utf-16be",
}

_BREAK = re.compile(r"(?<![ \t\r])[ \t\r]*+\n[ \t\r\n]*+")

_XML = rb"\A\s*<\?xml[^>]*?encoding"

#: Where each format names its encoding.
_DECLARATIONS = dict.fromkeys(("xliff", "tmx", "tbx"), _XML) | {
    "html": _XML + rb"|<meta\s[^>]*?charset",
    "po": rb'"Content-Type:[^\n]*?charset',
}


@dataclass(frozen=True)
class File:
    name: str
    #: With line feeds, if all its lines end in CRLF or in CR.
    text: str
    codec: str = "utf-8"
    mark: bytes = b""
    newline: str = "\n"

    @classmethod
    def of(cls, name: str, data: bytes, encoding: str | None, format: str) -> "File":
        codec, texts = decode(name, iter([data]), encoding, format)
        text = "".join(texts)
        if "\0" in text[:100]:
            raise InputError(f"{name} is not text, or is UTF-16 without a byte-order mark.")
        newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        newline = "\r" if "\n" not in text and "\r" in text else newline
        return cls(name, text.replace(newline, "\n"), codec, _mark(data), newline)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return self.mark + text.replace("\n", self.newline).encode(self.codec, errors)

    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]


def one_line(text: str) -> str:
    return _BREAK.sub(" ", text.strip())


def check_segment(name: str, *sides: str) -> None:
    if max(map(len, sides)) > MAX_LINE_CHARS:
        raise InputError(
            f"{name} has a segment of over {MAX_LINE_CHARS:,} characters, which is the limit. "
            f"Split the one that starts {sides[0][:40]!r}."
        )


def decode(
    name: str, chunks: Iterator[bytes], encoding: str | None, format: str
) -> tuple[str, Iterator[str]]:
    """By its byte-order mark, or `encoding`, or what the file declares, or else as UTF-8."""
    first = next(chunks, b"")
    stated = None if encoding else declared(first, format)
    try:
        codec = find_encoding(encoding or stated or "utf-8")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if mark := _mark(first):
        codec = find_encoding(_MARKS[mark])

    def texts() -> Iterator[str]:
        lines = 0
        try:
            for text in webencodings.iter_decode(chain([first], chunks), codec, "strict")[0]:
                lines += text.count("\n")
                yield text
        except UnicodeDecodeError as error:
            raise bad_byte(name, lines, error, codec.name) from None

    # The web takes ASCII and Latin-1 to mean Windows-1252, but XML parsers and gettext do not.
    with suppress(LookupError):
        if stated and format != "html" and not mark:
            return codecs.lookup(stated).name, texts()
    return codec.codec_info.name, texts()


def _mark(start: bytes) -> bytes:
    return next(filter(start.startswith, _MARKS), b"")


def declared(start: bytes, format: str) -> str | None:
    """A template says CHARSET, and a file whose declaration reads as ASCII is not in UTF-16."""
    pattern = rb"""(?i)(?:%s)\s*=\s*["']?(?!charset|utf-?16)([\w.:-]+)"""
    found = format in _DECLARATIONS and re.search(pattern % _DECLARATIONS[format], start[:10_000])
    return found[1].decode() if found else None
