import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from mtfarm.core.neural import loss
from mtfarm.core.neural.dropout import Dropout
from mtfarm.core.neural.optimizer import BETAS, Optimizer, orthogonalize


def close(actual, expected):
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("smoothing", "alpha"), [(0, 0), (0.1, 0), (0, 0.1)])
def test_the_fused_loss_equals_cross_entropy(device, smoothing, alpha, monkeypatch):
    monkeypatch.setitem(loss.CHUNK, device.type, 1)
    inputs = [torch.randn(n, 8, device=device, requires_grad=True) for n in (300, 50)]
    targets = torch.randint(50, (300,), device=device)
    fused = loss.cross_entropy(*inputs, targets, smoothing, alpha) / 7
    logits = F.linear(*inputs)
    plain = F.cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum") / 7
    plain += alpha * logits.logsumexp(1).square().sum() / 7
    close(fused, plain)
    close(torch.autograd.grad(fused, inputs), torch.autograd.grad(plain, inputs))


def test_the_fused_loss_takes_a_bias_and_a_frozen_weight(device):
    hidden = torch.randn(300, 8, device=device, requires_grad=True)
    weight, bias = torch.randn(50, 8, device=device), 1 + torch.randn(50, device=device)
    targets = torch.randint(50, (300,), device=device)
    fused = loss.cross_entropy(hidden, weight, targets, 0.1, bias=bias)
    logits = F.linear(hidden, weight, bias)
    plain = F.cross_entropy(logits, targets, label_smoothing=0.1, reduction="sum")
    close(fused, plain)
    close(torch.autograd.grad(fused, hidden), torch.autograd.grad(plain, hidden))


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropout, ones = Dropout(0.3), torch.ones(200, 500)
    first, second = dropout(ones), dropout(ones)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.09, abs=0.01)
    assert dropout.eval()(ones) is ones


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_orthogonalizing_comes_near_the_polar_factor(device, shape):
    torch.manual_seed(0)
    matrices = torch.randn(2, *shape) * torch.linspace(0.1, 1, shape[1])
    u, _, v = np.linalg.svd(matrices.numpy(), full_matrices=False)
    error = orthogonalize(matrices.to(device)).float().cpu().numpy() - u @ v
    assert np.linalg.norm(error, 2, axis=(1, 2)).max() < 0.6


def test_vectors_are_updated_as_by_pytorchs_adam(device):
    ours, theirs = (nn.LayerNorm(5, device=device) for _ in range(2))
    optimizer, adam = Optimizer(ours), torch.optim.Adam(theirs.parameters(), 0.1, BETAS)
    for update in range(1, 5):
        x = torch.randn(3, 5, device=device) * update**2
        theirs.zero_grad()
        (ours(x) - x).square().sum().backward()
        (theirs(x) - x).square().sum().div(3).backward()
        norm = optimizer.step(0.1, update, torch.tensor(3.0, device=device))
        close(norm, nn.utils.clip_grad_norm_(theirs.parameters(), 1))
        adam.step()
    close(ours.state_dict(), theirs.state_dict())
