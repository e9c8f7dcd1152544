"""Each architecture's tᵢ for one pair, a vector at a time, straight from its paper's equations.

Each takes a network for its weights, and the embeddings of the source and of every yᵢ₋₁.
"""

from functools import partial
from itertools import accumulate
from math import cos, sin

import torch
from torch import nn

from mtfarm.core.neural.rctm import WIDEST


def affine(layer, x, h):
    wx, uh = layer.weight_ih_l0 @ x, layer.weight_hh_l0 @ h
    return (wx + layer.bias_ih_l0, uh + layer.bias_hh_l0) if layer.bias else (wx, uh)


def gru(layer, x, h):
    (wr, wz, wh), (ur, uz, uh) = (part.chunk(3) for part in affine(layer, x, h))
    r, z = (wr + ur).sigmoid(), (wz + uz).sigmoid()
    return z * h + (1 - z) * (wh + r * uh).tanh()


def lstm(layer, inputs, state=None):
    """All outputs, and the last state."""
    (h, c), outputs = state or inputs[0].new_zeros(2, layer.hidden_size), []
    for x in inputs:
        i, f, g, o = sum(affine(layer, x, h)).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        outputs.append(h := o.sigmoid() * c.tanh())
    return outputs, (h, c)


def attend(v, query, keys, values):
    e = torch.stack([v @ (query + key).tanh() for key in keys])
    return sum(p * value for p, value in zip(e.softmax(0), values, strict=True))


def maxout(x):
    return x.view(2, -1).amax(0)


def joined(*sequences):
    return [torch.cat(parts) for parts in zip(*sequences, strict=True)]


def rotated(vector, position):
    """Su et al.'s equation 15: a block of the matrix turns each pair of units."""
    angles = (position / 10_000 ** (i / len(vector)) for i in range(0, len(vector), 2))
    blocks = (vector.new_tensor([[cos(a), -sin(a)], [sin(a), cos(a)]]) for a in angles)
    return torch.block_diag(*blocks) @ vector


def rotary_attention(sublayer, x, mask, *_, **__):
    heads = []
    for q, k, v in sublayer.inward(x).view(len(x), 3, sublayer.heads, -1).permute(2, 1, 0, 3):
        q, k = (torch.stack([rotated(row, n) for n, row in enumerate(rows)]) for rows in (q, k))
        heads.append((q @ k.T / len(q.T) ** 0.5 + (0 if mask is None else mask)).softmax(1) @ v)
    return sublayer.outward(torch.cat(heads, 1))


def transformer(net, xs, ys, rotary=True):
    """PyTorch's own layers, with the network's weights."""

    def placed(vectors):
        p, i = torch.arange(len(vectors))[:, None], torch.arange(net.width)
        angles = p / 10_000 ** (i // 2 * 2 / net.width)
        return torch.stack(vectors) + torch.where(i % 2 == 0, angles.sin(), angles.cos()).to(xs[0])

    def theirs(kind, ours, *sublayers):
        layer = kind(net.width, net.heads, 1, 0, norm_first=True, bias=False).to(xs[0])
        for number, sublayer in enumerate(sublayers, 1):
            setattr(layer, f"norm{number}", sublayer.norm)
        layer.self_attn.in_proj_weight.copy_(ours.attention.inward.weight)
        layer.self_attn.out_proj.weight.copy_(ours.attention.outward.weight)
        layer.linear1, layer.linear2 = ours.feedforward.inward, ours.feedforward.outward
        if rotary and ours not in (net.encoder[0], net.decoder[0]):
            layer._sa_block = partial(rotary_attention, ours.attention)
        return layer

    x, y = placed(xs), placed(ys)
    for ours in net.encoder:
        x = theirs(nn.TransformerEncoderLayer, ours, ours.attention, ours.feedforward)(x)
    past = nn.Transformer.generate_square_subsequent_mask(len(y), y.device)
    for ours in net.decoder:
        layer = theirs(nn.TransformerDecoderLayer, ours, *ours.children())
        layer.norm2, layer.norm3 = ours.source.norm, ours.feedforward.norm
        projections = [ours.source.inward.weight, ours.source.keys_values.weight]
        layer.multihead_attn.in_proj_weight.copy_(torch.cat(projections))
        layer.multihead_attn.out_proj.weight.copy_(ours.source.outward.weight)
        y = layer(y, net.encoder_norm(x), tgt_mask=past)
    return net.decoder_norm(y)


def rnnsearch(net, xs, ys):
    def states(layer, words):
        return list(accumulate(words, lambda h, x: gru(layer, x, h), initial=0 * xs[0]))[1:]

    sides = states(net.encoder[0], xs), states(net.encoder[1], xs[::-1])[::-1]
    raw = torch.cat([torch.stack(side) for side in sides], 1)
    h, s = net.encoder_norm(raw), net.w_s(raw[0, net.width :]).tanh()
    for y in ys:
        c = attend(net.v_a, net.w_a(s), net.u_a(h), h)
        s = net.decoder(torch.cat([y, c]), s)
        yield net.output_norm(maxout(net.w_o(torch.cat([s, c, y]))))


def encdec(net, xs, ys):
    h = xs[0].new_zeros(2 * net.width)
    for x in xs:
        h = gru(net.encoder, x, h)
    c = net.v(h).tanh()
    s = net.v_start(c).tanh()
    for y in ys:
        s = gru(net.decoder, torch.cat([y, c]), s)
        yield net.output_norm(maxout(net.o(torch.cat([s, y, c]))))


def unreversed(net, xs, ys):
    for encoder, decoder in zip(net.encoder, net.decoder, strict=True):
        xs, v = lstm(encoder, xs)
        ys, _ = lstm(decoder, ys, v)
    return [net.output_norm(net.o(y)) for y in ys]


def gnmt(net, xs, ys):
    def stack(layers, below, context=None):
        """From the second layer up."""
        for number, layer in enumerate(layers):
            m, _ = lstm(layer, joined(below, context) if context else below)
            below = [own + x if number else own for own, x in zip(m, below, strict=True)]
        return below

    both = joined(lstm(net.both_ways[0], xs)[0], lstm(net.both_ways[1], xs[::-1])[0][::-1])
    top = net.encoder_norm(torch.stack(stack(net.encoder, both)))
    lowest, _ = lstm(net.decoder[0], ys)
    a = [attend(net.v, net.w(y), net.u(top), top) for y in lowest]
    return [net.output_norm(net.o(y)) for y in joined(stack(net.decoder[1:], lowest, a), a)]


def convolved(columns, kernel):
    places = range(len(columns) - len(kernel) + 1)
    return [sum(k * columns[a + j] for j, k in enumerate(kernel)).tanh() for a in places]


def conditioned(net, fs, ys):
    h = ys[0].new_zeros(2 * net.width)
    for f, y in zip(fs, ys, strict=True):
        h = sum(affine(net.decoder, torch.cat([y, net.source_norm(f)]), h)).tanh()
        yield net.output_norm(net.o(h))


def rctm1(net, xs, ys):
    width = 2
    while len(xs) > width:
        xs, width = convolved(xs, net.k[width - 1, :width]), min(width + 1, WIDEST)
    return conditioned(net, convolved(xs, net.top[len(xs) - 1, : len(xs)]) * len(ys), ys)


def rctm2(net, xs, ys):
    zeros = [0 * xs[0]] * 3
    grams = convolved(convolved(zeros + xs + zeros, net.k[0, :2]), net.k[1])
    f = convolved(convolved([net.t(g).tanh() for g in grams], net.j[1]), net.j[0, :2])
    places = [min(i * net.log_ratio.exp().item(), len(f) - 1) for i in range(len(ys))]
    return conditioned(net, [f[int(p)].lerp([*f, f[-1]][int(p) + 1], p % 1) for p in places], ys)


EQUATIONS = {
    "transformer": transformer,
    "transformer-2017": partial(transformer, rotary=False),
    "rnnsearch": rnnsearch,
    "gnmt": gnmt,
    "seq2seq": lambda net, xs, ys: unreversed(net, xs[::-1], ys),
    "seq2seq-unreversed": unreversed,
    "encdec": encdec,
    "rctm": rctm2,
    "rctm1": rctm1,
}
