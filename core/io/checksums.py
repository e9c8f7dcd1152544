"""The checksum by which the store, saved systems and outputs know a file's content."""

import hashlib
from pathlib import Path


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
