"""Reading and writing plain text files, line by line.

Only a line feed ends a line. Lines come out in NFC, without line ends or byte-order marks, so
every way of saving a text gives the same lines. Nothing is guessed: bytes are UTF-8 unless a
byte-order mark or the caller says otherwise.
"""

import codecs
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import webencodings

from mtfarm.core.errors import InputError
from mtfarm.core.io.durable import explaining, replacing
from mtfarm.core.text import compression
from mtfarm.core.text.binary_files import refuse_binary

MAX_LINE_CHARS = 100_000

_SURROGATE = re.compile("[\ud800-\udfff]")
# In UTF-16, every other byte of an alphabetic script is a control character in UTF-8.
_UTF16_START = re.compile("(?s).?(?:[\0-\x08\x0e].){4}|.\0.\0\n\0|\0.\0.\0\n")


def read_lines(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[str]:
    """Stream a file's lines, decompressing it if its suffix says so."""
    refuse_binary(path := Path(path).expanduser(), encoding)
    return _lines(read_chunks(path), str(path), encoding)


def read_chunks(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """Stream a file's bytes, decompressing it if its suffix says so."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            yield from compression.read_chunks(file, path.suffix)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Looked for {path.absolute()}.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Give the path of a file.") from None
    except compression.ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        raise InputError(
            f"{path} is truncated, damaged or not a {path.suffix} file ({error}). "
            "Copy it again, or give it the suffix of its format."
        ) from None


def decode_lines(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[str]:
    """Stream the lines of an open file, such as standard input. Errors call it `name`."""
    return _lines(compression.read_chunks(stream), name, encoding)


def check_lines(strings: Iterable[str]) -> Iterator[str]:
    """Validate and normalize strings as if read from a file. Each may end in one line break."""
    for index, string in enumerate(strings):
        item = f"Item {index + 1} of the list (index {index})"
        if not isinstance(string, str):
            raise InputError(f"{item} is {string!r:.40}, not a string.")
        line = string.removesuffix("\n")
        if "\n" in line:
            raise InputError(f"{item} holds a line break. Give each line as an item of its own.")
        if found := _SURROGATE.search(line):
            raise InputError(
                f"{item} holds the lone surrogate {found[0]!a}, which is not text. "
                "Decode its bytes with the encoding that they are in."
            )
        if _too_long(line):
            raise _length_error(item, line)
        yield _normalize(line)


def write_lines(path: str | os.PathLike[str], lines: Iterable[str]) -> None:
    """Write UTF-8, compressed by suffix. The file changes only once every line is written."""
    lines = iter(lines)
    with writing(path) as file, compression.compressing(file, Path(path).suffix) as stream:
        while batch := list(islice(lines, 1000)):
            stream.write(("\n".join(batch) + "\n").encode())


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give an open file, which replaces the one at `path` if the block succeeds.

    It keeps no backup, so `path` must be mtfarm's own or a draft from `client/files/outputs.py`.
    """
    path = Path(path).expanduser()
    with explaining(path), replacing(path) as draft, draft.open("wb") as file:
        yield file


def _lines(chunks: Iterator[bytes], name: str, encoding: str | None) -> Iterator[str]:
    codec = find_encoding(encoding or "utf-8")
    done, rest = 0, ""
    try:
        texts, codec = webencodings.iter_decode(chunks, codec, errors="strict")
        for text in texts:
            if not done and not rest and _UTF16_START.match(text):
                raise _utf16_error(name)
            *lines, rest = (text := rest + text).split("\n")
            if len(text) <= MAX_LINE_CHARS and "\r" not in text and "\ufeff" not in text:
                done += len(lines)
                yield from map(partial(unicodedata.normalize, "NFC"), lines)
                continue
            for line in lines:
                done += 1
                if _too_long(line):
                    raise _length_error(f"{name}, line {done:,}", line)
                yield _normalize(line)
            if _too_long(rest):
                raise _length_error(f"{name}, line {done + 1:,}", rest)
    except UnicodeDecodeError as error:
        if not done and _UTF16_START.match(error.object[:16].decode("latin-1")):
            raise _utf16_error(name) from None
        raise bad_byte(name, done, error, codec.name) from None
    if not done and rest.count("\r") > 1:
        raise InputError(f"{name} ends its lines with CR alone. Save it with LF or CRLF.")
    if rest:
        yield _normalize(rest)


def bad_byte(name: str, lines: int, error: UnicodeDecodeError, encoding: str) -> InputError:
    """Return the error for an undecodable byte. `lines` lines came before the failing chunk."""
    lines += error.object[: error.start].decode(error.encoding, "replace").count("\n")
    return InputError(
        f"{name}, line {lines + 1:,}: byte 0x{error.object[error.start]:02X} is not valid "
        f"{encoding.upper()}. Save the file as UTF-8, or name its encoding, as in "
        "encoding='windows-1252'."
    )


def find_encoding(label: str) -> webencodings.Encoding:
    """The encoding that the web or Python knows by this name."""
    try:
        if found := webencodings.lookup(label):
            return found
        "".encode(label)  # Refuses codecs such as base64.
        codec = codecs.lookup(label)
        return webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)
    except (LookupError, ValueError, AttributeError):
        raise InputError(
            f"encoding={label!r} is not known. Use a name such as 'utf-8', 'windows-1252', "
            "'utf-16le' or 'shift_jis'."
        ) from None


def _normalize(line: str) -> str:
    return unicodedata.normalize("NFC", line.rstrip("\r").lstrip("\ufeff"))


def _too_long(line: str) -> bool:
    return len(line) - line.endswith("\r") > MAX_LINE_CHARS


def _length_error(where: str, line: str) -> InputError:
    remedy = "Save it with LF or CRLF, not CR alone" if line.count("\r") > 1 else "Split it"
    return InputError(
        f"{where} is longer than the limit of {MAX_LINE_CHARS:,} characters a line. {remedy}."
    )


def _utf16_error(name: str) -> InputError:
    return InputError(
        f"{name}, line 1: this looks like UTF-16 without a byte-order mark, or UTF-32. "
        "Save the file as UTF-8, or pass encoding='utf-16le' or encoding='utf-16be'."
    )
