"""A structured file's text, and how it was saved, so that it can be saved in the same way."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import webencodings

from mtfarm.core.errors import InputError
from mtfarm.core.text.reading import bad_byte, find_encoding

#: A document is read whole, and takes some twenty times its size in memory.
MAX_BYTES = 100_000_000

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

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
        mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        return cls(name, text.replace(newline, "\n"), codec, mark, newline)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return self.mark + text.replace("\n", self.newline).encode(self.codec, errors)


def declared(start: bytes, format: str) -> str | None:
    """A template says CHARSET, and a file whose declaration reads as ASCII is not in UTF-16."""
    pattern = rb"""(?i)(?:%s)\s*=\s*["']?(?!charset|utf-?16)([\w.:-]+)"""
    found = format in _DECLARATIONS and re.search(pattern % _DECLARATIONS[format], start[:10_000])
    return found[1].decode() if found else None


def decode(
    name: str, chunks: Iterator[bytes], encoding: str | None, format: str
) -> tuple[str, Iterator[str]]:
    """By its byte-order mark, or `encoding`, or what the file declares, or else as UTF-8."""
    first = next(chunks, b"")
    stated = None if encoding else declared(first, format)
    encoding = encoding or stated
    try:
        fallback = find_encoding(encoding or "utf-8")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    marked = dict(zip(_MARKS, ("utf-8", "utf-16le", "utf-16be"), strict=True))
    codec = next((find_encoding(n) for m, n in marked.items() if first.startswith(m)), fallback)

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
        if stated and format != "html" and codec is fallback and not first.startswith(_MARKS):
            return codecs.lookup(stated).name, texts()
    return codec.codec_info.name, texts()
