"""Tells mtfarm's own earlier outputs from people's work, and keeps a backup of the latter.

For each output the store has an empty file, `written/<hash of its path>/<hash of its content>`.
Other content at that path is someone's work. So is a file that has since been read as an input,
by any user of the farm, because reading it removes the marks of its path.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mtfarm.calls.arguments import FilePath, check_path
from mtfarm.core.io.checksums import file_hash
from mtfarm.core.io.durable import backup_names
from mtfarm.db.store import Store, StoreFault


def note_output(store: Store, file: Path, digest: str) -> None:
    """Record that mtfarm writes the content with this hash to `file`."""
    with suppress(StoreFault):  # A missing mark costs only a backup.
        store.write(f"{_marks(file)}/{digest}", b"")


def note_inputs(store: Store, paths: Iterable[FilePath]) -> None:
    """Record that these files were read, so that no save replaces one without a backup."""
    for file in map(check_path, paths):
        if os.path.isfile(file) and store.exists(marks := _marks(file)):  # noqa: PTH113
            store.remove(marks)


def is_own_output(store: Store, file: Path, digest: str) -> bool:
    """Whether mtfarm wrote this content to `file`. Release 0.1.0 marked only the content."""
    with suppress(StoreFault):
        return store.exists(f"{_marks(file)}/{digest}") or store.exists(f"written/{digest}")
    return False


def backup_name(file: Path, digest: str) -> tuple[Path, bool]:
    """The first `NAME.N.bak` that is free or already has the file's content, and whether it is new.

    A new name is taken by creating an empty file, so that two saves at once cannot share it.
    """
    size = file.stat().st_size
    for backup in backup_names(file):
        with suppress(FileExistsError):
            backup.touch(exist_ok=False)
            break
        with suppress(OSError):
            is_alike = not backup.is_symlink() and backup.stat().st_size == size
            if is_alike and file_hash(backup) == digest:
                return backup, False
    return backup, True


def _marks(file: Path) -> str:
    return f"written/{hashlib.sha256(os.fsencode(file.resolve())).hexdigest()}"
