"""Replacing a folder so that a failure, an interrupt or a power cut loses neither it nor the new.

A rename cannot replace a folder that has files, so Linux exchanges the two in one step. Where the
file system cannot, as on NFS, the old one is renamed first. Either way it becomes `NAME.1.bak`.
"""

import ctypes
import errno
import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mtfarm.core.io.durable import backup_names, draft_beside, make_folder, sync, sync_tree

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def replacing_folder(folder: Path, why_keep: Callable[[Path], str | None]) -> Iterator[Path]:
    """Give an empty folder to fill, which durably becomes `folder` if the block succeeds.

    The old folder is deleted, unless `why_keep` then gives a reason, which goes into a warning.
    """
    make_folder((folder := folder.resolve()).parent)
    (draft := draft_beside(folder)).mkdir()
    try:
        if folder.exists():
            shutil.copymode(folder, draft)
        yield draft
        sync_tree(draft)
        old = _put_in_place(draft, folder)
        sync(folder.parent)
        if old and (reason := why_keep(old)):
            warnings.warn(f"The earlier {folder} is kept as {old.name}: {reason}.", stacklevel=3)
        elif old:
            old.rename(draft)  # Hidden, what a crash leaves of it cannot pass for a backup.
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _put_in_place(draft: Path, folder: Path) -> Path | None:
    """Make `draft` the folder, and return where the old one is now, if there was one."""
    if not folder.exists():
        draft.rename(folder)
        return None
    backup = draft.rename(_reserve_backup(folder))
    try:
        _exchange(backup, folder)
    except OSError as error:
        backup.rename(draft)
        if error.errno not in (errno.EINVAL, errno.ENOSYS):
            raise
        try:
            folder.rename(backup)
            draft.rename(folder)
        finally:
            if not folder.exists():
                backup.rename(folder)
    return backup


def _reserve_backup(folder: Path) -> Path:
    """Create an empty folder under the first backup name that is free."""
    names = backup_names(folder)
    while True:
        with suppress(FileExistsError):
            (backup := next(names)).mkdir()
            return backup


def _exchange(one: Path, other: Path) -> None:
    renameat2 = ctypes.CDLL(None, use_errno=True).renameat2
    if renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE):
        raise OSError(code := ctypes.get_errno(), os.strerror(code), str(other))
