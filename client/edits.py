"""Sparing what people have changed in an earlier output.

The store has an empty file for the hash of each output, so any other content is someone's work.
"""

import hashlib
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from mtfarm.core.text.reading import read_chunks
from mtfarm.db.store import Store


def _keep_if_edited(store: Store, file: Path, note: str) -> None:
    if file.is_file() and file.stat().st_size and not store.exists(_mark(file)):
        copies = (file.with_name(f"{file.name}.{number}.bak") for number in count(1))
        shutil.copy2(file, copy := next(copy for copy in copies if not copy.exists()))
        message = f"{file} was not as mtfarm wrote it, so it is kept as {copy.name}. {note}"
        warnings.warn(message.strip(), stacklevel=2)


@contextmanager
def sparing_edits(store: Store, file: Path, note: str = "", *, ours: bool = True) -> Iterator[None]:
    """Round the writing of a file. It is not `ours` if it takes in someone's work."""
    _keep_if_edited(store, file, note)
    yield
    if ours and file.is_file():
        store.write(_mark(file), b"")


def _mark(file: Path) -> str:
    return f"written/{file_hash(file)}"


def file_hash(file: Path) -> str:
    digest = hashlib.sha256()
    for chunk in read_chunks(file):
        digest.update(chunk)
    return digest.hexdigest()
