"""What the architectures share: embeddings, the output layer, and scoring by shared prefixes.

In shapes, B is sentences, T their padded length, N tokens or prefixes, and d the width.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtfarm.core.neural.dropout import Dropout
from mtfarm.core.neural.language.shortlist import END
from mtfarm.core.neural.network import State
from mtfarm.core.neural.prefixes import Level, levels
from mtfarm.core.neural.sequences import Sequences

#: Where the bands of the output layer begin.
BANDS = (384, 1536, 4096, 10_240, 24_576)


class LanguageNetwork(nn.Module, ABC):
    """p(wᵢ | context) = softmax(E tᵢ)[wᵢ], where the architecture makes tᵢ from the context.

    E is also the embeddings (Press and Wolf 2017). The softmax has two levels (Grave et al. 2017):
    the first is over the most frequent words and a unit for each band of rarer ones, and the second
    is within a band. That is an exact distribution, and most tokens need only the first level.
    """

    pseudo = False

    def __init__(self, units: int, width: int, dropout: float) -> None:
        super().__init__()
        self.width, self.bounds = width, [0, *(start for start in BANDS if start < units), units]
        self.embedding = nn.Embedding(units, width)
        self.bands = nn.Embedding(len(BANDS), width)
        self.bias = nn.Parameter(torch.zeros(units + len(BANDS)))
        self.norm = nn.LayerNorm(width)
        self.dropout = Dropout(dropout)
        for matrix in self.embedding, self.bands:
            nn.init.normal_(matrix.weight, std=0.5 * width**-0.5)

    @abstractmethod
    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Every tᵢ [B, T, d] of the padded `words` [B, T], each of which ends with `END`."""

    @abstractmethod
    def score(self, sentences: Sequences) -> Tensor:
        """The log probability of each token [N], reading each shared prefix once."""

    @property
    def device(self) -> torch.device:
        return self.bias.device

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.embedding(ids) * self.width**0.5)
        return embedded

    def indices(self, words: Tensor, lengths: Tensor) -> list[Tensor]:
        """The places of the tokens in the flat `words`, then which of the tokens are in each band.

        Their shapes depend on the words, so training finds them on the host.
        """
        real = torch.arange(words.size(1), device=words.device) < lengths[:, None]
        return [real.flatten().nonzero()[:, 0], *self._in_bands(words[real])]

    def padded_scores(self, words: Tensor, lengths: Tensor, *indices: Tensor) -> Tensor:
        """`score` for training, with all positions at once."""
        places, *in_bands = indices or self.indices(words, lengths)
        hidden = self(words, lengths).flatten(0, 1).index_select(0, places)
        return self._log_probabilities(hidden, words.take(places), in_bands)

    def log_probabilities(self, hidden: Tensor, words: Tensor) -> Tensor:
        """log p [N] of `words` [N], given their tᵢ [N, d]."""
        return self._log_probabilities(hidden, words, self._in_bands(words))

    def _in_bands(self, words: Tensor) -> list[Tensor]:
        bands = pairwise(self.bounds[1:])
        return [((words >= start) & (words < end)).nonzero()[:, 0] for start, end in bands]

    def _log_probabilities(self, hidden: Tensor, words: Tensor, in_bands: list[Tensor]) -> Tensor:
        hidden = self.dropout(self.norm(hidden))
        sizes = [end - start for start, end in pairwise(self.bounds)]
        head, *weights = torch.split(self.embedding.weight, sizes)
        head_bias, *biases, band_bias = torch.split(self.bias, [*sizes, len(BANDS)])
        head = torch.cat([head, self.bands.weight[: len(weights)]])
        head_bias = torch.cat([head_bias, band_bias[: len(weights)]])
        first = words
        for number, rows in enumerate(in_bands):
            first = first.index_fill(0, rows, sizes[0] + number)
        log_p = _log_softmax(hidden, head, head_bias, first)
        for number, (weight, bias, rows) in enumerate(
            zip(weights, biases, in_bands, strict=True), 1
        ):
            within = _log_softmax(hidden[rows], weight, bias, words[rows] - self.bounds[number])
            log_p = log_p.index_add(0, rows, within)
        return log_p


class Reader(nn.Module, ABC):
    """Reads embeddings from one side. Its output at a position depends on none after it."""

    @abstractmethod
    def forward(self, x: Tensor) -> Tensor:
        """All outputs [B, T, d] for the inputs [B, T, d]."""

    @abstractmethod
    def start(self, x: Tensor) -> State:
        """The state before these first inputs [N, d], in tensors of [N, …]."""

    @abstractmethod
    def step(self, state: State, x: Tensor) -> tuple[Tensor, State]:
        """The next output [N, d] and state."""


class ForwardNetwork(LanguageNetwork):
    """p(w) = ∏ᵢ p(wᵢ | w₁ … wᵢ₋₁), where tᵢ is what a reader makes of the words before i."""

    def __init__(self, reader: Reader, units: int, width: int, dropout: float) -> None:
        super().__init__(units, width, dropout)
        self.reader = reader

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        hidden: Tensor = self.reader(self.embed(shifted(words)))
        return hidden

    def score(self, sentences: Sequences) -> Tensor:
        scores = self.bias.new_empty(len(sentences.ids))
        for level, hidden in read_prefixes(self, self.reader, sentences):
            log_p = self.log_probabilities(hidden[level.nodes], level.words)
            scores[level.places] = log_p[level.edges]
        return scores


def shifted(words: Tensor) -> Tensor:
    """The word before each position."""
    return F.pad(words[:, :-1], (1, 0), value=END)


def read_prefixes(
    network: LanguageNetwork, reader: Reader, sentences: Sequences
) -> Iterator[tuple[Level, Tensor]]:
    """Each level of the sentences' tree, and the reader's output for each of its prefixes."""
    state: State = []
    for level in levels(sentences, END, network.device):
        x = network.embed(level.previous)
        hidden, state = reader.step([part[level.parents] for part in state] or reader.start(x), x)
        yield level, hidden


def _log_softmax(hidden: Tensor, weight: Tensor, bias: Tensor, units: Tensor) -> Tensor:
    return -F.cross_entropy(F.linear(hidden, weight, bias).float(), units, reduction="none")
