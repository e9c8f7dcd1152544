"""The encoder-decoder interface, on which training, search and scoring are written once.

In shapes, B is sentences, K hypotheses for each, S source length, T target length, d the
width and V the vocabulary.
"""

import math
from abc import ABC, abstractmethod

import torch.nn.functional as F
from torch import Tensor, nn

from mtfarm.core.neural.compiled_layers import LayerRunner
from mtfarm.core.neural.dropout import Dropout
from mtfarm.core.neural.loss import cross_entropy
from mtfarm.core.neural.vocabulary import PAD, START

#: What the encoder made of each sentence, in tensors of [B, …]. All its hypotheses share it.
Memory = list[Tensor]

#: What the decoder remembers of each hypothesis, in tensors of [B·K, …].
State = list[Tensor]


class EncoderDecoder(nn.Module, ABC):
    """p(y | x) = ∏ᵢ softmax(E tᵢ)[yᵢ], where the decoder makes tᵢ from x and y₁ … yᵢ₋₁.

    One matrix E embeds both languages and is the output layer (Press and Wolf 2017).
    """

    pretrained = False
    #: Whether it has `attention`.
    attends = False
    #: Whether its activations stay within the range of float16.
    fits_float16 = True
    #: What runs its layers, if they can be compiled.
    layer_runner: LayerRunner | None = None

    def __init__(self, pieces: int, width: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.embedding = nn.Embedding(pieces, width)
        self.dropout = Dropout(dropout)
        nn.init.normal_(self.embedding.weight, std=0.5 * width**-0.5)

    @abstractmethod
    def encode(self, source: Tensor) -> Memory:
        """Read the padded `source` [B, S]."""

    @abstractmethod
    def decode(self, memory: Memory, previous: Tensor) -> Tensor:
        """Every tᵢ [B, T, d], given every yᵢ₋₁ [B, T]."""

    @abstractmethod
    def start(self, memory: Memory) -> State:
        """The state of each sentence's one empty hypothesis."""

    @abstractmethod
    def step(self, memory: Memory, state: State, previous: Tensor) -> tuple[Tensor, State]:
        """The next tᵢ [B, K, d] and state, given each hypothesis's yᵢ₋₁ [B, K]."""

    def attention(self, memory: Memory, target: Tensor) -> Tensor:
        """The weight [B, T, S] that each step gives each piece of the source."""
        raise TypeError(f"{type(self).__name__} has no attention.")

    def checkpoint_activations(self) -> bool:
        """Have training recompute activations instead of keeping them. Returns whether it can."""
        if self.layer_runner:
            self.layer_runner.recomputing = True
        return self.layer_runner is not None

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.embedding(ids) * self.width**0.5
        return embedded

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        """log p over the vocabulary, […, V] in float32, from tᵢ […, d]."""
        return F.linear(hidden, self.embedding.weight).float().log_softmax(-1)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Every tᵢ [B, T, d] when the decoder is fed `target` [B, T]."""
        return self.decode(self.encode(source), previous_of(target))

    def loss(self, source: Tensor, target: Tensor, smoothing: float) -> Tensor:
        """The label-smoothed cross-entropy, summed over the target's pieces.

        No shape depends on the padding. Its tᵢ is zeroed, which has no gradient and costs log V.
        """
        padding, table = target.flatten() == PAD, self.embedding.weight
        hidden = self(source, target).flatten(0, 1).masked_fill(padding[:, None], 0)
        loss = cross_entropy(hidden, table, target.flatten(), smoothing)
        return loss - padding.sum() * math.log(len(table))

    def score(self, source: Tensor, target: Tensor) -> Tensor:
        """log p(target | source) [B]."""
        log_p = self.log_probabilities(self(source, target)).gather(2, target[..., None])
        return log_p[..., 0].masked_fill(target == PAD, 0).sum(1)


def previous_of(target: Tensor) -> Tensor:
    """Every yᵢ₋₁ [B, T]."""
    return F.pad(target[:, :-1], (1, 0), value=START)
