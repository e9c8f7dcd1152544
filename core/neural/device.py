"""Where a network runs, and in what precision."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

_T = TypeVar("_T")
_U = TypeVar("_U")


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # cuDNN's attention builds a plan for each new shape, and nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Where it is emulated, float32 is faster."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def mixed_precision(device: torch.device, *, enabled: bool = True) -> torch.autocast:
    """Matrix products in bfloat16 where the hardware has it. Weights stay in float32."""
    if enabled and has_bfloat16(device):
        return torch.autocast(device.type, torch.bfloat16)
    return torch.autocast(device.type, enabled=False)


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
