"""The lock that allows one pool for each home, and the note that its holder keeps in it."""

import json
import os
import signal
import socket
from contextlib import suppress
from io import FileIO
from typing import Any

import psutil

from mtfarm.core.io.forks import after_fork, unforked
from mtfarm.core.io.locks import try_lock
from mtfarm.db.lockers import Locker, lockers
from mtfarm.workers.runtime.settings import Settings

#: A note is padded to this many bytes, so that a new one needs no more of a disk that is full.
_NOTE_BYTES = 4096


class PoolLock:
    """A lock on whichever file has the lock's path, so it can be taken from a suspended process."""

    def __init__(self, settings: Settings) -> None:
        self.path = settings.pool_lock
        self._store = settings.store
        self._file: FileIO | None = None
        self._locked: os.stat_result | None = None
        # A child that kept the file open would keep it locked after its parent's death.
        after_fork(self, PoolLock.release)

    @property
    def held(self) -> bool:
        if locked := self._locked:
            with suppress(FileNotFoundError):
                return os.path.samestat(locked, self.path.stat())
        return False

    def acquire(self) -> bool:
        """Take the lock, unless another pool has it."""
        with unforked():
            self.release()
            self._file = file = FileIO(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666), "r+")
        if not try_lock(file):
            self.release()
            return False
        self._locked = os.fstat(file.fileno())
        self.leave_note(None)
        return self.held

    def release(self) -> None:
        with unforked():
            file, self._file, self._locked = self._file, None, None
            if file:
                file.close()

    def leave_note(self, fault: str | None) -> None:
        """Tell the other clients who holds the lock, and what keeps it from running jobs."""
        note = {"pid": os.getpid(), "host": socket.gethostname(), "fault": fault}
        if self._file:
            with suppress(OSError):
                os.pwrite(self._file.fileno(), json.dumps(note).encode().ljust(_NOTE_BYTES), 0)

    def note(self) -> dict[str, Any]:
        """The `pid`, `host` and `fault` of the pool that last held the lock, or else nothing."""
        with suppress(OSError, ValueError):
            return dict(json.loads(self.path.read_bytes()))
        return {}

    def holder(self) -> Locker | None:
        """The process that holds the lock, if it is this user's and on this machine."""
        return next(iter(lockers(self.path)), None)

    def evict(self, holder: Locker) -> None:
        """Free the lock of a suspended pool, and end its runners, which may be filling a GPU."""
        self.path.unlink()
        with suppress(psutil.Error):
            for child in psutil.Process(holder.pid).children():
                with suppress(psutil.Error, ProcessLookupError):
                    if {"mtfarm.workers.runtime.runner", self._store} <= {*child.cmdline()}:
                        os.killpg(child.pid, signal.SIGKILL)
