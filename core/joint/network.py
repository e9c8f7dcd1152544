"""The joint model's network (Devlin et al. 2014, sections 2.1 and 2.3).

    h    = tanh(A [S sₐ₋₅ ; … ; S sₐ₊₅] + B [T tᵢ₋₃ ; T tᵢ₋₂ ; T tᵢ₋₁] + b)
    U(t) = Oₜ · h

where a is the source word that tᵢ is affiliated with. The loss adds α log² Σₜ exp U(t) to the
cross-entropy, which teaches the network to normalize itself. Its score is then U(tᵢ) alone.

It has the one hidden layer of the paper's fastest decoder. Departure: O has no bias.
"""

import torch
from torch import Tensor, nn

from mtfarm.core.joint.settings import HISTORY, WINDOW
from mtfarm.core.neural.dropout import Dropout
from mtfarm.core.neural.loss import cross_entropy

ALPHA = 0.1

#: The paper's sizes, which no network exceeds: the decoder's time grows with them.
MAX_WIDTH, MAX_HIDDEN = 192, 512


class JointNetwork(nn.Module):
    def __init__(self, arch: str, units: tuple[int, int], width: int, dropout: float) -> None:
        super().__init__()
        hidden, width = min(2 * width, MAX_HIDDEN), min(width, MAX_WIDTH)
        self.s, self.a = nn.Embedding(units[0], width), nn.Linear(WINDOW * width, hidden)
        self.has_history = arch != "lexical"
        if self.has_history:
            self.t = nn.Embedding(units[1], width)
            self.b = nn.Linear(HISTORY * width, hidden, bias=False)
        self.o = nn.Embedding(units[1], hidden)
        self.dropout = Dropout(dropout)
        for table in self.modules():
            if isinstance(table, nn.Embedding):
                nn.init.normal_(table.weight, std=0.05)

    def forward(self, windows: Tensor, words: Tensor) -> Tensor:
        """h [N, hidden], from `Examples.rows`."""
        total: Tensor = self.a(self.dropout(self.s(windows).flatten(1)))
        if self.has_history:
            total = total + self.b(self.dropout(self.t(words[:, :-1]).flatten(1)))
        hidden: Tensor = self.dropout(total.tanh())
        return hidden

    def loss(self, windows: Tensor, words: Tensor) -> Tensor:
        return cross_entropy(self(windows, words), self.o.weight, words[:, -1], 0, ALPHA)

    def score(self, windows: Tensor, words: Tensor) -> Tensor:
        """U [N]."""
        return torch.linalg.vecdot(self(windows, words), self.o(words[:, -1]))  # type: ignore[no-any-return]

    def log_normalizers(self, windows: Tensor, words: Tensor) -> Tensor:
        """log Z [N], which training brings near zero."""
        logits: Tensor = self(windows, words) @ self.o.weight.T
        return logits.logsumexp(1)
