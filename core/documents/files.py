"""Decoding a document, and keeping its encoding, byte-order mark and line ends for writing it."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from pathlib import Path

import webencodings

from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import MAX_LINE_CHARS, bad_byte, find_encoding, read_chunks

#: A document is read whole. Most formats have a lower limit, which keeps a dense file within 4 GB.
MAX_BYTES = 100_000_000

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16le",
    codecs.BOM_UTF16_BE: "utf-16be",
}

_BREAK = re.compile(r"(?<![ \t\r])[ \t\r]*+\n[ \t\r\n]*+")

_XML = rb"\A\s*<\?xml[^>]*?encoding"

#: Where each format names its encoding.
_DECLARATIONS = dict.fromkeys(("xliff", "tmx", "tbx", "android", "ts", "wmt"), _XML) | {
    "html": _XML + rb"|<meta\s[^>]*?charset",
    "po": rb'(?:"|\\n)Content-Type:[^\n]*?charset',
}


@dataclass(frozen=True)
class File:
    name: str
    #: The decoded text. If all its lines end in CRLF, or all in CR, those become line feeds.
    text: str
    codec: str = "utf-8"
    mark: bytes = b""
    newline: str = "\n"

    @classmethod
    def of(cls, name: str, data: bytes, encoding: str | None, format: str) -> "File":
        encoding = encoding_for(name, iter([data]), encoding, format)
        if (
            format == "properties"
            and not encoding
            and data.decode(errors="ignore").encode() != data
        ):
            encoding = "iso-8859-1"  # Java reads a bundle so if it is not valid UTF-8.
        codec, texts = decode(name, iter([data]), encoding, format)
        text = "".join(texts)
        if "\0" in text[:100]:
            raise InputError(f"{name} is not text, or is UTF-16 without a byte-order mark.")
        newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        newline = "\r" if "\n" not in text and "\r" in text else newline
        return cls(name, text.replace(newline, "\n"), codec, _bom(data), newline)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return self.mark + text.replace("\n", self.newline).encode(self.codec, errors)

    def encode_or_utf8(self, text: str) -> bytes:
        """Encode the text, in UTF-8 if the file's encoding lacks one of its characters."""
        with suppress(UnicodeEncodeError):
            return self.encode(text)
        return replace(self, codec="utf-8").encode(text)

    def check_density(self, signs: str, what: str, limit: int) -> None:
        """Refuse a file with too many of these signs, which mark `what`, before it is parsed."""
        if sum(map(self.text.count, signs)) > limit:
            raise InputError(f"{self.name} has over the limit of {limit:,} {what}. Split it.")

    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]


def decoded_start(start: bytes) -> str:
    """Decode a file's first bytes well enough to read its syntax."""
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return start.decode("utf-16" if wide else "utf-8-sig", "replace")


def one_line(text: str) -> str:
    return _BREAK.sub(" ", text.strip())


def check_segment(name: str, *sides: str) -> None:
    if max(map(len, sides)) > MAX_LINE_CHARS:
        raise InputError(
            f"{name} has a segment of over {MAX_LINE_CHARS:,} characters, which is the limit. "
            f"Split the one that starts {sides[0][:40]!r}."
        )


def encoding_for(
    name: str, chunks: Iterator[bytes], encoding: str | None, format: str, *, shared: bool = False
) -> str | None:
    """Return `encoding` if it applies to this file, and `None` if the file's declaration does.

    A declaration of UTF-8 holds if it is true. Another holds if `encoding` is `shared` with other
    files. A file that `encoding` would garble, since it is plainly UTF-8, is refused.
    """
    if not encoding or _bom(first := next(chunks, b"")):
        return encoding
    stated = declared(first, format)
    fallback = None if shared and stated and not _is_utf8(stated) else encoding
    try:
        texts = codecs.iterdecode(chain([first], chunks), "utf-8")
        beyond_ascii = sum(not text.isascii() for text in texts)
    except UnicodeDecodeError:
        return fallback
    if stated and _is_utf8(stated):
        return None
    if beyond_ascii and not _is_utf8(encoding):
        raise InputError(
            f"{name} is UTF-8, which reading it as {encoding} would garble. Name no encoding, and "
            f"save any file that is in {encoding} as UTF-8 too."
        )
    return encoding if beyond_ascii else fallback


def file_encoding(
    path: Path, encoding: str | None, format: str = "text", *, shared: bool = False
) -> str | None:
    """`encoding_for` a path. A pipe can be read only once, so it is not checked."""
    if not (encoding and path.is_file()):
        return encoding
    return encoding_for(str(path), read_chunks(path), encoding, format, shared=shared)


def _is_utf8(label: str) -> bool:
    with suppress(InputError):  # Decoding refuses a name that is not known.
        return find_encoding(label).name in ("utf-8", "utf-8-sig")
    return False


def decode(
    name: str, chunks: Iterator[bytes], encoding: str | None, format: str
) -> tuple[str, Iterator[str]]:
    """Decode by the byte-order mark, or else `encoding`, the file's declaration or UTF-8."""
    first = next(chunks, b"")
    stated = None if encoding else declared(first, format)
    try:
        codec = find_encoding(encoding or stated or "utf-8")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if mark := _bom(first):
        codec = find_encoding(_BOMS[mark])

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


def _bom(start: bytes) -> bytes:
    return next(filter(start.startswith, _BOMS), b"")


def declared(start: bytes, format: str) -> str | None:
    """Return the declared encoding, unless it is a template's `CHARSET` or (falsely) UTF-16."""
    pattern = rb"""(?i)(?:%s)\s*=\s*["']?(?!charset|utf-?16)([\w.:-]+)"""
    if format == "html":
        start = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", start[:10_000])
    found = format in _DECLARATIONS and re.search(pattern % _DECLARATIONS[format], start[:10_000])
    return found[1].decode() if found else None
