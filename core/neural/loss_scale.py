"""Dynamic loss scaling (Micikevicius et al. 2018), which keeps gradients within float16's range.

The loss is multiplied by a scale, and the gradients are divided by it. An update whose gradients
overflow is skipped and halves the scale, and a long run of good ones doubles it. PyTorch's
`GradScaler` serves only its own optimizers.
"""

import torch
from torch import Tensor

#: Our losses are sums over a batch, so this is about 2¹⁶ on the mean of 16,000 tokens.
FIRST = 4.0

#: If gradients overflow even at this scale, training has diverged.
LEAST = 2.0**-16

#: The updates without an overflow after which the scale doubles.
GROWTH_INTERVAL = 500


class LossScale:
    """All of its state is on the device, so that the host never waits to learn of an overflow."""

    def __init__(self, device: torch.device) -> None:
        self.scale = torch.full((), FIRST, device=device)
        self.streak = torch.zeros((), device=device)

    def adapt(self, finite: Tensor) -> None:
        """Take in whether the last update's gradients were finite."""
        self.streak.add_(1).mul_(finite).remainder_(GROWTH_INTERVAL)
        self.scale *= torch.where(finite, 1.0 + (self.streak == 0), 0.5)
