"""Beam search over a batch of sentences (the thesis, section 3.1.3), for any `EncoderDecoder`.

Each step extends a sentence's K live hypotheses by every piece. An extension that ends the
sentence and is among the best `beam` is finished, and the best `beam` of the others live on.
A sentence leaves the batch at its own length limit, or once it has `beam` finished hypotheses
and no live one scores better than their best. Nothing depends on the other sentences.

The coverage penalty (Wu et al. 2016, equation 14) then ranks the finished hypotheses again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.network import EncoderDecoder, Memory
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.vocabulary import END, PAD, START

#: The pieces in a block of the vocabulary. See `best_extensions`.
BLOCK = 64


@dataclass(frozen=True, slots=True)
class Finished:
    ids: list[int]
    log_probability: float
    score: float
    #: [pieces, source], from a search that gives it.
    attention: NDArray[np.float32] | None = field(default=None, compare=False)


class Lengths(NamedTuple):
    """The fewest pieces of any hypothesis, and the most for each source. END counts as a piece."""

    least: int
    limits: Sequence[int]

    @classmethod
    def usual(cls, model: Model, sources: Sequence[list[int]]) -> Self:
        return cls(2, [model.limit(len(source)) for source in sources])


class Search(Protocol):
    """A faster way than `beam_search` to search some networks."""

    name: str
    precision: str
    #: Whether its batches are smaller than usual, because memory once ran out.
    halved: bool

    def search(
        self,
        sources: Sequence[list[int]],
        settings: SearchSettings,
        nbest: int,
        host: Host,
        poll: Callable[[], None],
        attention: bool,
        lengths: Lengths | None = None,
    ) -> list[list[Finished]]:
        """Each source's hypotheses, best first. There may be none, or none with `attention`."""

    def restore_batches(self) -> None:
        """Go back to batches of the usual size."""

    def release(self) -> None:
        """Give back what it can of that memory."""


@torch.no_grad()
def beam_search(
    network: EncoderDecoder,
    source: Tensor,
    limits: Tensor,
    settings: SearchSettings,
    *,
    banned: Sequence[int],
    copied: Sequence[int],
    least: int = 2,
    poll: Callable[[], None] = lambda: None,
) -> list[list[Finished]]:
    """The finished hypotheses, best first, of each sentence in `source` [B, S].

    A hypothesis has from `least` to `limits` [B] pieces, with its END. It has no `banned` piece,
    and each `copied` piece at most as often as its source. `poll` is called at every step.
    """
    beam, device = settings.beam, source.device
    never, rationed = (torch.tensor(p, dtype=torch.long, device=device) for p in (banned, copied))
    finished: list[list[Finished]] = [[] for _ in source]
    memory = encoded = network.encode(source)
    state = network.start(memory)
    numbers = torch.arange(len(source), device=device)  # [B], of the sentences still searched
    ends = torch.zeros_like(numbers)  # [B], how many hypotheses each has finished
    best = torch.full((len(source),), -torch.inf, device=device)  # [B], their best score
    totals = torch.zeros(len(source), 1, device=device)  # [B, K], log probabilities
    prefixes = torch.full((len(source), 1), START, device=device)  # [B·K, length]
    quotas = (source[..., None] == rationed).sum(1)  # [B·K, copied]

    for length in count(1):
        poll()
        live = totals.size(1)
        hidden, state = network.step(memory, state, prefixes[:, -1].view(-1, live))
        log_p = network.log_probabilities(hidden)  # [B, K, V]
        ending = totals + log_p[..., END] if length >= least else totals - torch.inf
        rows = log_p.flatten(0, 1).index_fill_(1, never, -torch.inf)
        rows[:, END] = -torch.inf
        rows[:, rationed] = rows[:, rationed].masked_fill_(quotas == 0, -torch.inf)
        totals, parents, pieces = best_extensions(totals, log_p, beam)
        totals.masked_fill_((limits <= length)[:, None], -torch.inf)

        threshold = torch.cat([totals, ending], 1).topk(min(beam, totals.size(1) + live)).values
        ended = (ending >= threshold[:, -1:]) & ending.isfinite()
        norm = settings.normalizer(length)
        for number, ids, total in zip(
            numbers[:, None].expand_as(ended)[ended].tolist(),
            prefixes[ended.flatten(), 1:].tolist(),
            ending[ended].tolist(),
            strict=True,
        ):
            finished[number].append(Finished([*ids, END], total, total / norm))
        ends += ended.sum(1)
        best = best.maximum(ending.masked_fill(~ended, -torch.inf).amax(1) / norm)

        leader = totals[:, 0] / norm
        going = leader.isfinite() & ((ends < beam) | (leader > best))
        parents += live * torch.arange(len(parents), device=device)[:, None]
        if not going.all():
            kept = going.nonzero()[:, 0]
            if not len(kept):
                break
            numbers, limits, ends, best, totals, parents, pieces, *memory = (
                tensor.index_select(0, kept)
                for tensor in (numbers, limits, ends, best, totals, parents, pieces, *memory)
            )
        parents, pieces = parents.flatten(), pieces.view(-1, 1)
        state = [tensor.index_select(0, parents) for tensor in state]
        prefixes = torch.cat([prefixes[parents], pieces], 1)
        quotas = quotas[parents] - (pieces == rationed).long()

    if settings.coverage_penalty:
        return with_coverage(network, source, encoded, finished, settings.coverage_penalty)
    return _ranked(finished)


def _ranked(finished: list[list[Finished]]) -> list[list[Finished]]:
    return [sorted(found, key=lambda hypothesis: -hypothesis.score) for found in finished]


def with_coverage(
    network: EncoderDecoder,
    source: Tensor,
    memory: Memory,
    finished: list[list[Finished]],
    beta: float,
) -> list[list[Finished]]:
    """Add β Σⱼ log min(Σᵢ pᵢⱼ, 1) to each score, where pᵢⱼ is step i's attention to piece j."""
    ranked: list[list[Finished]] = [[] for _ in finished]
    for rank in range(max(map(len, finished))):
        numbers = [n for n, found in enumerate(finished) if rank < len(found)]
        target = pad([finished[n][rank].ids for n in numbers], source.device)
        weights = network.attention([part[numbers] for part in memory], target).float()
        coverage = (weights * (target != PAD)[..., None]).sum(1).clamp(1e-10, 1)
        penalties = coverage.log().masked_fill(source[numbers] == PAD, 0).sum(1).tolist()
        for n, penalty, own in zip(numbers, penalties, weights.cpu().numpy(), strict=True):
            old = finished[n][rank]
            ranked[n].append(replace(old, score=old.score + beta * penalty, attention=own))
    return _ranked(ranked)


def best_extensions(totals: Tensor, log_p: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """The totals, parents and pieces [B, beam] of the best of `totals` [B, K] + `log_p` [B, K, V].

    Finding maxima is several times faster than ranking. So the vocabulary is cut into blocks,
    and only the `beam` blocks with the highest maxima, which hold all the winners, are ranked.
    """
    pieces = log_p.size(2)
    size = BLOCK if pieces % BLOCK == 0 else pieces
    blocks = log_p.view(len(log_p), -1, size)
    bases = totals.repeat_interleave(pieces // size, 1)
    chosen = (bases + blocks.amax(2)).topk(min(beam, blocks.size(1))).indices
    candidates = blocks.take_along_dim(chosen[..., None], 1) + bases.gather(1, chosen)[..., None]
    totals, places = candidates.flatten(1).topk(min(beam, chosen.size(1) * size))
    places = chosen.gather(1, places // size) * size + places % size
    return totals, places // pieces, places % pieces
