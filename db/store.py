"""The artifact store: immutable files in a folder or on S3, checked against their hashes.

A job's result is JSON in which each file appears as a `Blob`. Paths in the store:

    texts/<hash>                           a chunk of imported lines
    imports/<hash>/<name>                  a model that a client has converted
    jobs/<id>/<attempt>/<name>             what an attempt produced
    checkpoints/<id>/<attempt>.<n>/<name>  where an unfinished job resumes
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, cast

from mtfarm.core.errors import InputError

#: A file of this many bytes is checked once on each machine, and a smaller one at every read.
_LARGE = 1 << 22


class Blob(TypedDict):
    path: str
    sha256: str
    size: int


class LostBlob(OSError):
    """A stored file is missing or damaged."""


def blobs_in(result: Any) -> Iterator[Blob]:
    """Every file that a result refers to."""
    if isinstance(result, dict) and "sha256" in result:
        yield cast(Blob, result)
    elif isinstance(result, dict | list):
        for part in result.values() if isinstance(result, dict) else result:
            yield from blobs_in(part)


def digest_of(result: Any) -> str:
    """A hash of a result's content, whichever attempt's path its files lie under."""
    content = json.loads(json.dumps(result), object_hook=lambda part: part.get("sha256", part))
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Store:
    """Files from a remote store are read through copies in `cache`."""

    def __init__(self, url: str, cache: Path) -> None:
        self.url = url
        self._cache = cache

    def put(self, file: Path, path: str) -> Blob:
        """Store a file. It is whole and durable before any row can refer to it."""
        blob = Blob(path=path, sha256=_sha256(file), size=file.stat().st_size)
        if self._folder:
            with _replacing(self._folder / path) as partial:
                shutil.copyfile(file, partial)
            self._remember(self._mark(self._folder / path, blob), blob)
        else:
            self._files.put_file(str(file), path)
        return blob

    def put_folder(self, folder: Path, path: str) -> list[Blob]:
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        return [self.put(file, f"{path}/{file.relative_to(folder).as_posix()}") for file in files]

    def put_by_content(self, folder: Path) -> list[Blob]:
        """Store a folder under a path that depends only on its files."""
        content = {file.name: _sha256(file) for file in folder.iterdir()}
        return self.put_folder(folder, f"imports/{digest_of(content)}")

    def fetch(self, blob: Blob) -> Path:
        """A local, read-only file with the blob's content.

        A damaged file is set aside, so that the job that made it runs again when it is needed.
        """
        local = (self._folder or self._cache) / blob["path"]
        if self._matches(local, blob):
            return local
        with suppress(FileNotFoundError):
            if not self._folder:
                with _replacing(local) as partial:
                    self._files.get_file(blob["path"], str(partial))
                if self._matches(local, blob):
                    return local
            self._files.mv(blob["path"], blob["path"] + ".damaged")
            raise LostBlob(f"{blob['path']} in the store is damaged: its checksum differs.")
        raise LostBlob(
            f"{blob['path']} is missing from the store. On a farm, check that MTFARM_STORE is "
            "the same storage for every client and worker."
        )

    def fetch_folder(self, blobs: Sequence[Blob]) -> Path:
        """The local folder that holds the files of one `put_folder`."""
        return Path(os.path.commonpath([self.fetch(blob).parent for blob in blobs]))

    def holds(self, result: Any) -> bool:
        """Whether every file of a result exists. Reading one is what checks its content."""
        return all(self._files.exists(blob["path"]) for blob in blobs_in(result))

    def remove(self, path: str) -> None:
        """Delete a file or folder, if it is there."""
        with suppress(FileNotFoundError):
            self._files.rm(path, recursive=True)

    @cached_property
    def _files(self) -> Any:
        import fsspec

        try:
            system, root = fsspec.url_to_fs(self.url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(
                f"MTFARM_STORE must be a folder, or s3://bucket with the `s3` extra: {error}"
            ) from None
        return fsspec.filesystem("dir", path=root, fs=system)

    @cached_property
    def _folder(self) -> Path | None:
        """The store's own folder, if it has one on this machine."""
        from fsspec.implementations.local import LocalFileSystem

        return Path(self._files.path) if isinstance(self._files.fs, LocalFileSystem) else None

    def _matches(self, file: Path, blob: Blob) -> bool:
        if not file.exists():
            return False
        if not (mark := self._mark(file, blob)).exists():
            if _sha256(file) != blob["sha256"]:
                return False
            self._remember(mark, blob)
        return True

    def _mark(self, file: Path, blob: Blob) -> Path:
        """Where it is noted that the file was checked. Any write to it moves its change time."""
        status = file.stat()
        stamp = f"{status.st_ino}-{status.st_size}-{status.st_ctime_ns}"
        return self._cache / "checked" / f"{blob['sha256']}-{stamp}"

    def _remember(self, mark: Path, blob: Blob) -> None:
        if blob["size"] >= _LARGE:
            with suppress(OSError):  # A cache that can't be written costs only time.
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """A path to write, which becomes `file` once it is on the disk."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb") as stream:
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
