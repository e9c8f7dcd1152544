"""Sequence to sequence learning (Sutskever, Vinyals and Le 2014).

One deep LSTM reads the source backwards, which puts its first words next to the translation's. Its
last state, in every layer, is the first state of a second deep LSTM, a language model:

    v  = LSTM(E x_last … E x₁)
    sᵢ = LSTM(sᵢ₋₁, E yᵢ₋₁), from s₀ = v
    tᵢ = O sᵢ, of the top layer

Each side has `encoder_layers` layers, up to the paper's four, of twice `width` units. Departure:
the encoder has no biases. So zeros leave its state at zero, and padding can come first in a batch.
"""

from torch import Tensor, nn

from mtfarm.core.neural.network import Memory, State
from mtfarm.core.neural.recurrent import Recurrent, mirrored, read
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.vocabulary import PAD

MAX_LAYERS = 4


class Seq2Seq(Recurrent):
    """The memory and the state are each layer's h and c in turn, of [N, 2d]."""

    def __init__(self, pieces: int, shape: Shape, dropout: float, *, reverse: bool = True) -> None:
        super().__init__(pieces, d := shape.width, dropout)
        self.reverse = reverse
        inputs = [d] + [2 * d] * (min(shape.encoder_layers, MAX_LAYERS) - 1)
        self.encoder, self.decoder = (
            [nn.LSTM(n, 2 * d, bias=bias, batch_first=True) for n in inputs]
            for bias in (False, True)
        )
        self.layers = nn.ModuleList([*self.encoder, *self.decoder])
        self.o = nn.Linear(2 * d, d)

    def encode(self, source: Tensor) -> Memory:
        x = self.embed(source) * (source != PAD)[..., None]
        x, v = (x if self.reverse else mirrored(x, source)).flip(1), []
        for layer in self.encoder:
            x, last = read(layer, self.dropout(x))
            v += last
        return v

    def start(self, memory: Memory) -> State:
        return memory

    def advance(self, memory: Memory, state: State, words: Tensor) -> tuple[Tensor, State]:
        x, later = words, State()
        for n, layer in enumerate(self.decoder):
            x, last = read(layer, x, state[2 * n : 2 * n + 2])
            x, later = self.dropout(x), later + last
        return self.o(x), later
