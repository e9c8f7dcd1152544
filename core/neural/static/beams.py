"""The state of a batch's search on the device, and a step that changes it in place.

The rules are those of `beam_search`. A step reads no value on the host and keeps nothing in Python,
so it can be captured once and replayed at every position. A sentence that is done stays in its
row, with totals of -∞, until `move` gives the row to another.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mtfarm.core.neural.search import best_extensions
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.static.layers import Bucket, Decoder
from mtfarm.core.neural.static.weights import Weights
from mtfarm.core.neural.vocabulary import END, PAD, Pieces

#: What `history` holds for each of the K hypotheses at a step: the total with which it ended there
#: or -∞, and then the parent, the piece and the total of the one that took its place.
ENDED, PARENT, PIECE, TOTAL = range(4)


def cache_sizes(members: Sequence[Weights], bucket: Bucket) -> list[int]:
    """How many numbers each member of an ensemble caches for a sentence."""
    return [math.prod(bucket.cache_shape(member.decoder)) for member in members]


class Beams:
    """Each row of `memory` holds the caches of a sentence. A batch takes the first rows."""

    def __init__(
        self, members: Sequence[Weights], vocabulary: Pieces, bucket: Bucket, memory: Tensor
    ) -> None:
        self._bucket, self._ids, self._device = bucket, members[0], memory.device
        self._decoders = [
            Decoder(member, bucket, cache.view(-1, *bucket.cache_shape(member.decoder)))
            for member, cache in zip(
                members, memory.split_with_sizes(cache_sizes(members, bucket), 1), strict=True
            )
        ]
        #: The position of the first step that chooses a piece.
        self.start = len(self._ids.first) - 1
        self._never = self._upload(self._own(np.array([*vocabulary.banned, END])))
        self._rationed = self._upload(self._own(np.array(vocabulary.copied, np.int64)))

        def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(shape, dtype=dtype, device=memory.device)

        rows, beam, length = len(memory), bucket.beam, bucket.target
        self._place = zeros(1, dtype=torch.long)
        self._slots = torch.arange(beam, device=memory.device)
        #: For each position, the length normalizer, and -∞ if it is too early to end.
        self._schedule = zeros(length, 2)
        self.history = zeros(length, rows, 4, beam)
        self._source_mask = zeros(rows, 1, 1, bucket.source, dtype=memory.dtype)
        self._last = zeros(rows, dtype=torch.long)  # The position at which a sentence must end.
        self._ends = zeros(rows, dtype=torch.long)  # How many hypotheses it has finished.
        self._best = zeros(rows)  # Their best score.
        self._totals = zeros(rows, beam)
        self._pieces = zeros(rows, beam, dtype=torch.long)
        self._quotas = zeros(rows, beam, len(self._rationed), dtype=torch.long)
        #: The slot of each hypothesis's ancestor at each position so far, and then -1.
        self._ancestors = zeros(rows, beam, length, dtype=torch.long)
        #: How many positions of the caches hold nothing from an earlier batch.
        self._clean = 0

    def begin(
        self,
        source: NDArray[np.int64],
        limits: NDArray[np.int64],
        least: int,
        settings: SearchSettings,
    ) -> None:
        """Encode the padded `source` [B, S], and feed the decoder what precedes a translation."""
        count, ids = len(source), self._upload(self._own(source))
        mask = self._source_mask[:count].zero_()
        mask.masked_fill_(self._upload(source == PAD)[:, None, None], -torch.inf)
        for decoder in self._decoders:
            decoder.read(ids, mask)
        lengths = (max(1, place + 1 - self.start) for place in range(self._bucket.target))
        schedule = [(settings.normalizer(n), 0 if n >= least else -math.inf) for n in lengths]
        self._schedule.copy_(self._upload(np.array(schedule, np.float32)))
        self._last[:count] = self._upload(limits + self.start - 1)
        self._quotas[:count] = (ids[..., None] == self._rationed).sum(1, keepdim=True)
        self._ends.zero_()
        self._best.fill_(-torch.inf)
        self._totals.fill_(-torch.inf)[:, 0].zero_()
        self._ancestors.fill_(-1)
        self._place.zero_()
        self._clean = 0
        self.clear(count, 8)
        for piece in self._ids.first[:-1]:
            self._pieces.fill_(piece)
            self._decode(count, 8)
            self._place += 1
        self._pieces.fill_(self._ids.first[-1])

    def clear(self, count: int, span: int) -> None:
        """Make `span` positions fit to attend over. A mask would not hide a stale NaN."""
        if span > self._clean:
            for decoder in self._decoders:
                decoder.cache[:count, :, self._slot(self._clean) : self._slot(span)].zero_()
            self._clean = span

    def step(self, count: int, span: int) -> None:
        """Extend the hypotheses in the first `count` rows, attending over `span` positions."""
        beam, totals, quotas = self._bucket.beam, self._totals[:count], self._quotas[:count]
        norm, early = self._schedule.index_select(0, self._place)[0].unbind()
        log_p = self._log_probabilities(count, span)
        ending = totals + log_p[..., self._ids.end] + early
        log_p.index_fill_(2, self._never, -torch.inf)
        if len(self._rationed):
            allowed = log_p.index_select(2, self._rationed).masked_fill_(quotas == 0, -torch.inf)
            log_p.index_copy_(2, self._rationed, allowed)
        longer, parents, pieces = best_extensions(totals, log_p, beam)
        longer.masked_fill_((self._last[:count] <= self._place)[:, None], -torch.inf)

        threshold = torch.cat([longer, ending], 1).topk(beam).values[:, -1:]
        ended = (ending >= threshold) & (ending > -torch.inf)
        ending.masked_fill_(~ended, -torch.inf)
        ends, best = self._ends[:count].add_(ended.sum(1)), self._best[:count]
        best.copy_(best.maximum(ending.amax(1) / norm))
        going = (ends < beam) | (longer[:, 0] / norm > best)
        totals.copy_(longer.masked_fill_(~going[:, None], -torch.inf))

        record = torch.stack([ending, parents.float(), pieces.float(), totals], 1)
        self.history[:, :count].index_copy_(0, self._place, record[None])
        # A hypothesis that is impossible may have taken one of the output layer's spare rows.
        self._pieces[:count] = pieces.clamp(max=self._ids.pieces - 1)
        for state in self._ancestors[:count, :, :span], quotas:
            state.copy_(state.gather(1, parents[..., None].expand_as(state)))
        quotas -= (pieces[..., None] == self._rationed).long()
        self._place += 1

    def move(self, rows: NDArray[np.intp], places: NDArray[np.intp]) -> None:
        """Put the sentences of those `rows` in the rows `places`."""
        old, new = self._upload(rows), self._upload(places)
        caches = [decoder.cache[:, :, : self._slot(self._clean)] for decoder in self._decoders]
        sentences = self._source_mask, self._last, self._ends, self._best
        hypotheses = self._totals, self._pieces, self._quotas, self._ancestors
        for state in *caches, *sentences, *hypotheses:
            state.index_copy_(0, new, state[old])

    def _decode(self, count: int, span: int) -> list[Tensor]:
        ancestors, source_mask = self._ancestors[:count, :, :span], self._source_mask[:count]
        ancestors.index_copy_(2, self._place, self._slots[:, None].expand(count, -1, -1))
        others = ancestors[:, None, :, :, None] != self._slots
        mask = source_mask.new_zeros(others.shape).masked_fill_(others, -torch.inf)
        pieces = self._pieces[:count]
        return [decoder.step(pieces, self._place, mask, source_mask) for decoder in self._decoders]

    def _log_probabilities(self, count: int, span: int) -> Tensor:
        each = map(Decoder.log_probabilities, self._decoders, self._decode(count, span))
        if len(self._decoders) == 1:
            return next(each)
        return reduce(torch.logaddexp, each) - math.log(len(self._decoders))

    def _slot(self, position: int) -> int:
        return self._bucket.source + position * self._bucket.beam

    def _own(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """The network's ids for ours. Padding becomes any piece, since it is masked."""
        return np.where(ids == END, self._ids.end, np.maximum(ids - self._ids.shift, 0))

    def _upload(self, array: NDArray[np.generic]) -> Tensor:
        """A copy from pinned memory does not make the host wait for the GPU."""
        tensor = torch.from_numpy(array)
        pinned = tensor.pin_memory() if self._device.type == "cuda" else tensor
        return pinned.to(self._device, non_blocking=True)
