"""A machine's copies of a remote store's files, kept within a size by dropping the least recent.

All processes of the machine share it, and take `lock` in turn. Each lists the files that it is
using in a file of `pins`, which counts for as long as that process keeps it locked.
"""

import os
import shutil
import time
import uuid
import weakref
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TextIO

from mtfarm.core.io.durable import DRAFT_SUFFIX
from mtfarm.core.io.locks import locked, try_lock

#: Making room frees this much more, so that the next files need no look at the whole cache.
_HEADROOM = 0.1

#: The cache gives way before its disk has fewer free bytes than this.
_SPARE = 256 << 20

#: A download that has not grown for this many seconds is taken to be dead.
_ABANDONED = 3600


class Cache:
    def __init__(self, folder: Path, limit: int) -> None:
        self.files, self._folder, self._limit = folder / "files", folder, limit
        self._pins: TextIO | None = None

    def pin(self, file: Path) -> None:
        """Keep a file, whether or not it is here yet, until `release`."""
        with self._locked():
            if not self._pins:
                self._pins = (self._folder / "pins" / uuid.uuid4().hex).open("a")
                weakref.finalize(self, self._pins.close)
                try_lock(self._pins)  # No other process can have seen it yet.
            print(file.relative_to(self.files), file=self._pins, flush=True)

    def release(self) -> None:
        if self._pins:
            self._pins.truncate(0)

    def touch(self, file: Path) -> None:
        with suppress(OSError):
            os.utime(file, ns=(time.time_ns(), file.stat().st_mtime_ns))

    def make_room(self, size: int) -> None:
        """Count a file that is about to come. Only files in use can overfill the cache or disk."""
        with self._locked() as ledger:
            # A ledger that is new or damaged is counted again.
            total = int(text) if (text := ledger.read()).isdecimal() else self._shrink(self._limit)
            limit = min(self._limit, total + shutil.disk_usage(self._folder).free - _SPARE)
            if total + size > limit:
                total = self._shrink(int((1 - _HEADROOM) * limit) - size)
            ledger.truncate(0)
            ledger.write(str(total + size))

    def _locked(self) -> AbstractContextManager[TextIO]:
        """The lock is also the ledger, which has the bytes of all the files or more."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)  # It holds people's texts.
        (self._folder / "pins").mkdir(exist_ok=True)
        return locked(self._folder / "lock")

    def _shrink(self, target: int) -> int:
        pinned, files = self._pinned(), []
        for folder, _, names in os.walk(self.files):
            for file in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    files.append((file.stat(), file))
        total = sum(status.st_size for status, _ in files)
        for status, file in sorted(files, key=lambda entry: entry[0].st_atime_ns):
            arriving = file.suffix == DRAFT_SUFFIX and time.time() - status.st_mtime < _ABANDONED
            if total > target and file not in pinned and not arriving:
                file.unlink(missing_ok=True)
                total -= status.st_size
        return total

    def _pinned(self) -> set[Path]:
        pinned: set[Path] = set()
        for file in (self._folder / "pins").iterdir():
            with file.open("r+") as pins:
                if try_lock(pins):
                    file.unlink()
                else:
                    pinned.update(self.files / line for line in pins.read().splitlines())
        return pinned
