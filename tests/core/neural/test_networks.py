import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from mtfarm.core.neural import loss
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.dropout import Dropout
from mtfarm.core.neural.model import NETWORKS
from mtfarm.core.neural.optimizer import BETAS, Optimizer, orthogonalize
from mtfarm.core.neural.settings import ARCHITECTURES, Shape
from mtfarm.core.neural.vocabulary import END, START

SOURCES = [[5, 6, 7, 8, 9, END], [10, END], [11, 4, 4, END]]
TARGETS = [[7, END], [4, 5, 6, 7, END], [9, 9, END]]


def close(actual, expected):
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def test_every_architecture_has_a_network():
    assert tuple(NETWORKS) == ARCHITECTURES


@torch.no_grad()
def test_steps_equal_the_full_forward_pass(random_network, device):
    network, source, target = random_network(12), pad(SOURCES, device), pad(TARGETS, device)
    memory = network.encode(source)
    state, previous = network.start(memory), torch.full((3, 1), START, device=device)
    for position, expected in enumerate(network(source, target).split(1, dim=1)):
        hidden, state = network.step(memory, state, previous)
        close(hidden, expected)
        previous = target[:, position, None]


@torch.no_grad()
def test_padding_changes_no_score(random_network, device):
    network = random_network(12)
    pairs = zip(SOURCES, TARGETS, strict=True)
    alone = torch.cat([network.score(pad([s], device), pad([t], device)) for s, t in pairs])
    close(network.score(pad(SOURCES, device), pad(TARGETS, device)), alone)


@pytest.mark.parametrize("arch", ["rnnsearch"])
@torch.no_grad()
def test_rnnsearch_follows_the_equations(random_network, device):
    network = random_network(12)
    source, target = pad(SOURCES[:1], device), pad(TARGETS[1:2], device)
    raw = network.encoder(network.embed(source))[0][0]
    h = network.encoder_norm(raw)
    s, outputs = network.w_s(raw[0, 16:]).tanh(), []
    for word in network.embed(pad([[START, *TARGETS[1][:-1]]], device))[0]:
        e = torch.stack([network.v_a @ (network.w_a(s) + network.u_a(h_j)).tanh() for h_j in h])
        c = (e.softmax(0)[:, None] * h).sum(0)
        s = network.decoder(torch.cat([word, c]), s)
        outputs.append(network.w_o(torch.cat([s, c, word])).view(2, -1).amax(0))
    close(network(source, target)[0], network.output_norm(torch.stack(outputs)))


@pytest.mark.parametrize("arch", ["transformer"])
@torch.no_grad()
def test_a_decoder_layer_equals_pytorchs(random_network, device):
    ours = random_network(12).decoder[0]
    theirs = nn.TransformerDecoderLayer(16, 2, 24, 0, batch_first=True, norm_first=True, bias=False)
    theirs.to(device)
    theirs.norm1, theirs.norm2, theirs.norm3 = (
        sublayer.norm for sublayer in (ours.attention, ours.source, ours.feedforward)
    )
    theirs.self_attn.in_proj_weight.copy_(ours.attention.inward.weight)
    theirs.self_attn.out_proj.weight.copy_(ours.attention.outward.weight)
    projections = [ours.source.inward.weight, ours.source.keys_values.weight]
    theirs.multihead_attn.in_proj_weight.copy_(torch.cat(projections))
    theirs.multihead_attn.out_proj.weight.copy_(ours.source.outward.weight)
    theirs.linear1, theirs.linear2 = ours.feedforward.inward, ours.feedforward.outward
    x, source = torch.randn(2, 4, 16, device=device), torch.randn(2, 5, 16, device=device)
    mask = torch.ones(2, 1, 1, 5, dtype=torch.bool, device=device)
    close(
        ours.feedforward(ours.source(ours.attention(x), ours.source.keys_values(source), mask)),
        theirs(x, source, tgt_mask=nn.Transformer.generate_square_subsequent_mask(4, device)),
    )


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_fused_loss_equals_cross_entropy(device, smoothing, monkeypatch):
    monkeypatch.setitem(loss.CHUNK, device.type, 1)
    inputs = [torch.randn(n, 8, device=device, requires_grad=True) for n in (300, 50)]
    targets = torch.randint(50, (300,), device=device)
    fused = loss.cross_entropy(*inputs, targets, smoothing) / 7
    logits = F.linear(*inputs)
    plain = F.cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum") / 7
    close(fused, plain)
    close(torch.autograd.grad(fused, inputs), torch.autograd.grad(plain, inputs))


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
        x = torch.randn(3, 5, device=device)
        for layer in (ours, theirs):
            layer.zero_grad()
            (layer(x) - x).square().sum().backward()
        optimizer.step(0.1, update)
        adam.step()
    close(ours.state_dict(), theirs.state_dict())


def test_every_weight_gets_a_gradient(arch):
    network, cpu = NETWORKS[arch](12, Shape(16, 2, 2, 2, 24), 0.1), torch.device("cpu")
    network.loss(pad(SOURCES, cpu), pad(TARGETS, cpu), 0.1).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []
