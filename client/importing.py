"""Streams a client's files into the store, once each. Workers never see a path."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.text.reading import read_lines, write_lines
from mtfarm.products import FilePath
from mtfarm.session import Session
from mtfarm.workers.job import Json
from mtfarm.workers.texts import ChunkWriter, write_chunks

#: Raise this when a reader would give other lines for the same file.
_READERS = 1

#: A file that changed this recently could change again within the same tick of its clock.
_SETTLE_NS = 2_000_000_000

Chunks = tuple[Json, ...]


def import_text(session: Session, path: FilePath, encoding: str | None) -> Chunks:
    def read() -> list[list[Json]]:
        return [write_chunks(session.store, read_lines(path, encoding))]

    return _once(session, path, [encoding], read)[0]


def import_table(
    session: Session, path: FilePath, langs: tuple[str, str], encoding: str | None
) -> list[Chunks]:
    def read() -> list[list[Json]]:
        from mtfarm.core.text.tables import read_pairs

        source, target = ChunkWriter(session.store), ChunkWriter(session.store)
        for pair in read_pairs(path, langs, encoding):
            source.write(pair[0])
            target.write(pair[1])
        return [source.finish(), target.finish()]

    return _once(session, path, [encoding, *langs], read)


def _once(
    session: Session, path: FilePath, how: list[str | None], read: Callable[[], list[list[Json]]]
) -> list[Chunks]:
    """Call `read`, unless this very file was read in this way before and its chunks are there."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {path!r:.80}.")
    entry = _cache_entry(session, Path(path).expanduser(), how)
    with suppress(OSError, ValueError):
        if entry and session.store.holds(texts := json.loads(entry.read_bytes())):
            return [tuple(chunks) for chunks in texts]
    texts = read()
    if entry:
        with suppress(InputError):  # A cache that can't be written costs only time.
            write_lines(entry, [json.dumps(texts)])
    return [tuple(chunks) for chunks in texts]


def _cache_entry(session: Session, path: Path, how: list[str | None]) -> Path | None:
    try:
        file = path.stat()
    except (OSError, ValueError):  # The reader explains.
        return None
    if not stat.S_ISREG(file.st_mode) or time.time_ns() - file.st_ctime_ns < _SETTLE_NS:
        return None
    identity = [str(path.absolute()), file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns]
    key = hashlib.sha256(ascii([_READERS, identity, how]).encode()).hexdigest()
    return session.settings.cache / "imports" / key
