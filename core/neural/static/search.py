"""The static search on the host: it makes batches, launches steps and reads the hypotheses.

The host waits for the device once in `STEPS` steps, and then reads all that those steps chose. That
tells it which sentences are done, and it traces their hypotheses without asking again.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel

from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.device import halving
from mtfarm.core.neural.ensemble import members_of
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.network import EncoderDecoder
from mtfarm.core.neural.precision import DTYPES, computing_in
from mtfarm.core.neural.search import BLOCK, Finished, Lengths, with_coverage
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.static.beams import ENDED, PARENT, PIECE, TOTAL, Beams, cache_sizes
from mtfarm.core.neural.static.graphs import Graphs, side_stream
from mtfarm.core.neural.static.layers import Bucket
from mtfarm.core.neural.static.weights import Weights, transformer_weights
from mtfarm.core.neural.transformer import Transformer
from mtfarm.core.neural.vocabulary import END, PAD

STEPS = 8

#: The most hypotheses in a batch. On a GPU, a step of `FEWEST` sentences costs no more than one's.
ROWS = {"cpu": 640, "cuda": 5_120}
FEWEST = {"cpu": 1, "cuda": 8}

#: The most bytes of a batch's caches, and as many again for a step's logits and masks. On a GPU it
#: is also at most an eighth of the memory.
MEMORY = {"cpu": 1 << 29, "cuda": 1 << 32}

#: With more graphs or buckets than these, the search forgets them all and starts again.
MAX_GRAPHS, MAX_BUCKETS = 512, 32

#: cuDNN's attention is left out, as it builds a plan for each new shape.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def is_transformer(network: EncoderDecoder) -> bool:
    """Whether it is one of ours, a pretrained one, or an ensemble of such."""
    return all(isinstance(each, Transformer) or each.pretrained for each in members_of(network))


def rounded(size: int, least: int = 1) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24 … that is at least `size` and `least`."""
    power = 1 << ((size := max(size, least)) - 1).bit_length()
    return power * 3 // 4 if size <= power * 3 // 4 else power


class StaticSearch:
    """A `Search`. It shares the network's matrices, if they are in the `precision`."""

    def __init__(self, model: Model, precision: str, *, graphs: bool) -> None:
        self.name, self.precision = "CUDA graphs" if graphs else "static", precision
        self._model, self._device, self._dtype = model, model.device, DTYPES[precision]
        self._members = [self._weights(member) for member in members_of(model.network)]
        self._kind = "cpu" if self._device.type == "cpu" else "cuda"
        self._graphs = Graphs(self._device) if graphs else None
        self.restore_batches()
        self.release()

    def restore_batches(self) -> None:
        self._budget, self.halved = MEMORY[self._kind], False
        if self._device.type == "cuda":
            total = torch.cuda.get_device_properties(self._device).total_memory
            self._budget = min(self._budget, total // 8)

    def release(self) -> None:
        """Drop the caches, and the graphs that point into them. A search makes them again."""
        if self._graphs is not None:
            self._graphs.clear()
        self._beams: dict[Bucket, Beams] = {}
        #: Every bucket's caches are views of this.
        self._memory = torch.empty(0, dtype=self._dtype, device=self._device)

    @torch.no_grad()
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
        """What `beam_search` finds, but only the best hypothesis if `nbest` is 1."""
        least, limits = lengths or Lengths.usual(self._model, sources)
        order = sorted(range(len(sources)), key=lambda number: -len(sources[number]))
        lists: list[list[Finished]] = [[] for _ in sources]
        most, done = max(limits, default=0) if lengths else None, 0
        while done < len(order):
            bucket = self._bucket(settings.beam, len(sources[order[done]]), most)
            numbers = order[done : done + self._capacity(bucket)]
            batch = [sources[n] for n in numbers]
            try:
                history = self._run(
                    bucket, batch, [limits[n] for n in numbers], least, settings, poll
                )
            except torch.OutOfMemoryError:
                if self._rows(bucket, len(numbers)) == 1:
                    raise
                self._budget = self._rows(bucket, len(numbers)) * self._cost(bucket) // 2
                self.halved = True
                self.release()
                continue
            found = self._trace(history, settings, nbest == 1 and not settings.coverage_penalty)
            if settings.coverage_penalty:
                pairs = list(zip(batch, found, strict=True))
                found = halving(partial(self._with_coverage, settings.coverage_penalty), pairs)
            for number, hypotheses in zip(numbers, found, strict=True):
                lists[number] = hypotheses
            host.progress(done := done + len(numbers), len(order))
        return lists

    def _weights(self, network: EncoderDecoder) -> Weights:
        if isinstance(network, Transformer):
            return transformer_weights(network, self._dtype)
        from mtfarm.core.neural.static.families import pretrained_weights

        return pretrained_weights(network, self._model.vocabulary, self._dtype)

    def _bucket(self, beam: int, longest: int, limit: int | None) -> Bucket:
        source = rounded(longest, 16)
        steps = max(STEPS, limit or self._model.limit(source)) + len(self._members[0].first) - 1
        return Bucket(beam, source, steps + -steps % 8)

    def _cost(self, bucket: Bucket) -> int:
        """The bytes of a sentence's caches, or of its logits and masks if those are more."""
        weights, beam = self._members[0], bucket.beam
        logits = 2 * len(self._members) * beam * (weights.pieces + BLOCK)
        masks = (2 + weights.decoder.heads * bool(weights.decoder.bias)) * beam**2 * bucket.target
        return max(sum(cache_sizes(self._members, bucket)), logits + masks) * self._dtype.itemsize

    def _capacity(self, bucket: Bucket) -> int:
        """The most sentences in a batch, which is a size that `rounded` gives."""
        most = max(1, min(ROWS[self._kind] // bucket.beam, self._budget // self._cost(bucket)))
        power = 1 << most.bit_length() - 1
        return power * 3 // 2 if most >= power * 3 // 2 else power

    def _rows(self, bucket: Bucket, sentences: int) -> int:
        return min(rounded(sentences, FEWEST[self._kind]), self._capacity(bucket))

    def _beams_for(self, bucket: Bucket, rows: int) -> Beams:
        """The memory grows fourfold at least, since all graphs must then be captured again."""
        size, held = sum(cache_sizes(self._members, bucket)), len(self._memory)
        crowded = len(self._beams) > MAX_BUCKETS or len(self._graphs or ()) > MAX_GRAPHS
        if crowded or rows * size > held:
            self.release()
            ample = min(4 * rows * size, self._budget // self._dtype.itemsize)
            self._memory = self._memory.new_empty(max(rows * size, ample))
        if bucket not in self._beams:
            most = min(len(self._memory) // size, self._capacity(bucket))
            memory = self._memory[: most * size].view(most, size)
            self._beams[bucket] = Beams(self._members, self._model.vocabulary, bucket, memory)
        return self._beams[bucket]

    def _run(
        self,
        bucket: Bucket,
        sources: list[list[int]],
        limits: list[int],
        least: int,
        settings: SearchSettings,
        poll: Callable[[], None],
    ) -> NDArray[np.float32]:
        """The history [steps, sentences, 4, K] of a batch. Its spare rows end at once."""
        rows = self._rows(bucket, len(sources))
        spare, steps = rows - len(sources), max(STEPS, *limits)
        source = _padded([*sources, *[[END]] * spare], bucket.source)
        history = np.full((steps, rows, 4, bucket.beam), -np.inf, np.float32)
        numbers, done = np.arange(rows), 0  # The sentence in each row, and the steps taken.
        with side_stream(self._device), sdpa_kernel(_KERNELS):
            beams = self._beams_for(bucket, rows)
            beams.begin(source, np.array(limits + [0] * spare), least, settings)
            while True:
                poll()
                end = done + STEPS if done + 2 * STEPS <= steps else steps
                for place in range(beams.start + done, beams.start + end):
                    self._step(beams, bucket, rows, min(rounded(place + 1, 16), bucket.target))
                chosen = beams.history[beams.start + done : beams.start + end, :rows]
                history[done:end, numbers] = np.asarray(chosen.cpu())
                done, going = end, history[end - 1, numbers, TOTAL, 0] > -np.inf
                if done == steps or not going.any():
                    return history[:done, : len(sources)]
                if (fewer := self._rows(bucket, int(going.sum()))) <= rows // 2:
                    late = fewer + np.flatnonzero(going[fewer:])
                    free = np.flatnonzero(~going[:fewer])[: len(late)]
                    if len(late):
                        beams.move(late, free)
                    numbers[free] = numbers[late]
                    numbers, rows = numbers[:fewer], fewer

    def _step(self, beams: Beams, bucket: Bucket, rows: int, span: int) -> None:
        beams.clear(rows, span)
        if self._graphs is None:
            beams.step(rows, span)
        else:
            self._graphs.run((bucket, rows, span), partial(beams.step, rows, span))

    def _trace(
        self, history: NDArray[np.float32], settings: SearchSettings, only_best: bool
    ) -> list[list[Finished]]:
        """Follow the parents of all finished hypotheses back at once."""
        steps, numbers, slots = np.nonzero(history[:, :, ENDED] > -np.inf)
        totals = history[steps, numbers, ENDED, slots].astype(np.float64)
        scores = totals / np.array([settings.normalizer(n + 1) for n in range(len(history))])[steps]
        order = np.lexsort((-scores, numbers))
        if only_best:
            order = order[np.diff(numbers[order], prepend=-1) > 0]
        steps, numbers, slots = steps[order], numbers[order], slots[order]
        ids = np.full((len(order), len(history)), END)
        for step in reversed(range(steps.max(initial=0))):
            (longer,) = (steps > step).nonzero()
            records = history[step, numbers[longer], :, slots[longer]]
            ids[longer, step] = records[:, PIECE] + self._members[0].shift
            slots[longer] = records[:, PARENT]
        lists: list[list[Finished]] = [[] for _ in range(history.shape[1])]
        columns = numbers, steps, ids, totals[order], scores[order]
        for number, step, row, total, score in zip(*(c.tolist() for c in columns), strict=True):
            lists[number].append(Finished(row[: step + 1], total, score))
        return lists

    def _with_coverage(
        self, beta: float, pairs: list[tuple[list[int], list[Finished]]]
    ) -> list[list[Finished]]:
        network, lists = self._model.network, [found for _, found in pairs]
        source = pad([ids for ids, _ in pairs], self._device)
        with computing_in(self.precision, self._device):
            return with_coverage(network, source, network.encode(source), lists, beta)


def _padded(sources: list[list[int]], length: int) -> NDArray[np.int64]:
    padded = np.full((len(sources), length), PAD, np.int64)
    real = np.arange(length) < np.array(list(map(len, sources)))[:, None]
    padded[real] = np.fromiter(chain.from_iterable(sources), np.int64)
    return padded
