"""The recurrent continuous translation models (Kalchbrenner and Blunsom 2013).

Both are a plain recurrent language model, with a term from the source added at each step:

    hᵢ = tanh(R hᵢ₋₁ + I E yᵢ₋₁ + S Fᵢ)
    tᵢ = O hᵢ

F comes from convolutions that treat each of the d features alone, (M ∗ K)ₐ = Σⱼ Kⱼ ⊙ Mₐ₊ⱼ₋₁, with a
tanh after each. In model I, it is one vector for the whole sentence. In model II, it is a sequence.

h has twice `width` units. Departures: F is layer-normalized, and the output is a full softmax.
"""

from abc import abstractmethod

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtfarm.core.neural.network import Memory, State
from mtfarm.core.neural.recurrent import Recurrent, beside, read
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.vocabulary import PAD

#: Model I's kernels widen up to this, which serves 299 pieces. Longer sentences repeat the widest.
WIDEST = 24


class Conditioned(Recurrent):
    """The state is hᵢ [N, 2d], and i [N]."""

    def __init__(self, pieces: int, shape: Shape, dropout: float) -> None:
        super().__init__(pieces, d := shape.width, dropout)
        self.source_norm = nn.LayerNorm(d)
        #: Its matrix on the input is [I S].
        self.decoder = nn.RNN(2 * d, 2 * d, batch_first=True)
        self.o = nn.Linear(2 * d, d)

    @abstractmethod
    def condition(self, memory: Memory, places: Tensor) -> Tensor:
        """Fᵢ [N, T, d] for each i of `places` [N, T]."""

    def start(self, memory: Memory) -> State:
        h = memory[0].new_zeros(len(memory[0]), 2 * self.width)
        return [h, h.new_zeros(len(h), dtype=torch.long)]

    def advance(self, memory: Memory, state: State, words: Tensor) -> tuple[Tensor, State]:
        places = state[1][:, None] + torch.arange(words.size(1), device=words.device)
        f = self.dropout(self.source_norm(self.condition(memory, places)))
        h, last = read(self.decoder, torch.cat([words, f], -1), state[:1])
        return self.o(self.dropout(h)), [*last, places[:, -1] + 1]


class RCTM1(Conditioned):
    """F is the convolutional sentence model (section 3), and is the memory [B, d].

    Kernels K², K³, … of widths 2, 3, … shorten the sentence. Once it has no more columns than the
    next is wide, a top kernel L of exactly that many leaves one vector.
    """

    def __init__(self, pieces: int, shape: Shape, dropout: float) -> None:
        super().__init__(pieces, shape, dropout)
        self.k, self.top = (kernels(range(1, WIDEST + 1), shape.width) for _ in range(2))

    def encode(self, source: Tensor) -> Memory:
        x, columns = self.dropout(self.embed(source)), (source != PAD).sum(1)
        sentences, width = x.new_zeros(len(x), self.width), 2
        while True:
            span = min(width, x.size(1))
            top = self.top[columns.clamp(1, span) - 1, :span]
            within = torch.arange(span, device=x.device) < columns[:, None]
            vectors = (x[:, :span] * top * within[..., None]).sum(1).tanh()
            ends = (columns > 0) & (columns <= width)
            sentences = torch.where(ends[:, None], vectors, sentences)
            if x.size(1) <= width:
                return [sentences]
            x = convolve(x, self.k[width - 1, :width])
            columns = (columns - width + 1).masked_fill(columns <= width, 0)
            width = min(width + 1, WIDEST)

    def condition(self, memory: Memory, places: Tensor) -> Tensor:
        return beside(memory[0], places)


class RCTM2(Conditioned):
    """F is the source's 4-grams, translated one by one, and unfolded again (section 4):

        G = tanh(T cgm(x)), where cgm convolves by K² and K³
        F = icgm(G), which convolves the other way, by J³ and J²

    Departure: the paper draws the target's length first. Here, so that the model can search like
    any other, step i reads F at i times a learned ratio, between columns. The memory is F
    [B, S, d] and its last place [B].
    """

    def __init__(self, pieces: int, shape: Shape, dropout: float) -> None:
        super().__init__(pieces, shape, dropout)
        self.k, self.j = (kernels(range(2, 4), shape.width) for _ in range(2))
        self.t = nn.Linear(shape.width, shape.width)
        self.log_ratio = nn.Parameter(torch.zeros(()))

    def encode(self, source: Tensor) -> Memory:
        real = source != PAD
        # With three zeros at each end, every piece is in four 4-grams.
        x = F.pad(self.dropout(self.embed(source)) * real[..., None], (0, 0, 3, 3))
        g = self.t(convolve(convolve(x, self.k[0, :2]), self.k[1])).tanh()
        return [convolve(convolve(g, self.j[1]), self.j[0, :2]), real.sum(1) - 1]

    def condition(self, memory: Memory, places: Tensor) -> Tensor:
        f, last = memory
        at = (places.view(len(f), -1) * self.log_ratio.exp()).minimum(last[:, None])
        distances = at[..., None] - torch.arange(f.size(1), device=f.device)
        return ((1 - distances.abs()).relu() @ f).view(*places.shape, -1)


def kernels(widths: range, d: int) -> nn.Parameter:
    """[kernel, column, d]. Each starts near the sum of its columns that keeps their variance."""
    scales = torch.tensor(widths)[:, None, None] ** -0.5
    return nn.Parameter(scales * (1 + 0.5 * torch.randn(len(widths), widths[-1], d)))


def convolve(x: Tensor, kernel: Tensor) -> Tensor:
    """tanh(x ∗ kernel), from [B, S, d] and [w, d] to [B, S − w + 1, d]."""
    length = x.size(1) - len(kernel) + 1
    return torch.stack([x[:, j : j + length] * k for j, k in enumerate(kernel)]).sum(0).tanh()
