"""A Transformer language model: the decoder of `neural/transformer.py`, with no source."""

from torch import Tensor, nn

from mtfarm.core.neural.language.network import ForwardNetwork, Reader
from mtfarm.core.neural.network import State
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.transformer import EncoderLayer, positions


def transformer(units: int, shape: Shape, dropout: float) -> ForwardNetwork:
    return ForwardNetwork(Attentive(shape, dropout), units, shape.width, dropout)


class Attentive(Reader):
    """The state is each layer's keys, then its values, of the words so far: [N, h, T, d/h]."""

    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.heads = shape.heads
        self.stack = [EncoderLayer(shape, dropout) for _ in range(shape.encoder_layers)]
        self.layers = nn.ModuleList(self.stack)

    def forward(self, x: Tensor) -> Tensor:
        x = x + positions(x.size(1), x)
        for layer in self.stack:
            x = layer.feedforward(layer.attention(x))
        return x

    def start(self, x: Tensor) -> State:
        return [x.new_empty(len(x), self.heads, 0, x.size(1) // self.heads)] * (2 * len(self.stack))

    def step(self, state: State, x: Tensor) -> tuple[Tensor, State]:
        x, longer = (x + positions(state[0].size(2) + 1, x)[-1])[:, None], []
        for n, layer in enumerate(self.stack):
            x, keys, values = layer.attention.step(x, state[2 * n], state[2 * n + 1])
            x = layer.feedforward(x)
            longer += [keys, values]
        return x[:, 0], longer
