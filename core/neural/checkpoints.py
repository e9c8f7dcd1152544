"""A training's checkpoints, which are written in the background.

A checkpoint is `run.json` and `tensors.safetensors`. Training pauses only while its tensors are
copied into buffers on the host.
"""

import json
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from mtfarm.core.io.host import Host


class Checkpoints:
    """Saves the `tensors`, which training changes in place. One is written at a time."""

    def __init__(self, host: Host, tensors: Mapping[str, Tensor]) -> None:
        self._host, self._tensors = host, tensors
        self._buffers: dict[str, Tensor] = {}
        self._thread = ThreadPoolExecutor(1)
        # New memory is slow at its first use, which would lengthen the first pause.
        self._work: Future[None] = self._thread.submit(self._allocate)

    @property
    def busy(self) -> bool:
        return not self._work.done()

    def save(self, run: Mapping[str, Any], fixed: Mapping[str, Tensor]) -> None:
        """Begin a checkpoint. `fixed` are further tensors on the host, which nothing changes."""
        self.wait()
        for name, tensor in self._tensors.items():
            self._buffers[name].copy_(tensor)
        tensors, text = {**self._buffers, **fixed}, json.dumps(run)

        def write(folder: Path) -> None:
            save_file(tensors, folder / "tensors.safetensors")
            (folder / "run.json").write_text(text)

        self._work = self._thread.submit(self._host.save_checkpoint, write)

    def wait(self) -> None:
        self._work.result()

    def _allocate(self) -> None:
        self._buffers = {
            name: torch.zeros(tensor.shape, dtype=tensor.dtype)
            for name, tensor in self._tensors.items()
        }


def read_checkpoint(folder: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    return json.loads((folder / "run.json").read_text()), load_file(folder / "tensors.safetensors")
