"""Writing files so that a failure, an interrupt or a power cut leaves the old content or the new.

New content goes into a hidden draft beside its file. The draft is flushed to the disk and renamed
over the file, and then the folder is flushed, since a rename is a change to the folder.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from mtfarm.core.errors import InputError

DRAFT_SUFFIX = ".part"

#: The failures that are the disk's. Any other is a fault of the path.
_DISK_FAULTS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Give a path to write, which atomically and durably becomes `file` if the block succeeds."""
    with drafting(file) as draft:
        yield draft
        commit(draft, file)


@contextmanager
def drafting(file: Path) -> Iterator[Path]:
    """Give a path beside `file` to write. It is deleted afterwards, unless it is committed."""
    make_folder(file.parent)
    draft = draft_beside(file)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def commit(draft: Path, file: Path) -> None:
    sync(draft)
    draft.replace(file)
    sync(file.parent)


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn the system's error in writing `path` into one line that names the path and the cause."""
    try:
        yield
    except OSError as error:
        # One without a number is mtfarm's own, and a closed pipe only means that its reader left.
        if error.errno in (None, errno.EPIPE):
            raise
        message = f"{path} cannot be written: {error.strerror}."
        if error.errno not in _DISK_FAULTS:
            raise InputError(message) from None
        explained = OSError(message)
        explained.errno = error.errno
        raise explained from None


def draft_beside(file: Path) -> Path:
    """A new hidden name in the folder of `file`, and so on its file system."""
    return file.with_name(f".{os.urandom(8).hex()}{DRAFT_SUFFIX}")


def backup_names(path: Path) -> Iterator[Path]:
    """`NAME.1.bak`, `NAME.2.bak` and so on, without end."""
    return (path.with_name(f"{path.name}.{number}.bak") for number in count(1))


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents, durably."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    for path in reversed(missing):
        path.mkdir(exist_ok=True)
        sync(path.parent)


def sync(path: Path) -> None:
    """Flush a file's content, or a folder's list of names, to the disk."""
    # A folder may be writable and not readable, and some network file systems flush no folders.
    with suppress(PermissionError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
        finally:
            os.close(descriptor)


def sync_tree(folder: Path) -> None:
    """Flush a folder and all that is in it. After renaming it into place, `sync` its parent."""
    for path in (*folder.rglob("*"), folder):
        sync(path)
