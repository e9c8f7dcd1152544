"""The output layer and the label-smoothed cross-entropy (Szegedy et al. 2016), in one step.

The logits of a batch are the largest tensor in training, and their gradient is known in closed
form: softmax(logits) − q, where q is the smoothed target. So they are made a few rows at a
time, turned into that gradient in place, and never kept.
"""

from typing import Any

import torch
from torch import Tensor

#: Logits made at once: what a CPU's cache holds, or enough to keep a GPU busy.
CHUNK = {"cpu": 1 << 20, "cuda": 1 << 27}


def cross_entropy(
    hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, alpha: float = 0
) -> Tensor:
    """The summed loss of logits = `hidden` [N, d] · `weight`ᵀ [d, V] against `targets` [N].

    With `alpha`, it has α log² Z as well, where Z is the softmax's normalizer.
    """
    loss: Tensor = _CrossEntropy.apply(hidden, weight, targets, smoothing, alpha)  # type: ignore[no-untyped-call]
    return loss


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, alpha: float
    ) -> Tensor:
        loss = weight.new_zeros(())
        hidden_gradient, weight_gradient = torch.empty_like(hidden), torch.zeros_like(weight)
        step = max(128, CHUNK[hidden.device.type] // len(weight))
        for start in range(0, len(hidden), step):
            rows = slice(start, start + step)
            wanted = targets[rows, None]
            logits = hidden[rows] @ weight.T
            log_p = logits.log_softmax(-1, dtype=weight.dtype)
            loss -= (1 - smoothing) * log_p.gather(1, wanted).sum()
            loss -= smoothing / len(weight) * log_p.sum()
            log_z = logits[:, :1] - log_p[:, :1]
            error = log_p.exp_()
            if alpha:
                loss += alpha * log_z.square().sum()
                error *= 1 + 2 * alpha * log_z
            error -= smoothing / len(weight)
            error.scatter_(1, wanted, error.gather(1, wanted) - (1 - smoothing))
            hidden_gradient[rows] = error @ weight
            weight_gradient += error.T @ hidden[rows]
        ctx.save_for_backward(hidden_gradient, weight_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        hidden_gradient, weight_gradient = ctx.saved_tensors
        return hidden_gradient * scale, weight_gradient * scale, None, None, None
