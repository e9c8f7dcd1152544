"""The corrections that clients send, in a JSON Lines file that is also a corpus and a memory."""

import fcntl
import json
import os
import threading
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.errors import InputError
from mtfarm.core.io.durable import explaining, make_folder, sync
from mtfarm.core.text.language_pairs import language_pair
from mtfarm.server.refusals import log


class Correction(NamedTuple):
    source_lang: str
    target_lang: str
    source: str
    target: str


class Corrections:
    """`taken` has them all, the oldest first. It only grows, so any thread may read it."""

    def __init__(self, path: Path) -> None:
        if path.suffix != ".jsonl" or path.is_dir():
            raise InputError(f"--corrections takes a file that ends in .jsonl, not {path}.")
        self.path, self._lock = path.expanduser().absolute(), threading.Lock()
        self.taken = self._read() if self.path.exists() else []

    def add(self, correction: Correction) -> None:
        """Return once it is on the disk. A failed write leaves the file as it was."""
        record = json.dumps(correction._asdict(), ensure_ascii=False).encode() + b"\n"
        with self._lock, explaining(self.path):
            make_folder(self.path.parent)
            with self.path.open("a+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # Another server may have the same file.
                size = file.seek(0, os.SEEK_END)
                if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                    record = b"\n" + record
                try:
                    while record:
                        record = record[file.write(record) :]
                    os.fsync(file.fileno())
                except OSError:
                    file.truncate(size)
                    raise
            if not size:
                sync(self.path.parent)
            self.taken.append(correction)

    def _read(self) -> list[Correction]:
        taken = []
        with self.path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            for number, line in enumerate(file, 1):
                if correction := _parsed(line):
                    taken.append(correction)
                elif line.startswith(b'{"') and not line.endswith((b"\n", b"}")):
                    # A crash cut it off, so its client was never told that it was taken.
                    log.warning("%s ended in half a correction, which is removed.", self.path)
                    os.truncate(self.path, file.tell() - len(line))
                elif line.strip():
                    raise InputError(
                        f"{self.path}, line {number:,} is no correction. Mend or remove it: each "
                        f"line is a JSON object in UTF-8, with {', '.join(Correction._fields)}."
                    )
        return taken


def _parsed(line: bytes) -> Correction | None:
    try:
        record = json.loads(line)
        *langs, source, target = (record[name] for name in Correction._fields)
        return Correction(*language_pair(langs), source.strip(), target.strip())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, InputError):
        return None
