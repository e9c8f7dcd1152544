"""Dropout (Srivastava et al. 2014), without a random number for each unit.

On a CPU those numbers cost more than the layer that they mask. So one long mask is drawn
once, and each call takes a stretch of it from a random offset.
"""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_LONGEST = 1 << 21


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        #: Compiled code reads the rate from here, so that it can be checked at a rate of zero.
        self.compiled_rate: Tensor | None
        self.register_buffer("compiled_rate", torch.tensor(rate) if rate else None, False)

    def disable(self) -> None:
        self.rate = 0
        if self.compiled_rate is not None:
            self.compiled_rate.zero_()

    def forward(self, x: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            if not self.training or (rate := self.compiled_rate) is None:
                return x
            return x * ((torch.rand_like(x, dtype=rate.dtype) >= rate) / (1 - rate))
        if not self.training or not self.rate:
            return x
        if not x.is_cpu or x.numel() > _LONGEST:
            return F.dropout(x, self.rate)
        offset = int(torch.randint(_LONGEST, ()))
        return x * _mask(self.rate)[offset : offset + x.numel()].view(x.shape)


@functools.lru_cache(maxsize=2)
def _mask(rate: float) -> Tensor:
    noise = torch.rand(2 * _LONGEST, generator=torch.Generator().manual_seed(0))
    return (noise >= rate) / (1 - rate)
