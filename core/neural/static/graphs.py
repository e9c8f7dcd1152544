"""Steps as CUDA graphs: one launch from the host in place of some two hundred."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

import torch


class Graphs:
    """A graph for each shape of step. They share a pool of memory, as none leaves a result in it.

    Call `run` within `side_stream`, since CUDA cannot capture the default stream.
    """

    def __init__(self, device: torch.device) -> None:
        self._device, self._pool = device, torch.cuda.graph_pool_handle()
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
        #: The size of the pool.
        self.bytes = 0

    def __len__(self) -> int:
        return len(self._graphs)

    def run(self, shape: Hashable, step: Callable[[], None]) -> None:
        """Take the step once. It must do the same to the same tensors whenever it has that shape.

        The first step of a shape runs as usual, which also makes the libraries load their kernels
        and workspaces. The capture that follows runs nothing, so no state has to be put back.
        """
        if shape in self._graphs:
            self._graphs[shape].replay()
            return
        step()
        graph, before = torch.cuda.CUDAGraph(), torch.cuda.memory_reserved(self._device)
        # `torch.cuda.graph` would also wait for the device and empty the allocator's cache.
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        try:
            step()
        finally:
            graph.capture_end()
        self._graphs[shape] = graph
        self.bytes += max(0, torch.cuda.memory_reserved(self._device) - before)


@contextmanager
def side_stream(device: torch.device) -> Iterator[None]:
    """On a GPU, work on another stream, after what came before and before what comes after."""
    if device.type != "cuda":
        yield
        return
    usual, side = torch.cuda.current_stream(device), _stream(device)
    side.wait_stream(usual)
    try:
        with torch.cuda.stream(side):
            yield
    finally:
        usual.wait_stream(side)


@functools.cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """There is only one, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
