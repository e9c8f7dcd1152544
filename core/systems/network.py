"""What one neural system and an ensemble share, and the name and size of any stored network."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.errors import InputError
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.systems.base import Task, Translated
from mtfarm.core.systems.decoder import DecodingSystem
from mtfarm.core.systems.runtime import Files, Json, Runtime

if TYPE_CHECKING:
    import torch

    from mtfarm.core.neural.engine import NeuralEngine, Translator

_HALF_PRECISIONS = "float16", "bfloat16"

#: The precision that each pretrained model's config names, by that file's hash.
_precisions: dict[str, str] = {}


class NetworkSystem(DecodingSystem):
    settings = SearchSettings
    queue = "gpu"
    scores = True

    @property
    def networks(self) -> list[Json]:
        """The trees that have its networks' `files`."""
        raise NotImplementedError

    @property
    def model_name(self) -> str:
        return network_name(self.networks)

    def device_memory(self, files: Files) -> int:
        return network_memory(self.networks, files, self.search.precision)

    def load(self, runtime: Runtime) -> "Translator":
        search, mebibytes = self.search, self.device_memory(runtime.files)
        model = runtime.network(_load, self.networks, mebibytes, search.precision)
        return model.using(search, runtime.host)

    def step(self, task: Task, below: Sequence[Translated], runtime: Runtime) -> Translated:
        from mtfarm.core.translate.overlapped_pipeline import BlockHost, translate_overlapped

        engine = replace(self.load(runtime), host=(host := BlockHost(runtime.host)))
        pipeline = self._pipeline(engine, task, runtime)
        if engine.model.device.type == "cpu":
            lines = pipeline.translate(task.lines)
        else:
            lines = translate_overlapped(pipeline, task.lines, host)
        return self._translated(task, lines, engine.report())


def network_name(trees: Sequence[Json]) -> str:
    """Return a short name for the content of these models' files."""
    hashes = (sorted(blob["sha256"] for blob in tree["files"]) for tree in trees)
    return hashlib.sha256(repr(list(hashes)).encode()).hexdigest()[:16]


def network_memory(trees: Sequence[Json], files: Files, precision: str | None = None) -> int:
    """Return the least MiB that these networks run in: their weights, and as much to work in.

    Weights that are stored in half precision count double unless the search keeps them so.
    """
    size = 0
    for tree in trees:
        stored = _stored_precision(tree, files)
        widened = stored in _HALF_PRECISIONS and stored != precision
        size += sum(blob["size"] for blob in tree["files"]) * (2 if widened else 1)
    return 2 * size >> 20


def torch_device(name: str | None) -> "torch.device":
    """Return the device that a `Runtime` names."""
    import torch

    from mtfarm.core.neural.device import best_device

    device = torch.device("cpu") if name == "cpu" else best_device()
    if name and device.type != name:
        raise InputError(f'PyTorch finds no GPU here. Leave out device="{name}".')
    return device


def _stored_precision(tree: Json, files: Files) -> str:
    """Transformers writes it in a pretrained model's config. Our own networks are in float32."""
    for blob in tree["files"]:
        if blob["path"].endswith("/network/config.json"):
            if blob["sha256"] not in _precisions:  # A planner asks again for each shard.
                _precisions[blob["sha256"]] = json.loads(files.read(blob)).get("dtype", "float32")
            return _precisions[blob["sha256"]]
    return "float32"


def _load(folder: Path, *others: Path, device: str | None = None) -> "NeuralEngine":
    from mtfarm.core.neural.engine import NeuralEngine

    return NeuralEngine(folder, torch_device(device), others)
