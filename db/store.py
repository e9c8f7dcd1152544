"""The artifact store: immutable files in a folder or on S3, checked against their hashes.

A job's result is JSON in which each file appears as a `Blob`. Paths in the store:

    texts/<hash>                           a chunk of lines, or a document
    imports/<hash>/<name>                  a model that a client has converted
    jobs/<id>/<attempt>/<name>             what an attempt produced
    checkpoints/<id>/<attempt>.<n>/<name>  where an unfinished job resumes
    farms/<id>                             marks the store of a shared farm
    damaged/<path>                         a file that proved to be damaged; never deleted

A file is lost only if the store is there and says that the file is absent, or if two whole reads
agree on other content. Any other trouble is a `StoreFault`, which may pass.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypedDict, cast

from mtfarm.core.errors import InputError
from mtfarm.core.io.checksums import file_hash
from mtfarm.core.io.durable import commit, drafting
from mtfarm.db.cache import Cache
from mtfarm.db.storage import Folder, Listing, Remote, storage_at

#: A file of this many bytes is checked once on each machine, and a smaller one at every read.
_LARGE = 1 << 22

#: A store that has been used has one of these folders, and a bare mount point has none.
_TOP_FOLDERS = ("farms", "texts", "jobs", "imports", "checkpoints", "damaged")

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
        self._storage = storage_at(url)
        #: The store's own folder, if it has one on this machine.
        self.folder = self._storage.root if isinstance(self._storage, Folder) else None
        #: Whether it is a local farm's, which lies beside that farm's cache and database.
        self.in_home = self.folder is not None and self.folder.parent == cache.parent
        key = hashlib.sha256(os.fsencode(url)).hexdigest()[:12]
        self._marks = cache / "checked"
        #: Exists once this machine has seen files in the store.
        self._seen = self._marks / f"store-{key}"
        self._cache = Cache(cache / "store", cache_bytes)
        self._copies = self._cache.files / key

    def put(self, file: Path, path: str, *, final: bool = False) -> Blob:
        """Store a file. It is whole and durable before any row can refer to it.

        A `final` file is never written again, so the store may link to it and spare the copy.
        """
        size = file.stat().st_size
        with ThreadPoolExecutor(1) as pool:
            digest = pool.submit(file_hash, file)
            with self._using(path):
                self._storage.put(file, path, link=final and size >= _LARGE)
        blob = Blob(path=path, sha256=digest.result(), size=size)
        if self.folder:
            with self._reaching():
                self._remember(self._mark((self.folder / path).stat(), blob), blob)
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
        content = {file.relative_to(folder).as_posix(): file_hash(file) for file in files}
        top = f"imports/{digest_of(content)}"
        blobs = [
            Blob(path=f"{top}/{name}", sha256=digest, size=file.stat().st_size)
            for file, (name, digest) in zip(files, content.items(), strict=True)
        ]
        return [
            blob if self.exists(blob["path"]) else self.put(file, blob["path"])
            for file, blob in zip(files, blobs, strict=True)
        ]

    def put_bytes(self, content: bytes) -> Blob:
        """Store text under its hash, unless it is there."""
        digest = hashlib.sha256(content).hexdigest()
        if not self.exists(path := f"texts/{digest}"):
            self.write(path, content)
        return Blob(path=path, sha256=digest, size=len(content))

    def write(self, path: str, content: bytes) -> None:
        with self._using(path):
            self._storage.write(path, content)

    def fetch(self, blob: Blob) -> Path:
        """A local, read-only file with the blob's content. The cache keeps it until `release`."""
        with self._reaching():
            if not self.folder:
                self._cache.pin(self._copies / blob["path"])
            return self._local(blob)

    def fetch_folder(self, blobs: Sequence[Blob]) -> Path:
        """The local folder that holds the files of one `put_folder`."""
        return Path(os.path.commonpath([self.fetch(blob).parent for blob in blobs]))

    def read(self, blob: Blob) -> bytes:
        """The cache need not keep the file, so a text that is larger than it can stream through."""
        with self._reaching():
            with suppress(FileNotFoundError):
                return self._local(blob).read_bytes()
            return self.fetch(blob).read_bytes()

    def release(self) -> None:
        self._cache.release()

    def exists(self, path: str) -> bool:
        """Whether the path is there just now. Only `missing` can tell that a file is lost."""
        with self._reaching():
            found = self._storage.size(path) is not None
        if found:
            self._note_seen(path)
        return found

    def missing(self, result: Any) -> Iterator[str]:
        """The files of a result that are lost. Raises `StoreFault` if the store cannot tell.

        It takes one look at each file that is there. Reading one is what checks its content.
        """
        return filter(self._is_lost, dict.fromkeys(blob["path"] for blob in blobs_in(result)))

    def holds(self, result: Any) -> bool:
        return not any(self.missing(result))

    def listing(self, folder: str) -> Listing:
        """The size of each file under a folder, and when it was written."""
        with self._using(folder, adding=False):
            return self._storage.listing(folder)

    def remove(self, path: str) -> dict[str, str]:
        """Delete a file or folder, if it is there. Returns what `remove_files` does."""
        with self._using(path, adding=False):
            return self._storage.remove(path)

    def remove_files(self, paths: Sequence[str]) -> dict[str, str]:
        """Delete files. Returns the cause for each one that was refused, and is still there."""
        with self._using("", adding=False):
            return self._storage.remove_files(paths)

    def _is_lost(self, path: str) -> bool:
        if self.exists(path):
            return False
        self._check_mounted()
        return not self.exists(path)  # The store may have come back since the first look.

    def _check_mounted(self) -> None:
        """Raise if the store is vacant, as a mount point is while nothing is mounted on it."""
        if any(map(self.exists, _TOP_FOLDERS)):
            return
        # A home is mounted, since its database is open. So a store that it lacks was deleted.
        if not (self.in_home and self._storage.size("") is None):
            raise StoreFault(
                f"The store {self.url} has none of its files. Check that it is mounted. "
                "If they are gone for good, create an empty folder named jobs in it."
            )

    @contextmanager
    def _using(self, path: str, *, adding: bool = True) -> Iterator[None]:
        """Refuse a folder that has become vacant, where a mount would later hide what we write.

        A new database may claim any folder, so its markers are exempt.
        """
        with self._reaching():
            if self.folder and not path.startswith("farms") and os.access(self._seen, os.F_OK):
                self._check_mounted()
            yield
        if adding:
            self._note_seen(path)

    def _note_seen(self, path: str) -> None:
        with suppress(OSError):
            if path.startswith(_TOP_FOLDERS) and not self._seen.exists():
                self._marks.mkdir(parents=True, exist_ok=True)
                self._seen.touch()

    def _local(self, blob: Blob) -> Path:
        path = blob["path"]
        local = (self.folder or self._copies) / path
        if not self.folder:
            with suppress(OSError):  # A copy that is absent or unreadable is fetched again.
                if self._digest(local, blob) == blob["sha256"]:
                    self._cache.touch(local)
                    return local
        if self._is_lost(path):
            raise LostBlob(path)
        read = self._digest if self.folder else self._download
        if (first := read(local, blob)) == blob["sha256"]:
            return local
        # One bad read says nothing of the stored file.
        if (second := read(local, blob)) == blob["sha256"]:
            return local
        if first is None or first != second:
            raise OSError(f"{path} could not be read whole, and the same twice.")
        self._set_aside(path)
        raise LostBlob(path, f"damaged: its checksum differs. It is kept as damaged/{path}")

    def _set_aside(self, path: str) -> None:
        """Move a damaged file to where `gc` does not look, so that it is missing from then on."""
        try:
            with suppress(FileNotFoundError):  # Another reader was first.
                self._storage.move(path, f"damaged/{path}")
        except OSError as error:
            raise OSError(f"{path} is damaged, and cannot be set aside: {error}") from error

    def _digest(self, file: Path, blob: Blob) -> str | None:
        """The hash of a file's content, or `None` if the read ended before the file did."""
        with file.open("rb") as stream:
            if os.access(mark := self._mark(os.fstat(stream.fileno()), blob), os.F_OK):
                return blob["sha256"]
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
            if digest == blob["sha256"]:
                self._remember(mark, blob)
                return digest
            if hasattr(os, "posix_fadvise"):  # The next read must not come from the page cache.
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return digest if stream.tell() == file.stat().st_size else None

    def _download(self, copy: Path, blob: Blob) -> str | None:
        """As `_digest`, of a download. It becomes `copy` only if it is sound."""
        self._cache.make_room(blob["size"])
        with drafting(copy) as draft:
            cast(Remote, self._storage).get(blob["path"], draft)
            if (digest := self._digest(draft, blob)) == blob["sha256"]:
                commit(draft, copy)
            elif draft.stat().st_size != self._storage.size(blob["path"]):
                return None
        return digest

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Each kind of storage has errors of its own."""
        try:
            yield
        except (LostBlob, StoreFault, InputError):
            raise
        except Exception as error:
            hint = _SHARING if isinstance(error, PermissionError) and self.folder else ""
            cause = str(error) or type(error).__name__
            raise StoreFault(f"The store {self.url} failed: {cause}{hint}") from error

    def _mark(self, status: os.stat_result, blob: Blob) -> Path:
        """Where it is noted that a file was checked. A write to the file moves its time."""
        stamp = f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"
        return self._marks / f"{blob['sha256']}-{stamp}"

    def _remember(self, mark: Path, blob: Blob) -> None:
        if blob["size"] >= _LARGE:
            with suppress(OSError):  # A cache that can't be written costs only time.
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()


def is_blob(part: Any) -> bool:
    return isinstance(part, dict) and part.keys() == Blob.__required_keys__
