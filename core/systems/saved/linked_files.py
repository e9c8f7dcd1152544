"""A saved folder's files, used where they lie."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from mtfarm.core.io.checksums import file_hash
from mtfarm.core.systems.runtime import Json


class LinkedFiles:
    """`Files` that are links in a scratch folder. A loader thus sees only those that were checked.

    `load_system` fills it as it would the store.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def put_by_content(self, folder: Path, files: Sequence[Path]) -> list[Json]:
        view, blobs = Path(tempfile.mkdtemp(dir=self._scratch)), []
        for file in files:
            (link := view / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file.absolute())
            digest, size = file_hash(link), link.stat().st_size
            blobs.append({"path": str(link), "sha256": digest, "size": size})
        return blobs

    def fetch(self, blob: Json) -> Path:
        return Path(blob["path"])

    def fetch_folder(self, blobs: Sequence[Json]) -> Path:
        return Path(os.path.commonpath([self.fetch(blob).parent for blob in blobs]))

    def read(self, blob: Json) -> bytes:
        return self.fetch(blob).read_bytes()
