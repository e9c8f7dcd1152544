"""The models that this process keeps loaded between jobs.

Networks stay while they fit, and the one that was used longest ago goes first. Importing this
module loads no PyTorch.
"""

import gc
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from mtfarm.core.io.host import usable_cores
from mtfarm.core.systems.network import network_name
from mtfarm.core.systems.runtime import Runtime
from mtfarm.workers.job import Json
from mtfarm.workers.runtime import machine

MAX_MODELS = 8

#: The share of a GPU that must stay free for searching. Models that are not in use give way for it.
GPU_RESERVE = 1 / 3

#: The share of a machine's memory that its runners together may fill with further models.
CPU_SHARE = 0.25

_Model = TypeVar("_Model")


@dataclass(frozen=True)
class _Entry:
    name: str
    model: Any
    size: int


#: By their folders, in the order of their last use.
_entries: dict[tuple[Path, ...], _Entry] = {}


class WarmRuntime(Runtime):
    """A job's runtime, whose models outlast it: two of each kind, and the networks that fit."""

    def read(self, load: Callable[[Path], _Model], blob: Json) -> _Model:
        return load(self.file(blob))

    def model(self, load: Callable[..., _Model], *arguments: object) -> _Model:
        return cast(_Model, super().model(_keeping_two(load), *arguments))

    def network(
        self,
        load: Callable[..., _Model],
        trees: Sequence[Json],
        mebibytes: int,
        precision: str | None = None,
    ) -> _Model:
        folders = tuple(self.folder(tree["files"]) for tree in trees)
        if not (entry := _entries.pop(folders, None)):
            while _entries and (len(_entries) >= MAX_MODELS or not _has_room(mebibytes << 20)):
                _drop_oldest()
            entry = _Entry(network_name(trees), load(*folders), mebibytes << 20)
        _entries[folders] = entry
        return cast(_Model, entry.model)


def loaded_models() -> list[str]:
    """The `network_name` of each, the most recently used first."""
    return list(dict.fromkeys(entry.name for entry in reversed(_entries.values())))


def drop_models() -> None:
    """Unload every model, and give PyTorch's cached memory back to the GPU."""
    while _entries:
        _drop_oldest()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


@cache
def _keeping_two(load: Callable[..., Any]) -> Callable[..., Any]:
    return lru_cache(maxsize=2)(load)


def _has_room(size: int) -> bool:
    """Whether a model of so many bytes fits beside those that are loaded."""
    import torch

    if torch.cuda.is_available():
        torch.cuda.empty_cache()
        free, total = torch.cuda.mem_get_info()
        return free - size >= GPU_RESERVE * total
    sizes = [size, *(entry.size for entry in _entries.values())]
    return sum(sizes) - max(sizes) <= CPU_SHARE * machine.usable_memory() / len(usable_cores())


def _drop_oldest() -> None:
    """A translation engine is released. A language model may still serve the mixture in hand."""
    model = _entries.pop(next(iter(_entries))).model
    if hasattr(model, "release"):
        model.release()
    del model
    gc.collect()  # Reference cycles would keep the weights on the device.
