"""Counts, on any device, the calls at which a program would wait for a GPU."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten

#: These give a Python value, or a tensor whose shape depends on values.
_READING = {
    *(aten._local_scalar_dense, aten.equal, aten.allclose, aten.is_nonzero),
    *(aten.nonzero, aten.masked_select, aten._unique2, aten.unique_dim, aten.unique_consecutive),
    aten.bincount,
}
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class Syncs:
    """Within `with`, `calls` gets the name of each call that reads a tensor of `device`.

    On "meta", which stands in for a GPU, a read gives ones, and a blocking copy from the host is
    counted too, since CUDA waits for it. On "cpu", where values are real, no copy can be seen but
    `.cpu()`, `.tolist()` and `.numpy()`.
    """

    def __init__(self, device):
        self.device, self.calls = torch.device(device).type, []
        self._modes = _Methods(self), _Operators(self)

    def __enter__(self):
        for mode in self._modes:
            mode.__enter__()
        return self

    def __exit__(self, *error):
        for mode in reversed(self._modes):
            mode.__exit__(*error)

    def holds(self, value):
        return isinstance(value, torch.Tensor) and value.device.type == self.device


class _Methods(TorchFunctionMode):
    def __init__(self, syncs):
        super().__init__()
        self.syncs = syncs

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, syncs = getattr(function, "__name__", ""), self.syncs
        if name in ("cpu", "tolist", "numpy") and syncs.holds(args[0]):
            syncs.calls.append(name)
            if args[0].is_meta:
                return function(torch.ones_like(args[0], device="cpu"))
        result = function(*args, **kwargs or {})
        if name in ("tensor", "new_tensor") and syncs.device != "cpu" and syncs.holds(result):
            syncs.calls.append(name)
        return result


class _Operators(TorchDispatchMode):
    def __init__(self, syncs):
        super().__init__()
        self.syncs = syncs

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kind, syncs, kwargs = operator.overloadpacket, self.syncs, kwargs or {}
        if self._waits(kind, args, kwargs):
            syncs.calls.append(kind.__name__)
            if kind is aten._local_scalar_dense and args[0].is_meta:
                return torch.ones((), dtype=args[0].dtype).item()
        return operator(*args, **kwargs)

    def _waits(self, kind, args, kwargs):
        holds = self.syncs.holds
        if kind in _READING:
            return holds(args[0])
        if kind in _INDEXING:
            return any(holds(index) and index.dtype == torch.bool for index in args[1])
        if kind is aten.repeat_interleave:
            return holds(args[0]) and kwargs.get("output_size") is None
        if kind is aten._to_copy:
            target = kwargs.get("device") or args[0].device
            return target.type != args[0].device.type and not kwargs.get("non_blocking")
        if kind is aten.copy_:
            return args[0].device.type != args[1].device.type and not any(args[2:])
        return False
