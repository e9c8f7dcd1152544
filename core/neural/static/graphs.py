"""Steps as CUDA graphs: one launch from the host in place of some two hundred."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress

import torch

#: Those that hold graphs.
_holders: set["Graphs"] = set()


class Graphs:
    """A graph for each shape of step. They share a pool of memory, as none leaves a result in it.

    Call `run` within `side_stream`, since CUDA cannot capture the default stream.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}

    def __len__(self) -> int:
        return len(self._graphs)

    def clear(self) -> None:
        if self._graphs:
            _drop_every_graph()

    def run(self, shape: Hashable, step: Callable[[], None]) -> None:
        """Take the step once. It must do the same to the same tensors whenever it has that shape.

        The first step of a shape runs as usual, which also makes the libraries load their kernels
        and workspaces. The capture that follows runs nothing, so no state has to be put back.
        """
        if shape in self._graphs:
            self._graphs[shape].replay()
            return
        step()
        self._make_room()
        if not self._graphs:
            self._pool = torch.cuda.graph_pool_handle()
        _holders.add(self)
        # `torch.cuda.graph` would also wait for the device and empty the allocator's cache.
        self._graphs[shape] = graph = torch.cuda.CUDAGraph()
        try:
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                step()
            except BaseException:
                with suppress(RuntimeError):  # Its error would hide the cause.
                    graph.capture_end()
                raise
            graph.capture_end()
        except BaseException:
            del graph  # The traceback would keep it until after the next capture.
            _drop_every_graph()
            raise

    def _make_room(self) -> None:
        """During a capture, the allocator cannot give up the blocks that it keeps for reuse."""
        if self._device.type == "cuda":
            free, total = torch.cuda.mem_get_info(self._device)
            if free < total // 4:
                torch.cuda.empty_cache()


def _drop_every_graph() -> None:
    """Destroying a graph frees its stream's cuBLAS workspace, to which all the others point too."""
    while _holders:
        _holders.pop()._graphs.clear()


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
