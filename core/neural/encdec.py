"""The RNN encoder-decoder (Cho et al. 2014, "Learning phrase representations", appendix A).

    hⱼ = GRU(hⱼ₋₁, E xⱼ)
    c  = tanh(V h_last)                      the summary: all that the decoder sees of the source
    s₀ = tanh(V' c)
    sᵢ = GRU(sᵢ₋₁, [E yᵢ₋₁ ; c])
    tᵢ = maxout(O [sᵢ ; E yᵢ₋₁ ; c])

Each GRU has twice `width` units. Departure: the gates are cuDNN's, in which the reset gate scales
U h, as in the paper's decoder, and neither h itself nor C c.
"""

import torch
from torch import Tensor, nn

from mtfarm.core.neural.network import Memory, State
from mtfarm.core.neural.recurrent import Recurrent, beside, maxout, read
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.vocabulary import PAD


class EncDec(Recurrent):
    """The memory is c [B, 2d], and the state is sᵢ [N, 2d]."""

    def __init__(self, pieces: int, shape: Shape, dropout: float) -> None:
        super().__init__(pieces, d := shape.width, dropout)
        self.encoder = nn.GRU(d, 2 * d, batch_first=True)
        self.v = nn.Linear(2 * d, 2 * d)
        self.v_start = nn.Linear(2 * d, 2 * d)
        self.decoder = nn.GRU(3 * d, 2 * d, batch_first=True)
        self.o = nn.Linear(5 * d, 2 * d)

    def encode(self, source: Tensor) -> Memory:
        h, _ = read(self.encoder, self.dropout(self.embed(source)))
        last = h.take_along_dim((source != PAD).sum(1)[:, None, None] - 1, 1)[:, 0]
        return [self.v(self.dropout(last)).tanh()]

    def start(self, memory: Memory) -> State:
        return [self.v_start(memory[0]).tanh()]

    def advance(self, memory: Memory, state: State, words: Tensor) -> tuple[Tensor, State]:
        inputs = torch.cat([words, beside(memory[0], words)], -1)
        s, state = read(self.decoder, inputs, state)
        return maxout(self.o(torch.cat([self.dropout(s), inputs], -1))), state
