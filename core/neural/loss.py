"""The output layer and the label-smoothed cross-entropy (Szegedy et al. 2016), in one step.

The logits of a batch are the largest tensor in training, and their gradient is known in closed
form: softmax(logits) − q, where q is the smoothed target. So they are made a few rows at a
time, and never kept. The softmax is the only pass over them besides the three matrix products.
"""

from typing import Any

import torch
from torch import Tensor

#: Logits made at once: what a CPU's cache holds, or enough to keep a GPU busy.
CHUNK = {"cpu": 1 << 20, "cuda": 1 << 27}

#: A target that is less likely counts as this likely.
_LEAST = torch.finfo(torch.float32).tiny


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
        # The smoothing's uniform part is linear in the logits, so it needs only the mean row of E.
        uniform = smoothing * weight.mean(0)
        loss = -(hidden * uniform).sum()
        hidden_gradient = torch.empty_like(hidden)
        weight_gradient = (hidden.sum(0) * (-smoothing / len(weight))).repeat(len(weight), 1)
        step = max(128, CHUNK[hidden.device.type] // len(weight))
        for start in range(0, len(hidden), step):
            rows = slice(start, start + step)
            wanted = targets[rows, None]
            logits = hidden[rows] @ weight.T
            error = logits.softmax(-1, dtype=logits.dtype)
            logit, p = (each.gather(1, wanted).to(weight.dtype) for each in (logits, error))
            log_z = logit - p.clamp_min(_LEAST).log()
            loss += (log_z + alpha * log_z.square() - (1 - smoothing) * logit).sum()
            if alpha:
                error *= (slope := 1 + 2 * alpha * log_z)
                p *= slope
            error.scatter_(1, wanted, (p - (1 - smoothing)).to(error.dtype))
            hidden_gradient[rows] = error @ weight - uniform
            weight_gradient += error.T @ hidden[rows]
        ctx.save_for_backward(hidden_gradient, weight_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        hidden_gradient, weight_gradient = ctx.saved_tensors
        return hidden_gradient * scale, weight_gradient * scale, None, None, None
