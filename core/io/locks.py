"""Locks on files, which the system frees when their holder dies.

These are `flock`'s. Lock libraries empty or delete their files, and ours have content.
"""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

_POLL_SECONDS = 0.05


class Busy(Exception):
    """Another holder kept a lock for longer than the caller would wait."""


def try_lock(file: IO[Any]) -> bool:
    """Lock an open file until it is closed, unless another has it locked."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, seconds: float | None = None) -> Iterator[TextIO]:
    """Open a file to read and append, and hold its lock. Wait for ever, or for `seconds`."""
    with path.open("a+", errors="replace") as file:
        if seconds is None:
            fcntl.flock(file, fcntl.LOCK_EX)
        else:
            deadline = time.monotonic() + seconds
            while not try_lock(file):
                if time.monotonic() >= deadline:
                    raise Busy(path)
                time.sleep(_POLL_SECONDS)
        try:
            file.seek(0)
            yield file
            file.flush()
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # Closing would leave it to a child forked meanwhile.
