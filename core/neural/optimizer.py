"""Muon (Jordan et al. 2024) for the hidden matrices, and Adam for the other weights.

Muon replaces a matrix's momentum by the nearest orthogonal matrix, so that each direction
learns at the same speed. Scaled to the size of Adam's updates (Liu et al. 2025), it shares
Adam's learning rate and decoupled weight decay. PyTorch's own Muon always computes in bfloat16,
which is very slow on a CPU without it.

A pretrained model, which did not learn by Muon, takes Adam for all its weights.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from mtfarm.core.neural.device import has_bfloat16

MOMENTUM = 0.9
BETAS = (0.9, 0.98)
WEIGHT_DECAY = 0.1
MAX_NORM = 1.0

#: Each step maps every singular value x to ax + bx³ + cx⁵.
NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5


class Optimizer:
    """It owns the gradients, which stay in place, and never waits for the device."""

    def __init__(self, network: nn.Module) -> None:
        pretrained = getattr(network, "pretrained", False)
        embeddings = {m.weight for m in network.modules() if isinstance(m, nn.Embedding)}
        self.weights: list[Tensor] = [w for w in network.parameters() if w.requires_grad]
        self._gradients = {weight: torch.zeros_like(weight) for weight in self.weights}
        matrices: dict[torch.Size, list[Tensor]] = defaultdict(list)
        self._others: list[Tensor] = []
        for weight, gradient in self._gradients.items():
            weight.grad = gradient
            if weight.ndim == 2 and weight not in embeddings and not pretrained:
                matrices[weight.shape].append(weight)
            else:
                self._others.append(weight)
        #: Matrices of one shape are updated together.
        self._stacks = list(matrices.values())
        self._momenta = [torch.zeros_like(torch.stack(stack)) for stack in self._stacks]
        self._means = [torch.zeros_like(weight) for weight in self._others]
        self._squares = [torch.zeros_like(weight) for weight in self._others]
        self._counts = self.weights[0].new_zeros(len(self._others))
        self._each_count = list(self._counts.unbind())

    def state(self) -> list[Tensor]:
        """The tensors that a checkpoint saves and restores in place."""
        return [*self._momenta, *self._means, *self._squares]

    def clear(self) -> None:
        torch._foreach_zero_(list(self._gradients.values()))

    @torch.no_grad()
    def step(self, rate: float, number: int, divisor: Tensor) -> Tensor:
        """Apply the gradients over `divisor`, as the update of that number, and clear them.

        Returns their norm before clipping. If it is not finite, nothing has changed.
        """
        gradients = list(self._gradients.values())
        norm: Tensor = nn.utils.get_total_norm(gradients) / divisor
        finite = norm.isfinite()
        torch._foreach_mul_(gradients, 1 / (divisor * (norm / MAX_NORM).clamp_min(1)))
        if decaying := [weight for weight in self.weights if weight.ndim == 2]:
            torch._foreach_mul_(decaying, 1 - finite * (rate * WEIGHT_DECAY))
        for stack, momentum in zip(self._stacks, self._momenta, strict=True):
            self._muon(stack, momentum, rate, finite)
        self._adam(rate, number, finite)
        self.clear()
        return norm

    def _muon(self, stack: list[Tensor], momentum: Tensor, rate: float, finite: Tensor) -> None:
        gradient = torch.stack([self._gradients[weight] for weight in stack]).nan_to_num_(0, 0, 0)
        momentum.lerp_(gradient, finite * (1 - MOMENTUM))
        directions = gradient.copy_(orthogonalize(gradient.lerp_(momentum, MOMENTUM)))
        directions *= finite * (rate * 0.2 * max(gradient.shape[1:]) ** 0.5)
        torch._foreach_sub_(stack, directions.unbind())

    def _adam(self, rate: float, number: int, finite: Tensor) -> None:
        self._counts.fill_(number - 1)
        adam(
            self._others,
            [self._gradients[weight] for weight in self._others],
            self._means,
            self._squares,
            [],
            self._each_count,
            fused=True,
            found_inf=(~finite).float(),
            lr=rate,
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=0.0,
            eps=1e-9,
            amsgrad=False,
            maximize=False,
        )


def orthogonalize(matrices: Tensor) -> Tensor:
    """Roughly U Vᵀ for each U Σ Vᵀ of `matrices` [n, rows, columns], by Newton-Schulz steps."""
    if matrices.size(1) > matrices.size(2):
        return orthogonalize(matrices.mT).mT
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if has_bfloat16(x.device) else x
    for a, b, c in NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
