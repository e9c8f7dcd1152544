"""The artifact store: immutable files in a folder or on S3, checked against their hashes.

A job's result is JSON in which each file appears as a `Blob`. Paths in the store:

    texts/<hash>                           a chunk of lines, or a document
    imports/<hash>/<name>                  a model that a client has converted
    jobs/<id>/<attempt>/<name>             what an attempt produced
    checkpoints/<id>/<attempt>.<n>/<name>  where an unfinished job resumes
    farms/<id>                             marks the store of a shared farm
"""

import hashlib
import json
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, cast

from mtfarm.core.errors import InputError
from mtfarm.db.cache import Cache

#: A file of this many bytes is checked once on each machine, and a smaller one at every read.
_LARGE = 1 << 22

#: S3 deletes at most this many keys in one request.
_KEYS = 1000

_SHARING = (
    ". Every user of a store must be able to write all its folders. To share it with a group: "
    "chgrp -R GROUP STORE; chmod -R g+rwX STORE; find STORE -type d -exec chmod g+s {} +"
)


class Blob(TypedDict):
    path: str
    sha256: str
    size: int


class LostBlob(OSError):
    """A stored file is missing or damaged."""

    def __init__(self, path: str, how: str = "missing") -> None:
        super().__init__(f"{path} in the store is {how}.")
        self.path = path


class StoreFault(OSError):
    """The store cannot be reached, read or written just now."""


def blobs_in(result: Any) -> Iterator[Blob]:
    """Every file that a result refers to."""
    if is_blob(result):
        yield cast(Blob, result)
    elif isinstance(result, dict | list):
        for part in result.values() if isinstance(result, dict) else result:
            yield from blobs_in(part)


def digest_of(result: Any) -> str:
    """A hash of a result's content, whichever attempt's path its files lie under."""
    content = json.loads(json.dumps(result), object_hook=lambda p: p["sha256"] if is_blob(p) else p)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Store:
    """Files from a remote store are read through copies in `cache`, of `cache_bytes` in all."""

    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        self.url = url
        self._marks = cache / "checked"
        self._cache = Cache(cache / "store", cache_bytes)
        self._copies = self._cache.files / hashlib.sha256(url.encode()).hexdigest()[:12]

    @cached_property
    def folder(self) -> Path | None:
        """The store's own folder, if it has one on this machine."""
        from fsspec.implementations.local import LocalFileSystem

        return Path(self._files.path) if isinstance(self._files.fs, LocalFileSystem) else None

    def put(self, file: Path, path: str, *, final: bool = False) -> Blob:
        """Store a file. It is whole and durable before any row can refer to it.

        A `final` file is never written again, so the store may link to it and spare the copy.
        """
        size = file.stat().st_size
        with ThreadPoolExecutor(1) as pool:
            digest = pool.submit(_sha256, file)
            with self._reaching():
                if self.folder:
                    with _adding(self.folder, path) as partial:
                        if not (final and size >= _LARGE and _linked(file, partial)):
                            shutil.copyfile(file, partial)
                else:
                    self._files.put_file(str(file), path)
        blob = Blob(path=path, sha256=digest.result(), size=size)
        if self.folder:
            with self._reaching():
                self._remember(self._mark(self.folder / path, blob), blob)
        return blob

    def put_folder(self, folder: Path, path: str, *, final: bool = False) -> list[Blob]:
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        return [
            self.put(file, f"{path}/{file.relative_to(folder).as_posix()}", final=final)
            for file in files
        ]

    def put_by_content(self, folder: Path, files: Sequence[Path] = ()) -> list[Blob]:
        """Store a folder, or these files of it, under a path that depends only on them."""
        files = files or sorted(file for file in folder.rglob("*") if file.is_file())
        content = {file.relative_to(folder).as_posix(): _sha256(file) for file in files}
        top = f"imports/{digest_of(content)}"
        blobs = [
            Blob(path=f"{top}/{name}", sha256=digest, size=file.stat().st_size)
            for file, (name, digest) in zip(files, content.items(), strict=True)
        ]
        pairs = zip(files, blobs, strict=True)
        return [blob if self.holds(blob) else self.put(file, blob["path"]) for file, blob in pairs]

    def put_bytes(self, content: bytes) -> Blob:
        """Store text under its hash, unless it is there."""
        digest = hashlib.sha256(content).hexdigest()
        if not self.exists(path := f"texts/{digest}"):
            self.write(path, content)
        return Blob(path=path, sha256=digest, size=len(content))

    def write(self, path: str, content: bytes) -> None:
        with self._reaching():
            if self.folder:
                with _adding(self.folder, path) as partial:
                    partial.write_bytes(content)
            else:
                self._files.pipe_file(path, content)

    def fetch(self, blob: Blob) -> Path:
        """A local, read-only file with the blob's content. The cache keeps it until `release`."""
        if not self.folder:
            self._cache.pin(self._copies / blob["path"])
        return self._local(blob)

    def fetch_folder(self, blobs: Sequence[Blob]) -> Path:
        """The local folder that holds the files of one `put_folder`."""
        return Path(os.path.commonpath([self.fetch(blob).parent for blob in blobs]))

    def read(self, blob: Blob) -> bytes:
        """The cache need not keep the file, so a text that is larger than it can stream through."""
        with suppress(FileNotFoundError):
            return self._local(blob).read_bytes()
        return self.fetch(blob).read_bytes()

    def release(self) -> None:
        self._cache.release()

    def exists(self, path: str) -> bool:
        with self._reaching():
            return bool(self._files.exists(path))

    def missing(self, result: Any) -> Iterator[str]:
        """The files of a result that do not exist. Reading one is what checks its content."""
        paths = dict.fromkeys(blob["path"] for blob in blobs_in(result))
        return (path for path in paths if not self.exists(path))

    def holds(self, result: Any) -> bool:
        return not any(self.missing(result))

    def listing(self, folder: str) -> dict[str, tuple[int, float]]:
        """The size of each file under a folder, and when it was written."""
        with self._reaching():
            found = self._files.find(folder, detail=True)
        return {path: (file["size"], _written(file)) for path, file in found.items()}

    def remove(self, path: str) -> None:
        """Delete a file or folder, if it is there."""
        with self._reaching(), suppress(FileNotFoundError):
            self._files.rm(path, recursive=True)

    def remove_files(self, paths: Sequence[str]) -> dict[str, str]:
        """Delete files. Returns the cause for each one that was refused, and is still there."""
        with self._reaching():
            if not self.folder and "s3" in self._files.fs.protocol:
                return self._remove_keys(paths)
            refused = {}
            for path in paths:
                try:
                    with suppress(FileNotFoundError):
                        self._files.rm_file(path)
                except OSError as error:
                    refused[path] = error.strerror or str(error)
                with suppress(OSError):  # Its folders go once they are empty.
                    for folder in Path(path).parents[:-2] if self.folder else ():
                        (cast(Path, self.folder) / folder).rmdir()
            return refused

    def _remove_keys(self, paths: Sequence[str]) -> dict[str, str]:
        """S3 lists the keys that it refused within a successful answer, which s3fs discards."""
        s3, root, refused = self._files.fs, self._files.path, {}
        for start in range(0, len(paths), _KEYS):
            batch = {s3.split_path(f"{root}/{p}")[1]: p for p in paths[start : start + _KEYS]}
            request = {"Objects": [{"Key": key} for key in batch], "Quiet": True}
            try:
                answer = s3.call_s3("delete_objects", Bucket=s3.split_path(root)[0], Delete=request)
            except PermissionError as error:
                refused |= dict.fromkeys(batch.values(), str(error))
            else:
                for refusal in answer.get("Errors", ()):
                    refused[batch[refusal["Key"]]] = refusal.get("Message") or refusal["Code"]
        return refused

    def _local(self, blob: Blob) -> Path:
        """A damaged file is set aside, so that it is missing from then on."""
        path = blob["path"]
        local = (self.folder or self._copies) / path
        with self._reaching():
            if not self.folder and self._matches(local, blob):
                self._cache.touch(local)
                return local
            if not self.exists(path):
                raise LostBlob(path)
            if self.folder and self._matches(local, blob):
                return local
            # One bad download says nothing of the stored file.
            if not self.folder and (self._download(blob, local) or self._download(blob, local)):
                return local
            self._files.mv(path, f"{path}.damaged")
        raise LostBlob(path, "damaged: its checksum differs")

    def _download(self, blob: Blob, local: Path) -> bool:
        self._cache.make_room(blob["size"])
        with _replacing(local) as partial:
            self._files.get_file(blob["path"], str(partial))
            if sound := _sha256(partial) == blob["sha256"]:
                self._remember(self._mark(partial, blob), blob)
        return sound

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Each kind of storage has errors of its own."""
        try:
            yield
        except (LostBlob, StoreFault, InputError):
            raise
        except Exception as error:
            hint = _SHARING if isinstance(error, PermissionError) and self.folder else ""
            raise StoreFault(f"The store {self.url} failed: {error}{hint}") from error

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

    def _matches(self, file: Path, blob: Blob) -> bool:
        try:
            if not (mark := self._mark(file, blob)).exists():
                if _sha256(file) != blob["sha256"]:
                    return False
                self._remember(mark, blob)
        except FileNotFoundError:
            return False
        return True

    def _mark(self, file: Path, blob: Blob) -> Path:
        """Where it is noted that the file was checked. A write to it moves its time."""
        status = file.stat()
        stamp = f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"
        return self._marks / f"{blob['sha256']}-{stamp}"

    def _remember(self, mark: Path, blob: Blob) -> None:
        if blob["size"] >= _LARGE:
            with suppress(OSError):  # A cache that can't be written costs only time.
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()


def is_blob(part: Any) -> bool:
    return isinstance(part, dict) and part.keys() == Blob.__required_keys__


def _written(file: dict[str, Any]) -> float:
    """From what fsspec lists, which each kind of storage names in its own way. Else it is new."""
    moment = file.get("mtime") or file.get("LastModified") or file.get("created") or time.time()
    return moment.timestamp() if isinstance(moment, datetime) else float(moment)


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _linked(file: Path, name: Path) -> bool:
    """Give a file a second name, if it has no other, and a copy there would have its access."""
    name.touch()
    ours, new = (
        (status.st_dev, status.st_mode, status.st_uid, status.st_gid, status.st_nlink)
        for status in (file.lstat(), name.stat())
    )
    with suppress(OSError):
        if ours == new:
            name.unlink()
            name.hardlink_to(file)
            return True
    return False


@contextmanager
def _adding(root: Path, path: str) -> Iterator[Path]:
    """As `_replacing`, but whatever the umask, all who may use `root` may use what is added."""
    root.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(root.stat().st_mode)
    for folder in reversed(Path(path).parents[:-1]):
        with suppress(FileExistsError):
            (root / folder).mkdir()
            _grant(root / folder, mode)
    with _replacing(root / path) as partial:
        yield partial
        _grant(partial, mode & 0o044)


def _grant(path: Path, bits: int) -> None:
    if bits & ~(mode := stat.S_IMODE(path.stat().st_mode)):
        with suppress(OSError):  # Some mounts have no modes to change.
            path.chmod(mode | bits)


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
