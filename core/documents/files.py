"""A structured file's text, and how it was saved, so that it can be saved in the same way."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import webencodings

from mtfarm.core.errors import InputError
from mtfarm.core.text.reading import bad_byte, find_encoding

#: A document is read whole, and takes some twenty times its size in memory.
MAX_BYTES = 100_000_000

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

#: Where XML, HTML and PO name their encoding.
DECLARED = re.compile(rb"""(?i)(?:<\?xml[^>]*?encoding|charset)\s*=\s*["']?([\w.:-]+)""")


@dataclass(frozen=True)
class File:
    name: str
    #: With line feeds, if all its lines end in CRLF or in CR.
    text: str
    codec: str = "utf-8"
    mark: bytes = b""
    newline: str = "\n"

    @classmethod
    def of(cls, name: str, data: bytes, encoding: str | None, *, declares: bool) -> "File":
        codec, texts = decode(name, iter([data]), encoding, declares=declares)
        text = "".join(texts)
        if "\0" in text[:100]:
            raise InputError(f"{name} is not text, or is UTF-16 without a byte-order mark.")
        newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        newline = "\r" if "\n" not in text and "\r" in text else newline
        mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        return cls(name, text.replace(newline, "\n"), codec, mark, newline)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return self.mark + text.replace("\n", self.newline).encode(self.codec, errors)


def decode(
    name: str, chunks: Iterator[bytes], encoding: str | None, *, declares: bool
) -> tuple[str, Iterator[str]]:
    """By its byte-order mark, or `encoding`, or what the file `declares`, or else as UTF-8."""
    first = next(chunks, b"")
    if declares and not encoding and (found := DECLARED.search(first[:10_000])):
        # A template says CHARSET, and a file whose declaration reads as ASCII is not in UTF-16.
        label = found[1].decode()
        encoding = None if re.match("(?i)charset$|utf-?16", label) else label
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

    return codec.codec_info.name, texts()
