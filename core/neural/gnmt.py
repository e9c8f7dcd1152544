"""Google's neural machine translation (Wu et al. 2016, section 3).

    x¹ = [→LSTM(E x) ; ←LSTM(E x)]           only the first layer is bidirectional (3.2)
    xˡ = LSTMˡ(xˡ⁻¹) + xˡ⁻¹                  residual from the third layer on (equation 6)
    y¹ = LSTM(E y)
    aᵢ = Σⱼ softmaxⱼ(vᵀ tanh(W y¹ᵢ + U xⱼ)) xⱼ    from the lowest decoder layer to the top xⱼ (4)
    yˡ = LSTMˡ([yˡ⁻¹ ; a]) + yˡ⁻¹            again residual from the third layer
    tᵢ = O [yᵢ ; aᵢ], of the top layer

No layer waits for a higher one, so training runs each over the whole sentence at once. Each side
has two more layers than the shape says, which gives the paper's eight at "base", of `width` units.
The penalties of the paper's search are in `search`. Departures: the top xⱼ is layer-normalized, and
the attention's query has already read yᵢ₋₁, where the paper's comes from the step before.
"""

import torch
from torch import Tensor, nn

from mtfarm.core.neural.network import Memory, State, previous_of
from mtfarm.core.neural.recurrent import Recurrent, additive_attention, read, read_both_ways
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.vocabulary import PAD


class GNMT(Recurrent):
    """The memory is the padding [B, 1, S], xⱼ [B, S, d] and U xⱼ [B, 1, S, d].

    The state is each decoder layer's h and c in turn, of [N, d].
    """

    attends = True

    def __init__(self, pieces: int, shape: Shape, dropout: float) -> None:
        super().__init__(pieces, d := shape.width, dropout)

        def layers(*inputs: int) -> list[nn.LSTM]:
            return [nn.LSTM(n, d, batch_first=True) for n in inputs]

        self.both_ways = layers(d, d)
        self.encoder = layers(2 * d, *[d] * shape.encoder_layers)
        self.decoder = layers(d, *[2 * d] * (shape.decoder_layers + 1))
        self.layers = nn.ModuleList([*self.both_ways, *self.encoder, *self.decoder])
        self.encoder_norm = nn.LayerNorm(d)
        self.w = nn.Linear(d, d, bias=False)
        self.u = nn.Linear(d, d)
        self.v = nn.Parameter(torch.randn(d) * d**-0.5)
        self.o = nn.Linear(2 * d, d)

    def encode(self, source: Tensor) -> Memory:
        x = read_both_ways(self.both_ways, self.dropout(self.embed(source)), source)
        for number, layer in enumerate(self.encoder, 2):
            outputs, _ = read(layer, self.dropout(x))
            x = outputs + x if number >= 3 else outputs
        x = self.dropout(self.encoder_norm(x))
        return [(source == PAD)[:, None], x, self.u(x)[:, None]]

    def start(self, memory: Memory) -> State:
        return [memory[1].new_zeros(len(memory[1]), self.width)] * (2 * len(self.decoder))

    def advance(self, memory: Memory, state: State, words: Tensor) -> tuple[Tensor, State]:
        y, later = read(self.decoder[0], words, state[:2])
        a = (self._weights(memory, y) @ memory[1]).view(y.shape)
        for number, layer in enumerate(self.decoder[1:], 2):
            inputs = torch.cat([self.dropout(y), a], -1)
            outputs, last = read(layer, inputs, state[2 * number - 2 : 2 * number])
            y, later = outputs + y if number >= 3 else outputs, later + last
        return self.o(torch.cat([self.dropout(y), a], -1)), later

    def attention(self, memory: Memory, target: Tensor) -> Tensor:
        y, _ = read(self.decoder[0], self.embed(previous_of(target)))
        return self._weights(memory, y)

    def _weights(self, memory: Memory, y: Tensor) -> Tensor:
        """[B, K·T, S], from the lowest layer's outputs [N, T, d]."""
        padding, _, keys = memory
        queries = self.w(y).reshape(len(keys), -1, self.width)
        return additive_attention(queries, keys, self.v, padding)
