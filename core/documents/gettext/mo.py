"""Compiled gettext catalogues, which are written out as PO text and then read as that.

The layout is that of the gettext manual's "The Format of GNU MO Files". Strings that depend on the
system, such as `%<PRIu64>`, are in tables of their own, which gettext's `gmo.h` describes.
"""

import struct
from collections.abc import Iterator
from itertools import count

from mtfarm.core.documents.files import File, declared
from mtfarm.core.documents.formats import FORMATS
from mtfarm.core.documents.gettext.po import declared_language, read_units
from mtfarm.core.documents.gettext.po_syntax import quoted
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import find_encoding

__all__ = ["declared_language", "read_units", "unpack"]

_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}
#: Stands in place of a segment's number after the last piece of a system-dependent string.
_LAST_PIECE = 0xFFFFFFFF


def unpack(name: str, data: bytes) -> File:
    messages = list(_Tables(name, data).messages())
    header = next((target for source, target in messages if not source), b"")
    charset = declared(b'"' + header.replace(b"\n", b'\n"'), "po") or "UTF-8"
    try:
        codec = find_encoding(charset).codec_info.name
        entries = [_entry(*(text.decode(codec) for text in pair)) for pair in messages]
    except (InputError, UnicodeDecodeError):
        raise InputError(
            f"{name} cannot be read as {charset}. Give the PO file that it was compiled from."
        ) from None
    if sum(map(len, entries)) > (limit := FORMATS["po"].max_bytes):
        raise InputError(f"{name} is over the limit of {limit // 10**6} MB as a PO file. Split it.")
    return File(name, "".join(entries))


def _entry(key: str, target: str) -> str:
    context, has_context, source = key.rpartition("\x04")
    singular, is_plural, plural = source.partition("\0")
    rows = [f"msgctxt {quoted(context)}"] * bool(has_context) + [f"msgid {quoted(singular)}"]
    if not is_plural:
        return "\n".join([*rows, f"msgstr {quoted(target)}\n"])
    rows.append(f"msgid_plural {quoted(plural)}")
    rows += (f"msgstr[{n}] {quoted(form)}" for n, form in enumerate(target.split("\0", 9)))
    return "\n".join(rows) + "\n"


class _Tables:
    def __init__(self, name: str, data: bytes) -> None:
        if data[:4] not in _BYTE_ORDERS:
            raise InputError(f"{name} is not a compiled gettext catalogue. Give its PO file.")
        self._name, self._data, self._order = name, data, _BYTE_ORDERS[data[:4]]
        # Strings and tables may overlap, so a small file could stand for any amount of text.
        self._budget = 2 * len(data) + 10**5

    def messages(self) -> Iterator[tuple[bytes, bytes]]:
        """Yield each key, which has any context and plural, and its translation's forms."""
        revision, size, sources, targets = self._numbers(4, 4)
        if revision >> 16 > 1:
            raise self._damaged("it is of an unknown revision")
        for n in range(size):
            yield self._string(sources + 8 * n), self._string(targets + 8 * n)
        if revision & 0xFFFF:
            _, segments, size, sources, targets = self._numbers(28, 5)
            for n in range(size):
                source, target = (self._numbers(at + 4 * n, 1)[0] for at in (sources, targets))
                yield self._pieced(source, segments), self._pieced(target, segments)

    def _string(self, descriptor: int) -> bytes:
        size, start = self._numbers(descriptor, 2)
        if (text := self._bytes(start, size + 1))[-1]:
            raise self._damaged("a string has no end")
        return text[:-1]

    def _pieced(self, descriptor: int, segments: int) -> bytes:
        """Return a system-dependent string, with its segments' names as a PO file has them."""
        (start,), text = self._numbers(descriptor, 1), bytearray()
        for place in count(descriptor + 4, 8):
            size, segment = self._numbers(place, 2)
            text += self._bytes(start, size)
            start += size
            if segment == _LAST_PIECE:
                break
            name = self._bytes(*self._numbers(segments + 8 * segment, 2)[::-1]).rstrip(b"\0")
            text += name if name == b"I" else b"<%s>" % name
        return bytes(text.removesuffix(b"\0"))

    def _numbers(self, start: int, size: int) -> tuple[int, ...]:
        return struct.unpack(f"{self._order}{size}I", self._bytes(start, 4 * size))

    def _bytes(self, start: int, size: int) -> bytes:
        if start + size > len(self._data):
            raise self._damaged("it ends too early")
        self._budget -= size
        if self._budget < 0:
            raise self._damaged("its strings are far longer than the file")
        return self._data[start : start + size]

    def _damaged(self, problem: str) -> InputError:
        return InputError(
            f"{self._name} is damaged: {problem}. Compile it again, or give its PO file."
        )
