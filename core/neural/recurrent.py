"""What the recurrent translation models share. Beside the letters of `network`, N is B·K.

They all depart from their papers in the same two ways: the embeddings are tied, and tᵢ is
layer-normalized.
"""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from mtfarm.core.neural.network import EncoderDecoder, Memory, State
from mtfarm.core.neural.vocabulary import PAD


class Recurrent(EncoderDecoder):
    """A model whose decoder reads any number of pieces on from a state."""

    def __init__(self, pieces: int, width: int, dropout: float) -> None:
        super().__init__(pieces, width, dropout)
        self.output_norm = nn.LayerNorm(width)

    @abstractmethod
    def advance(self, memory: Memory, state: State, words: Tensor) -> tuple[Tensor, State]:
        """The outputs [N, T, d] and the last state, from the embeddings `words` [N, T, d]."""

    def decode(self, memory: Memory, previous: Tensor) -> Tensor:
        outputs, _ = self.advance(memory, self.start(memory), self.dropout(self.embed(previous)))
        hidden: Tensor = self.dropout(self.output_norm(outputs))
        return hidden

    def step(self, memory: Memory, state: State, previous: Tensor) -> tuple[Tensor, State]:
        outputs, state = self.advance(memory, state, self.embed(previous.reshape(-1, 1)))
        return self.output_norm(outputs).view(*previous.shape, -1), state


def read(layer: nn.RNNBase, x: Tensor, state: State | None = None) -> tuple[Tensor, State]:
    """One layer's outputs [N, T, units] for `x`, and its state: h, and an LSTM's c, of [N, units].

    Under autocast cuDNN would take float16, whose gradients vanish without loss scaling.
    """
    is_lstm = isinstance(layer, nn.LSTM)
    first = [part[None].float().contiguous() for part in state or ()]
    with torch.autocast("cuda", enabled=False) if x.is_cuda else nullcontext():
        outputs, last = layer(x.float(), (tuple(first) if is_lstm else first[0]) if first else None)
    return outputs, [part[0] for part in (last if is_lstm else [last])]


def read_both_ways(layers: Iterable[Any], x: Tensor, source: Tensor) -> Tensor:
    """[→layer(x) ; ←layer(x)] by two layers, neither of which reads padding before a piece."""
    rightward, leftward = layers
    backwards, _ = read(leftward, mirrored(x, source))
    return torch.cat([read(rightward, x)[0], mirrored(backwards, source)], -1)


def mirrored(x: Tensor, source: Tensor) -> Tensor:
    """`x` [B, S, d] with each sentence of `source` backwards, and its padding still last."""
    places = torch.arange(source.size(1), device=source.device)
    opposite = (source != PAD).sum(1, keepdim=True) - 1 - places
    return x.take_along_dim(torch.where(opposite < 0, places, opposite)[..., None], 1)


def beside(vectors: Tensor, words: Tensor) -> Tensor:
    """Each sentence's one vector [B, n], at every place of its hypotheses' `words`: [N, T, n]."""
    rows = vectors.repeat_interleave(len(words) // len(vectors), 0)
    return rows[:, None].expand(-1, words.size(1), -1)


def maxout(x: Tensor) -> Tensor:
    """The greater of each pair of units (Goodfellow et al. 2013)."""
    return torch.maximum(*x.chunk(2, -1))


def additive_attention(queries: Tensor, keys: Tensor, v: Tensor, padding: Tensor) -> Tensor:
    """softmaxⱼ(vᵀ tanh(qᵢ + kⱼ)) [B, T, S], of `queries` [B, T, d] and `keys` [B, 1, S, d]."""
    # tanh(x) = 2 sigmoid(2x) − 1, which is faster, and softmax ignores the constant.
    e: Tensor = (queries[:, :, None] + keys).mul_(2).sigmoid_() @ (2 * v)
    return e.masked_fill(padding, -torch.inf).softmax(-1)
