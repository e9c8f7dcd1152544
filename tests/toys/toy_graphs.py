"""A stand-in for CUDA graphs on a CPU, with the same limits.

A capture records operators with their tensors and their Python arguments, refuses to read a value,
and leaves every tensor as it was. A replay runs those operators on those tensors, and no Python.
"""

import torch
from syncs import Syncs
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def install(monkeypatch):
    """Returns a new class of graph, which counts its `captures` and `replays`."""
    kind = type("Graph", (Graph,), {"captures": 0, "replays": 0})
    monkeypatch.setattr(torch.cuda, "CUDAGraph", kind)
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", lambda: (0, 1))
    return kind


class Graph:
    def capture_begin(self, pool=None, capture_error_mode="global"):
        type(self).captures += 1
        self._recorder, self._syncs = _Recorder(), Syncs("cpu")
        self._recorder.__enter__()
        self._syncs.__enter__()

    def capture_end(self):
        self._syncs.__exit__(None, None, None)
        self._recorder.__exit__(None, None, None)
        for tensor, before in reversed(self._recorder.overwritten):
            tensor.copy_(before)
        self._recorder.overwritten.clear()
        if self._syncs.calls:
            raise RuntimeError(f"{self._syncs.calls[0]} is not permitted when stream is capturing")

    def replay(self):
        type(self).replays += 1
        for operator, args, kwargs, results in self._recorder.calls:
            for old, new in zip(results, tree_leaves(operator(*args, **kwargs)), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        for n, argument in enumerate(operator._schema.arguments):
            if argument.alias_info and argument.alias_info.is_write:
                tensor = args[n] if n < len(args) else kwargs[argument.name]
                self.overwritten.append((tensor, tensor.clone()))
        result = operator(*args, **kwargs)
        self.calls.append((operator, args, kwargs, tree_leaves(result)))
        return result
