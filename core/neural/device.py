"""Where a network runs, and in what precision."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

import torch
from torch import nn

_T = TypeVar("_T")
_U = TypeVar("_U")


def best_device() -> torch.device:
    """The GPU if there is one. A GPU that a worker has named is never passed over in silence."""
    if not torch.cuda.is_available():
        if os.environ.get("CUDA_VISIBLE_DEVICES", "").startswith(("GPU-", "MIG-")):
            raise RuntimeError(
                f"This job was given a GPU, which PyTorch cannot use: {_cuda_fault()}"
            )
        return torch.device("cpu")
    # cuDNN's attention builds a plan for each new shape, and nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda")


def _cuda_fault() -> str:
    try:
        torch.cuda.init()  # type: ignore[no-untyped-call]
    except (AssertionError, RuntimeError) as error:
        return str(error)
    return "it finds none."


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Where it is emulated, float32 is faster."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def training_precision(network: nn.Module) -> torch.dtype:
    """Of a network's matrix products. GPUs have had fast float16 since Volta."""
    device = next(network.parameters()).device
    if has_bfloat16(device):
        return torch.bfloat16
    fast = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 7
    return torch.float16 if fast and getattr(network, "fits_float16", True) else torch.float32


def autocast(device: torch.device, precision: torch.dtype) -> AbstractContextManager[object]:
    """Matrix products in that precision. Weights stay in their own."""
    return nullcontext() if precision == torch.float32 else torch.autocast(device.type, precision)


def halving(work: Callable[[list[_T]], Iterable[_U]], batch: list[_T]) -> list[_U]:
    """A result for each item, from the whole batch or, if memory runs out, from its halves."""
    try:
        return list(work(batch))
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise
    return halving(work, batch[: len(batch) // 2]) + halving(work, batch[len(batch) // 2 :])


def use_threads(threads: int) -> None:
    if threads != torch.get_num_threads():
        torch.set_num_threads(threads)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Treat vanishing numbers as zero. A CPU can be a hundred times slower on them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
