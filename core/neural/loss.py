"""The output layer and the label-smoothed cross-entropy (Szegedy et al. 2016), in one step.

The logits of a batch are the largest tensor in training, and their gradient is known in closed
form: softmax(logits) − q, where q is the smoothed target. So they are made a few rows at a
time, and never kept. The softmax is the only pass over them besides the three matrix products.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

#: Logits made at once: what a CPU's cache holds, or enough to keep a GPU busy.
CHUNK = {"cpu": 1 << 20, "cuda": 1 << 27}

#: The most rows at once in float16.
FLOAT16_ROWS = 1024

#: A target that is less likely counts as this likely.
_LEAST = torch.finfo(torch.float32).tiny


def cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    targets: Tensor,
    smoothing: float,
    alpha: float = 0,
    bias: Tensor | None = None,
) -> Tensor:
    """The summed loss of logits = `hidden` [N, d] · `weight`ᵀ [d, V] against `targets` [N].

    With `alpha`, it has α log² Z as well, where Z is the softmax's normalizer. A `bias` [V] is
    added to the logits and is not trained. A frozen `weight` may be in half precision.
    """
    loss: Tensor = _CrossEntropy.apply(hidden, weight, targets, smoothing, alpha, bias)  # type: ignore[no-untyped-call]
    return loss


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        targets: Tensor,
        smoothing: float,
        alpha: float,
        bias: Tensor | None,
    ) -> Tensor:
        # The smoothing's uniform part is linear in the logits, so it needs only the mean row of E.
        uniform = smoothing * weight.mean(0).float()
        loss = -(hidden * uniform).sum()
        if bias is not None:
            loss -= smoothing * len(hidden) * bias.float().mean()
        hidden_gradient, weight_gradient = torch.empty_like(hidden), None
        if weight.requires_grad:
            share = hidden.sum(0, dtype=weight.dtype) * (-smoothing / len(weight))
            weight_gradient = share.repeat(len(weight), 1)
        step = max(128, CHUNK["cpu" if hidden.is_cpu else "cuda"] // len(weight))
        # No loss scale reaches these products. In float16 a sum over many rows could overflow, and
        # the probability of an unlikely target would vanish.
        half = F.linear(hidden[:0], weight).dtype == torch.float16
        step = min(step, FLOAT16_ROWS) if half else step
        for start in range(0, len(hidden), step):
            rows = slice(start, start + step)
            wanted = targets[rows, None]
            logits = F.linear(hidden[rows], weight, bias)
            error = logits.softmax(-1, dtype=torch.float32 if half else logits.dtype)
            logit, p = (each.gather(1, wanted).to(loss.dtype) for each in (logits, error))
            log_z = logit - p.clamp_min(_LEAST).log()
            loss += (log_z + alpha * log_z.square() - (1 - smoothing) * logit).sum()
            if alpha:
                error *= (slope := 1 + 2 * alpha * log_z)
                p *= slope
            error.scatter_(1, wanted, (p - (1 - smoothing)).to(error.dtype))
            hidden_gradient[rows] = error @ weight - uniform
            if weight_gradient is not None and logits.dtype == hidden.dtype == torch.float32:
                weight_gradient.addmm_(error.T, hidden[rows])  # It spares a temporary of E's size.
            elif weight_gradient is not None:
                weight_gradient += error.T @ hidden[rows]
        ctx.save_for_backward(hidden_gradient, weight_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = (None if each is None else each * scale for each in ctx.saved_tensors)
        return *gradients, None, None, None, None
