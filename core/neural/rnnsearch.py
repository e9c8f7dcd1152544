"""RNNsearch (Bahdanau, Cho and Bengio 2014), with the equations of Peris's thesis, section 3.1.

    hⱼ  = [→GRU(x)ⱼ ; ←GRU(x)ⱼ]              annotations (3.2)
    s₀  = tanh(Wₛ ←h₁)
    eᵢⱼ = vₐᵀ tanh(Wₐ sᵢ₋₁ + Uₐ hⱼ)          alignment model (3.9)
    cᵢ  = Σⱼ softmax(eᵢ)ⱼ hⱼ                 context (3.7, 3.8)
    sᵢ  = GRU(sᵢ₋₁, [E yᵢ₋₁ ; cᵢ])
    tᵢ  = maxout(Wₒ [sᵢ ; cᵢ ; E yᵢ₋₁])      deep output (3.6)

Departures: the embeddings are tied, and hⱼ and tᵢ are layer-normalized. There is one layer on
each side at every size, as in the paper, and each has `width` units.
"""

import torch
from torch import Tensor, nn

from mtfarm.core.neural.network import EncoderDecoder, Memory, State, previous_of
from mtfarm.core.neural.recurrent import additive_attention, maxout, read_both_ways
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.vocabulary import PAD


class RNNSearch(EncoderDecoder):
    """The memory is the padding [B, 1, S], hⱼ [B, S, 2d], Uₐ hⱼ [B, 1, S, d] and s₀ [B, d].

    The state is sᵢ [B·K, d].
    """

    attends = True

    def __init__(self, pieces: int, shape: Shape, dropout: float) -> None:
        super().__init__(pieces, shape.width, dropout)
        d = shape.width
        self.encoder = nn.ModuleList(nn.GRU(d, d, batch_first=True) for _ in range(2))
        self.encoder_norm = nn.LayerNorm(2 * d)
        self.w_s = nn.Linear(d, d)
        self.w_a = nn.Linear(d, d, bias=False)
        self.u_a = nn.Linear(2 * d, d)
        self.v_a = nn.Parameter(torch.randn(d) * d**-0.5)
        self.decoder = nn.GRUCell(3 * d, d)
        self.w_o = nn.Linear(4 * d, 2 * d)
        self.output_norm = nn.LayerNorm(d)

    def encode(self, source: Tensor) -> Memory:
        x = self.dropout(self.embed(source))
        h = self.dropout(self.encoder_norm(raw := read_both_ways(self.encoder, x, source)))
        first = self.w_s(raw[:, 0, self.width :]).tanh()
        return [(source == PAD)[:, None], h, self.u_a(h)[:, None], first]

    def decode(self, memory: Memory, previous: Tensor) -> Tensor:
        words = self.dropout(self.embed(previous))
        s = memory[3][:, None]
        states, contexts = [], []
        for word in words.split(1, dim=1):
            s, c = self._advance(memory, s, word)
            states.append(s)
            contexts.append(c)
        return self._output(torch.cat(states, 1), torch.cat(contexts, 1), words)

    def attention(self, memory: Memory, target: Tensor) -> Tensor:
        s, rows = memory[3][:, None], []
        for word in torch.split(self.embed(previous_of(target)), 1, dim=1):
            rows.append(self._weights(memory, s))
            s, _ = self._advance(memory, s, word)
        return torch.cat(rows, 1)

    def start(self, memory: Memory) -> State:
        return [memory[3]]

    def step(self, memory: Memory, state: State, previous: Tensor) -> tuple[Tensor, State]:
        word = self.embed(previous)
        s, c = self._advance(memory, state[0].view(word.shape), word)
        return self._output(s, c, word), [s.flatten(0, 1)]

    def _advance(self, memory: Memory, s: Tensor, word: Tensor) -> tuple[Tensor, Tensor]:
        """sᵢ [B, K, d] and cᵢ [B, K, 2d], from sᵢ₋₁ and E yᵢ₋₁ [B, K, d]."""
        c = self._weights(memory, s) @ memory[1]
        inputs = torch.cat([word, c], -1)
        with torch.autocast("cuda" if s.is_cuda else "cpu", enabled=False):
            s = self.decoder(inputs.flatten(0, 1), s.flatten(0, 1).float()).view(s.shape)
        return s, c

    def _weights(self, memory: Memory, s: Tensor) -> Tensor:
        """softmax(eᵢ) [B, K, S]."""
        padding, _, u_h, _ = memory
        return additive_attention(self.w_a(s), u_h, self.v_a, padding)

    def _output(self, s: Tensor, c: Tensor, word: Tensor) -> Tensor:
        pairs = self.w_o(torch.cat([self.dropout(s), c, word], -1))
        hidden: Tensor = self.dropout(self.output_norm(maxout(pairs)))
        return hidden
