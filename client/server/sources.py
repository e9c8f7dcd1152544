"""What a `SYSTEM` on the command line stands for: a name in a farm, or a saved folder."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mtfarm.core.systems.saved.folder import FILE
from mtfarm.translator import Translator, load_pairs

if TYPE_CHECKING:
    from mtfarm.handles.system import System


class Source(Protocol):
    @property
    def name(self) -> str: ...

    def version(self) -> Hashable:
        """Return a value that changes when it comes to stand for another system."""

    def load(self, device: str | None) -> list[Translator]:
        """Load each of its language pairs."""


@dataclass(frozen=True)
class Named:
    name: str
    find: Callable[[], "System"]

    def version(self) -> Hashable:
        return self.find().id

    def load(self, device: str | None) -> list[Translator]:
        return [own.load(device) for own in self.find()._directions.values()]


@dataclass(frozen=True)
class Saved:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.absolute().name

    def version(self) -> Hashable:
        status = (self.folder / FILE).stat()
        return status.st_ino, status.st_mtime_ns

    def load(self, device: str | None) -> list[Translator]:
        return load_pairs(self.folder, device)
