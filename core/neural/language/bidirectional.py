"""The bidirectional recurrent language model of Peris's thesis, section 2.2.2.

    fᵢ = LSTM(fᵢ₋₁, E wᵢ₋₁)        the words before i (2.5)
    bᵢ = LSTM(bᵢ₊₁, E wᵢ₊₁)        the words after i (2.6)
    tᵢ = tanh(V [fᵢ ; bᵢ])         the first layer of the output perceptron
    score(w) = ∏ᵢ p(wᵢ | tᵢ)       (2.9)

No word is in its own context. The product is a pseudo-likelihood, and does not sum to one.

Departures: the thesis has sigmoid units for the LSTM and the tanh, and adds fᵢ and bᵢ before V.
"""

import numpy as np
import torch
from torch import Tensor, nn

from mtfarm.core.neural.language.network import LanguageNetwork, read_prefixes, shifted
from mtfarm.core.neural.language.recurrent import Recurrent
from mtfarm.core.neural.sequences import Sequences
from mtfarm.core.neural.settings import Shape

#: Tokens in the output layer at once: what a CPU's cache holds, or enough to keep a GPU busy.
_ROWS = {"cpu": 1 << 11, "cuda": 1 << 16}


class Bidirectional(LanguageNetwork):
    pseudo = True

    def __init__(self, units: int, shape: Shape, dropout: float) -> None:
        super().__init__(units, d := shape.width, dropout)
        self.before, self.after = Recurrent(d), Recurrent(d)
        self.v_before, self.v_after = nn.Linear(d, d), nn.Linear(d, d, bias=False)

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        places = torch.arange(words.size(1), device=self.device)
        mirror = torch.where(places < lengths[:, None], lengths[:, None] - 1 - places, places)
        rows = torch.arange(len(words), device=self.device)[:, None]
        f = self.before(self.embed(shifted(words)))
        b = self.after(self.embed(shifted(words[rows, mirror])))[rows, mirror]
        return torch.tanh(self.v_before(self.dropout(f)) + self.v_after(self.dropout(b)))

    def score(self, sentences: Sequences) -> Tensor:
        """Hypotheses share fᵢ by their prefixes, and bᵢ by their suffixes."""
        mirror, words = sentences.mirror(), torch.from_numpy(sentences.ids).to(self.device)
        backwards = Sequences(sentences.ids[mirror], sentences.lengths)
        f, f_rows = self._read(self.before, self.v_before, sentences)
        b, b_rows = self._read(self.after, self.v_after, backwards)
        parts = (
            torch.split(part, _ROWS[self.device.type]) for part in (f_rows, b_rows[mirror], words)
        )
        scores = [
            self.log_probabilities(torch.tanh(f[ours] + b[theirs]), predicted)
            for ours, theirs, predicted in zip(*parts, strict=True)
        ]
        return torch.cat(scores)

    def _read(self, reader: Recurrent, v: nn.Linear, sentences: Sequences) -> tuple[Tensor, Tensor]:
        """V's half of tᵢ for each distinct prefix, and for each token the row of its prefix."""
        halves, rows, count = [], np.empty_like(sentences.ids), 0
        for level, hidden in read_prefixes(self, reader, sentences):
            halves.append(v(hidden))
            rows[level.places] = count + level.nodes.cpu().numpy()[level.edges]
            count += len(hidden)
        return torch.cat(halves), torch.from_numpy(rows).to(self.device)
