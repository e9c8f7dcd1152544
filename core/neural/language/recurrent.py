"""The recurrent language model (Mikolov et al. 2010), with LSTM cells (Sundermeyer et al. 2012).

tᵢ = LSTM(tᵢ₋₁, E wᵢ₋₁)
"""

import torch
from torch import Tensor, nn

from mtfarm.core.neural.language.network import ForwardNetwork, Reader
from mtfarm.core.neural.network import State
from mtfarm.core.neural.recurrent import read
from mtfarm.core.neural.settings import Shape


def recurrent(units: int, shape: Shape, dropout: float) -> ForwardNetwork:
    return ForwardNetwork(Recurrent(shape.width), units, shape.width, dropout)


class Recurrent(Reader):
    """The state is the output and the cells, both [N, d]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return read(self.lstm, x)[0]

    def start(self, x: Tensor) -> State:
        return [torch.zeros_like(x)] * 2

    def step(self, state: State, x: Tensor) -> tuple[Tensor, State]:
        hidden, cells = torch.lstm_cell(x, state, *self.lstm.parameters())
        return hidden, [hidden, cells]
