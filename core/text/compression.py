"""Compressed files, known by their suffix."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

#: What reading a damaged or truncated file raises.
ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, zstandard.ZstdError)

_READERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_WRITERS: dict[str, Callable[[BinaryIO], Any]] = {
    # Without a name or a time in its header, the same text always gives the same bytes.
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb"),  # noqa: SIM115
    ".zst": lambda file: zstandard.open(file, "wb", closefd=False),
}


def inner_suffix(path: Path) -> str:
    """Return the lower-case suffix, ignoring compression: `.csv` for `Terms.CSV.gz`."""
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in SUFFIXES]
    return suffixes[-1] if suffixes else ""


def read_chunks(file: BinaryIO, suffix: str = "") -> Iterator[bytes]:
    """The file's content, decompressed, a piece at a time."""
    if suffix.lower() == ".zst":
        yield from _zstd_chunks(file)
    else:
        with _READERS.get(suffix.lower(), nullcontext)(file) as stream:
            yield from iter(partial(stream.read, 1 << 16), b"")


def compressing(file: BinaryIO, suffix: str) -> Any:
    """Return a context manager whose stream compresses into `file`, and leaves it open."""
    return _WRITERS.get(suffix.lower(), nullcontext)(file)


def _zstd_chunks(file: BinaryIO) -> Iterator[bytes]:
    """Decompress by frames, because `zstandard.open` takes a truncated file for a whole one."""
    frame, data = None, b""
    while data := data or file.read(1 << 10):  # At most 32 MB once decompressed.
        frame = frame or zstandard.ZstdDecompressor().decompressobj()
        yield frame.decompress(data)
        frame, data = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame:
        raise EOFError("Compressed file ended before the end-of-stream marker was reached")
