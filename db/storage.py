"""The two places where a store's files can lie: a folder, or whatever an fsspec URL names.

Both raise every error but absence, and take every character of a path literally. fsspec does
neither in `exists`, `find`, `rm` and `mv`, so a folder does without it.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.core.io.durable import replacing

#: The size of each file, and when it was written.
Listing = dict[str, tuple[int, float]]

#: S3 deletes at most this many keys in one request.
_KEYS = 1000


class WrongStore(InputError):
    """The store's address is no use, or leads to a store that is not this farm's."""


def storage_at(url: str) -> "Folder | Remote":
    path = url.removeprefix("file://").removeprefix("local://")
    return Remote(url) if "://" in path else Folder(Path(path).expanduser().absolute())


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def size(self, path: str) -> int | None:
        """The size of a file or folder, or `None` if it is absent."""
        try:
            return (self.root / path).stat().st_size
        except FileNotFoundError:
            parts = (self.root / part for part in (Path(path), *Path(path).parents))
            if any(part.is_symlink() and not part.exists() for part in parts):
                raise  # The link may point into a disk that is not mounted.
            return None

    def listing(self, path: str) -> Listing:
        found: Listing = {}
        with suppress(FileNotFoundError), os.scandir(self.root / path) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    found |= self.listing(f"{path}/{entry.name}")
                    continue
                with suppress(FileNotFoundError):
                    if stat.S_ISREG((status := entry.stat()).st_mode):
                        found[f"{path}/{entry.name}"] = status.st_size, status.st_mtime
        return found

    def put(self, file: Path, path: str, *, link: bool) -> None:
        with self._adding(path) as draft:
            if not (link and _linked(file, draft)):
                shutil.copyfile(file, draft)

    def write(self, path: str, content: bytes) -> None:
        with self._adding(path) as draft:
            draft.write_bytes(content)

    def move(self, path: str, new_path: str) -> None:
        self._make_folders(new_path)
        (self.root / path).replace(self.root / new_path)

    def remove(self, path: str) -> dict[str, str]:
        if not (self.root / path).is_dir():
            return self.remove_files([path])
        shutil.rmtree(self.root / path, ignore_errors=True)
        return self.remove_files(list(self.listing(path)))  # Whatever is left gives its cause.

    def remove_files(self, paths: Sequence[str]) -> dict[str, str]:
        refused = {}
        for path in paths:
            try:
                (self.root / path).unlink(missing_ok=True)
            except OSError as error:
                refused[path] = error.strerror or str(error)
            with suppress(OSError):  # Its folders go once they are empty, but for the top one.
                for folder in Path(path).parents[:-2]:
                    (self.root / folder).rmdir()
        return refused

    @contextmanager
    def _adding(self, path: str) -> Iterator[Path]:
        """A path to write, which becomes the file. Whoever may use the root may use that too."""
        mode = self._make_folders(path)
        with replacing(self.root / path) as draft:
            yield draft
            _grant(draft, mode & 0o044)

    def _make_folders(self, path: str) -> int:
        """Make the folders above a file as open as the root, and return the root's mode."""
        self.root.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(self.root.stat().st_mode)
        for folder in reversed(Path(path).parents[:-1]):
            with suppress(FileExistsError):
                (self.root / folder).mkdir()
                _grant(self.root / folder, mode)
        return mode


class Remote:
    def __init__(self, url: str) -> None:
        self._url = url

    def size(self, path: str) -> int | None:
        """The size of a file or folder, or `None` if it is absent."""
        try:
            return int(self._files.info(path)["size"] or 0)
        except FileNotFoundError:
            return None

    def listing(self, path: str) -> Listing:
        found = self._files.find(path, detail=True).items()
        return {name: (f["size"], _written(f)) for name, f in found if f["type"] == "file"}

    def put(self, file: Path, path: str, *, link: bool) -> None:
        self._files.put_file(str(file), path)

    def write(self, path: str, content: bytes) -> None:
        self._files.pipe_file(path, content)

    def get(self, path: str, file: Path) -> None:
        self._files.get_file(path, str(file))

    def move(self, path: str, new_path: str) -> None:
        self._files.cp_file(path, new_path)
        self._files.rm_file(path)

    def remove(self, path: str) -> dict[str, str]:
        return self.remove_files(list(self.listing(path)))

    def remove_files(self, paths: Sequence[str]) -> dict[str, str]:
        on_s3, refused = "s3" in self._files.fs.protocol, dict[str, str]()
        for start in range(0, len(paths), step := _KEYS if on_s3 else 1):
            batch = paths[start : start + step]
            try:
                if on_s3:
                    refused |= self._delete_objects(batch)
                else:
                    with suppress(FileNotFoundError):
                        self._files.rm_file(batch[0])
            except PermissionError as error:
                refused |= dict.fromkeys(batch, str(error))
        return refused

    def _delete_objects(self, paths: Sequence[str]) -> dict[str, str]:
        """S3 lists the keys that it refused within a successful answer, which s3fs discards."""
        s3, root = self._files.fs, self._files.path
        by_key = {s3.split_path(f"{root}/{path}")[1]: path for path in paths}
        request = {"Objects": [{"Key": key} for key in by_key], "Quiet": True}
        answer = s3.call_s3("delete_objects", Bucket=s3.split_path(root)[0], Delete=request)
        return {by_key[e["Key"]]: e.get("Message") or e["Code"] for e in answer.get("Errors", ())}

    @cached_property
    def _files(self) -> Any:
        import fsspec

        # fsspec takes every `::` for a chain of URLs, as in `simplecache::s3://bucket`.
        start, colons, rest = self._url.partition("::")
        url, rest = (self._url, "") if "://" in rest else (start + colons[:1], colons[1:] + rest)
        try:
            system, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise WrongStore(
                f"MTFARM_STORE must be a folder, or s3://bucket with the `s3` extra: {error}"
            ) from None
        return fsspec.filesystem("dir", path=root + rest, fs=system)


def _written(file: dict[str, Any]) -> float:
    """From what fsspec lists, which each kind of storage names in its own way. Else it is new."""
    moment = file.get("mtime") or file.get("LastModified") or file.get("created") or time.time()
    return moment.timestamp() if isinstance(moment, datetime) else float(moment)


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


def _grant(path: Path, bits: int) -> None:
    if bits & ~(mode := stat.S_IMODE(path.stat().st_mode)):
        with suppress(OSError):  # Some mounts have no modes to change.
            path.chmod(mode | bits)
