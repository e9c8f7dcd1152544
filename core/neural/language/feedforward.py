"""The feed-forward language model (Bengio et al. 2003), which sees a fixed window.

    xᵢ = [E wᵢ₋₄ ; … ; E wᵢ₋₁]
    tᵢ = U max(0, H xᵢ) + W xᵢ

Departures: the hidden units are rectified, and before a sentence's start the window holds zeros.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtfarm.core.neural.dropout import Dropout
from mtfarm.core.neural.language.network import ForwardNetwork, Reader
from mtfarm.core.neural.network import State
from mtfarm.core.neural.settings import Shape

WINDOW = 4


def feedforward(units: int, shape: Shape, dropout: float) -> ForwardNetwork:
    return ForwardNetwork(Window(shape, dropout), units, shape.width, dropout)


class Window(Reader):
    """The state is xᵢ [N, 4d]."""

    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.h = nn.Linear(WINDOW * shape.width, shape.feedforward)
        self.u = nn.Linear(shape.feedforward, shape.width)
        self.w = nn.Linear(WINDOW * shape.width, shape.width, bias=False)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(x, (0, 0, WINDOW - 1, 0))
        return self._output(torch.cat([padded[:, n : n + x.size(1)] for n in range(WINDOW)], -1))

    def start(self, x: Tensor) -> State:
        return [x.new_zeros(len(x), WINDOW * x.size(1))]

    def step(self, state: State, x: Tensor) -> tuple[Tensor, State]:
        window = torch.cat([state[0][:, x.size(1) :], x], -1)
        return self._output(window), [window]

    def _output(self, window: Tensor) -> Tensor:
        hidden: Tensor = self.u(self.dropout(F.relu(self.h(window)))) + self.w(window)
        return hidden
