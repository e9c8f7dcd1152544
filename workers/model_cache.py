"""The neural models that this process keeps loaded between jobs.

Several stay while they fit, and the one that was used longest ago goes first. Importing this
module loads no PyTorch.
"""

import gc
import hashlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from mtfarm.core.io.host import usable_cores
from mtfarm.db.store import Store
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


def model_name(trees: Sequence[Json]) -> str:
    """A short name for the content of these models' files, which search options do not change."""
    hashes = (sorted(blob["sha256"] for blob in tree["files"]) for tree in trees)
    return hashlib.sha256(repr(list(hashes)).encode()).hexdigest()[:16]


def loaded_models() -> list[str]:
    """The `model_name` of each, the most recently used first."""
    return list(dict.fromkeys(entry.name for entry in reversed(_entries.values())))


def drop_models() -> None:
    """Unload every model, and give PyTorch's cached memory back to the GPU."""
    while _entries:
        _drop_oldest()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def cached_model(
    trees: Sequence[Json], store: Store, mebibytes: int, load: Callable[..., _Model]
) -> _Model:
    """The model that `load` makes of these trees' folders, and that needs so much memory."""
    folders = tuple(store.fetch_folder(tree["files"]) for tree in trees)
    if not (entry := _entries.pop(folders, None)):
        while _entries and (len(_entries) >= MAX_MODELS or not _has_room(mebibytes << 20)):
            _drop_oldest()
        entry = _Entry(model_name(trees), load(*folders), mebibytes << 20)
    _entries[folders] = entry
    return cast(_Model, entry.model)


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
