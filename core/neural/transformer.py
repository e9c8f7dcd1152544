"""The Transformer (Vaswani et al. 2017, "Attention is all you need").

Departures: each sublayer normalizes its input, x + Sublayer(LayerNorm(x)) (Xiong et al. 2020),
and its last matrix starts at zero, so that high learning rates are stable; and the linear maps
have no biases. Beside the letters of `network`, h is the number of heads.

With `rotary`, self-attention also rotates its queries and keys by their positions (Su et al. 2021,
"RoFormer"), and so learns much sooner to find a word's neighbours. Each stack's first layer does
not, because CTranslate2 would then drop the sinusoids, and a small network needs both.
"""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtfarm.core.neural.attention import aligning_layer
from mtfarm.core.neural.compiled_layers import LayerRunner
from mtfarm.core.neural.dropout import Dropout
from mtfarm.core.neural.network import EncoderDecoder, Memory, State, previous_of
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.vocabulary import PAD


class Sublayer(nn.Module):
    """x + Dropout(outward(f(inward(LayerNorm(x))))), for an f that subclasses give."""

    def __init__(self, shape: Shape, f_in: int, f_out: int, dropout: float) -> None:
        super().__init__()
        self.heads = shape.heads
        self.width = shape.width
        self.norm = nn.LayerNorm(shape.width)
        self.inward = nn.Linear(shape.width, f_in, bias=False)
        self.outward = nn.Linear(f_out, shape.width, bias=False)
        self.dropout = Dropout(dropout)
        nn.init.zeros_(self.outward.weight)

    def add(self, x: Tensor, result: Tensor) -> Tensor:
        total: Tensor = x + self.dropout(self.outward(result))
        return total

    def split_heads(self, x: Tensor) -> tuple[Tensor, ...]:
        """[B, T, n·d] → n tensors of [B, h, T, d/h]."""
        parts = x.view(*x.shape[:2], -1, self.heads, self.width // self.heads).unbind(2)
        return tuple(part.transpose(1, 2) for part in parts)


def attend(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """Equation 1, where `mask` is true or, with none, over the past.

    On a CPU, the fused kernel's gradient in bfloat16 would take a third of all training time.
    """
    if not query.is_cuda:
        query, keys, values = query.float(), keys.float(), values.float()
    with torch.autocast("cpu", enabled=False):
        return F.scaled_dot_product_attention(query, keys, values, mask, is_causal=mask is None)


def join_heads(x: Tensor) -> Tensor:
    """[B, h, T, d/h] → [B, T, d]."""
    return x.transpose(1, 2).flatten(2)


class FeedForward(Sublayer):
    """FFN(x) = max(0, x W₁) W₂ (equation 2)."""

    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__(shape, shape.feedforward, shape.feedforward, dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.add(x, F.relu(self.inward(self.norm(x))))


class SelfAttention(Sublayer):
    """softmax(Q Kᵀ / √dₖ) V (equation 1), with Q, K and V from one matrix product."""

    def __init__(self, shape: Shape, dropout: float, rotary: bool) -> None:
        super().__init__(shape, 3 * shape.width, shape.width, dropout)
        self.rotary = rotary
        self.turning: Tensor
        self.register_buffer("turning", torch.tensor(float(rotary)), persistent=False)

    def project(self, x: Tensor, start: int = 0) -> tuple[Tensor, ...]:
        """Q, K and V of the positions `x` [B, T, d], of which the first is `start`."""
        x = self.inward(self.norm(x))
        # Compiled, a layer that does not rotate turns by zero, so that it shares the others' graph.
        if torch.compiler.is_compiling():
            return self.split_heads(self._rotate_real(x, start))
        if self.rotary:
            end = start + x.size(1)
            turns = _turns(_rows(end), self.width, self.heads, x.device)[start:end]
            pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
            x = torch.view_as_real(pairs * turns).flatten(2).to(x.dtype)
        return self.split_heads(x)

    def _rotate_real(self, x: Tensor, start: int) -> Tensor:
        """The rotation without complex numbers, whose products the compiler cannot fuse."""
        angles = _rotary_angles(start + x.size(1), self.width, self.heads, x.device)[start:]
        cos, sin = (self.turning * angles).cos(), (self.turning * angles).sin()
        a, b = torch.unflatten(x.float(), -1, (-1, 2)).unbind(-1)
        return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(2).to(x.dtype)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """Attend where `mask` [B, 1, 1, S] is true or, with none, to the past."""
        query, keys, values = self.project(x)
        return self.add(x, join_heads(attend(query, keys, values, mask)))

    def step(self, x: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One position `x` [B, K, d], after those in `keys` and `values` [B·K, h, T, d/h]."""
        query, key, value = self.project(x.flatten(0, 1)[:, None], keys.size(2))
        keys, values = torch.cat([keys, key], 2), torch.cat([values, value], 2)
        weights = (query @ keys.mT * query.size(-1) ** -0.5).softmax(-1)
        return self.add(x, (weights @ values).view(x.shape)), keys, values


class SourceAttention(Sublayer):
    """Equation 1, with the decoder's queries and the encoder's keys and values.

    In search a sentence's K hypotheses stand where its T positions do in training, so the
    keys and values are never copied for each hypothesis.
    """

    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__(shape, shape.width, shape.width, dropout)
        self.keys_values = nn.Linear(shape.width, 2 * shape.width, bias=False)

    def forward(self, x: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        (query,) = self.split_heads(self.inward(self.norm(x)))
        keys, values = self.split_heads(keys_values)
        return self.add(x, join_heads(attend(query, keys, values, mask)))

    def weights(self, x: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        """The mean [B, T, S] of the heads' softmax."""
        (query,), (keys, _) = map(self.split_heads, (self.inward(self.norm(x)), keys_values))
        scores: Tensor = query @ keys.mT * query.size(-1) ** -0.5
        return scores.masked_fill(~mask, -torch.inf).softmax(-1).mean(1)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape, dropout: float, rotary: bool = False) -> None:
        super().__init__()
        self.attention = SelfAttention(shape, dropout, rotary)
        self.feedforward = FeedForward(shape, dropout)

    def encode(self, x: Tensor, mask: Tensor) -> Tensor:
        result: Tensor = self.feedforward(self.attention(x, mask))
        return result


class DecoderLayer(EncoderLayer):
    def __init__(self, shape: Shape, dropout: float, rotary: bool) -> None:
        super().__init__(shape, dropout, rotary)
        self.source = SourceAttention(shape, dropout)

    def decode(self, x: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        result: Tensor = self.feedforward(self.source(self.attention(x), keys_values, mask))
        return result


class Transformer(EncoderDecoder):
    """The memory is the source's mask, then each decoder layer's keys and values of the source.

    The state is each decoder layer's keys, then its values, of the target so far.
    """

    attends = True
    layer_runner: LayerRunner

    def __init__(self, pieces: int, shape: Shape, dropout: float, rotary: bool = True) -> None:
        super().__init__(pieces, shape.width, dropout)
        self.heads, self.layer_runner = shape.heads, LayerRunner()
        self.encoder = [
            EncoderLayer(shape, dropout, rotary and n > 0) for n in range(shape.encoder_layers)
        ]
        self.decoder = [
            DecoderLayer(shape, dropout, rotary and n > 0) for n in range(shape.decoder_layers)
        ]
        self.layers = nn.ModuleList([*self.encoder, *self.decoder])
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.decoder_norm = nn.LayerNorm(shape.width)

    def encode(self, source: Tensor) -> Memory:
        mask = (source != PAD)[:, None, None]
        x = self.dropout(self.embed(source) + positions(source.size(1), self.embedding.weight))
        for layer in self.encoder:
            x = self.layer_runner(EncoderLayer.encode, layer, x, mask)
        x = self.encoder_norm(x)
        return [mask, *(layer.source.keys_values(x) for layer in self.decoder)]

    def decode(self, memory: Memory, previous: Tensor) -> Tensor:
        mask, *sources = memory
        x = self.dropout(self.embed(previous) + positions(previous.size(1), self.embedding.weight))
        for layer, source in zip(self.decoder, sources, strict=True):
            x = self.layer_runner(DecoderLayer.decode, layer, x, source, mask)
        hidden: Tensor = self.decoder_norm(x)
        return hidden

    def attention(self, memory: Memory, target: Tensor) -> Tensor:
        (mask, *sources), last = memory, aligning_layer(len(self.decoder))
        x = self.embed(previous_of(target)) + positions(target.size(1), self.embedding.weight)
        for layer, keys_values in zip(self.decoder[:last], sources, strict=False):
            x = layer.decode(x, keys_values, mask)
        layer = self.decoder[last]
        return layer.source.weights(layer.attention(x), sources[last], mask)

    def start(self, memory: Memory) -> State:
        nothing = memory[1].new_empty(len(memory[1]), self.heads, 0, self.width // self.heads)
        return [nothing] * (2 * len(self.decoder))

    def step(self, memory: Memory, state: State, previous: Tensor) -> tuple[Tensor, State]:
        mask, *sources = memory
        x = self.embed(previous) + positions(state[0].size(2) + 1, self.embedding.weight)[-1]
        longer = []
        for n, layer in enumerate(self.decoder):
            x, keys, values = layer.attention.step(x, state[2 * n], state[2 * n + 1])
            x = layer.feedforward(layer.source(x, sources[n], mask))
            longer += [keys, values]
        return self.decoder_norm(x), longer


def positions(length: int, like: Tensor) -> Tensor:
    """What is added to the first `length` embeddings of a sentence, if they are `like` these."""
    return _sinusoids(_rows(length), like.size(-1), like.device)[:length]


def _rows(length: int) -> int:
    """Of a table of positions, so that few are ever made."""
    return max(1024, 1 << length.bit_length())


def _angles(length: int, width: int, device: torch.device | None = None) -> Tensor:
    """p / 10000^(2i/width), for each position p and each pair of units i."""
    periods = 10_000 ** (torch.arange(0, width, 2, device=device) / width)
    angles: Tensor = torch.arange(length, device=device)[:, None] / periods
    return angles


def _rotary_angles(
    length: int, width: int, heads: int, device: torch.device | None = None
) -> Tensor:
    """[length, 3d/2]: by how much each pair of units of Q, K and V turns."""
    angles = _angles(length, width // heads, device).repeat(1, heads)
    return torch.cat([angles, angles, 0 * angles], 1)


@functools.lru_cache(maxsize=8)
def _sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """PE(p, 2i) is the angle's sine, and PE(p, 2i + 1) its cosine (section 3.5)."""
    angles = _angles(length, width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1).to(device)


@functools.lru_cache(maxsize=8)
def _turns(length: int, width: int, heads: int, device: torch.device) -> Tensor:
    """The rotary angles as complex numbers, which turn a pair of units by multiplying it."""
    return (1j * _rotary_angles(length, width, heads)).exp().to(device)
