"""What a system's step is given to work with: files, a host, a device and loaded models."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from mtfarm.core.io.host import Host

Json = dict[str, Any]

#: Given the `call` of a tool's system, it returns the function that runs that tool on lines.
Tools = Callable[[Json], Callable[[list[str]], Iterable[str]]]

Model = TypeVar("Model")


class Files(Protocol):
    """The store, or a saved folder. A blob has a file's `path`, `sha256` and `size`."""

    def fetch(self, blob: Any, /) -> Path: ...

    def fetch_folder(self, blobs: Sequence[Any], /) -> Path: ...

    def read(self, blob: Any, /) -> bytes: ...


class Runtime:
    """Keeps every model that it has loaded. A worker's subclass keeps only the recent ones.

    `device` is "cpu", "cuda", or `None` for a GPU if there is one.
    """

    def __init__(
        self, files: Files, host: Host, device: str | None = None, tools: Tools | None = None
    ) -> None:
        self.files, self.host, self.device, self.tools = files, host, device, tools
        self._kept: dict[Hashable, Any] = {}

    def file(self, blob: Json) -> Path:
        return self._once(blob["path"], lambda: self.files.fetch(blob))

    def folder(self, blobs: Sequence[Json]) -> Path:
        paths = tuple(blob["path"] for blob in blobs)
        return self._once(paths, lambda: self.files.fetch_folder(blobs))

    def read(self, load: Callable[[Path], Model], blob: Json) -> Model:
        """Return what `load` reads from a file. It is data, which a worker does not keep."""
        return self.model(load, self.file(blob))

    def model(self, load: Callable[..., Model], *arguments: object) -> Model:
        """Return what `load` makes of the arguments, which it may have made before."""
        return self._once((load, arguments), lambda: load(*arguments))

    def network(
        self,
        load: Callable[..., Model],
        trees: Sequence[Json],
        mebibytes: int,
        precision: str | None = None,
    ) -> Model:
        """Return the neural model that `load` makes of these trees' folders, on its `device=`."""
        folders = tuple(self.folder(tree["files"]) for tree in trees)
        return self._once((load, folders, precision), lambda: load(*folders, device=self.device))

    def _once(self, key: Hashable, make: Callable[[], Model]) -> Model:
        if key not in self._kept:
            self._kept[key] = make()
        return cast(Model, self._kept[key])
