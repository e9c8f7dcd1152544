"""Prepares each batch in the background, while the device works on the one before."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mtfarm.core.neural.sequences import Integers
from mtfarm.core.neural.task import Task

#: The tensors that a task's loss takes, and the number of tokens that it sums over.
Part = tuple[Sequence[Tensor], int]


class Feed:
    """A task's batches. Of each, it gives the share of one `rank` among so many `ranks`."""

    def __init__(self, task: Task[Any], device: torch.device, rank: int, ranks: int) -> None:
        self._task, self._device, self._share = task, device, slice(rank, None, ranks)
        # Shuffling a large corpus takes one thread for many batches, so there are two.
        self._threads = ThreadPoolExecutor(2)
        self._epochs: dict[int, Future[Sequence[Integers]]] = {}
        self._ahead: dict[tuple[int, int, int], Future[list[Part]]] = {}

    def batches(self, epoch: int) -> Sequence[Integers]:
        return self._epoch(epoch).result()

    def take(self, epoch: int, index: int, parts: int) -> list[Part]:
        """A batch in at most so many parts, on the host. The next is begun at once."""
        batches = self.batches(epoch)
        ahead = self._ahead.get((epoch, index, parts))
        taken = ahead.result() if ahead else self._prepare(batches[index], parts)
        self._ahead = {}
        self._epochs.pop(epoch - 1, None)
        if 2 * index >= len(batches):
            self._epoch(epoch + 1)
        # On a CPU the thread would only take its time from the update.
        if index + 1 < len(batches) and self._device.type != "cpu":
            upcoming = self._threads.submit(self._prepare, batches[index + 1], parts)
            self._ahead = {(epoch, index + 1, parts): upcoming}
        return taken

    def _epoch(self, epoch: int) -> Future[Sequence[Integers]]:
        if epoch not in self._epochs:
            self._epochs[epoch] = self._threads.submit(self._task.batches, epoch)
        return self._epochs[epoch]

    def _prepare(self, batch: Integers, parts: int) -> list[Part]:
        pieces = filter(len, np.array_split(batch[self._share], parts))
        prepared = list(map(self._task.inputs, pieces))
        if self._device.type != "cuda":
            return prepared
        # A copy from pinned memory does not make the host wait for the device.
        with torch.cuda.device(self._device):
            return [([each.pin_memory() for each in inputs], n) for inputs, n in prepared]
