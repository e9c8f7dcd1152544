"""Beam search in CTranslate2, for Transformers.

A runner converts a network when it first needs it, so no converted model is stored. CTranslate2's
tokens are our ids, written in digits. Its probabilities are over the pieces that may be written,
and so a little higher than those of forced scoring.

On a CPU it is told which pieces to suppress. On a GPU it would sort those on the host for every row
at every step, which takes far longer than the step. So there the output layer's bias bans what no
translation may hold, and only a sentence whose translations hold a placeholder or a control
character that it lacks is searched again, with those suppressed.
"""

import copy
import functools
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

import ctranslate2
import numpy as np
import torch
from ctranslate2.specs.attention_spec import MultiHeadAttentionSpec

from mtfarm.core.io.host import Host, usable_cores
from mtfarm.core.neural.attention import aligning_layer
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.search import Finished, Lengths
from mtfarm.core.neural.settings import SIZES, SearchSettings
from mtfarm.core.neural.transformer import Sublayer, Transformer, positions
from mtfarm.core.neural.vocabulary import END, START, UNKNOWN

#: Source pieces × beam in one batch. On a CPU it is also at most 16 for each unit of the network's
#: width, since a narrow one gains more from the cache than from large products.
BATCH_TOKENS = {"cpu": 4_000, "cuda": 40_000}

#: Whether bans are in the output layer's bias.
BANS_IN_BIAS = {"cpu": False, "cuda": True}

#: A banned piece's bias. It is finite in float16.
_BAN = -1e4


class FastSearch:
    """A `Search`. On a CPU each core searches a batch of its own, and they share the weights."""

    name = "CTranslate2"

    @torch.no_grad()
    def __init__(self, model: Model, precision: str) -> None:
        self._model, self._device = model, model.device.type
        if self._device != "cpu":
            _try_device(self._device)
        network, shape = model.network, model.config.shape
        self._biased = BANS_IN_BIAS[self._device]
        self.restore_batches()
        #: What comes between the decoder's first input and the translation.
        self._prefix: list[str] = []
        if isinstance(network, Transformer):
            spec = _transformer(network, model.limit(model.config.max_source_pieces))
            pieces = list(range(len(network.embedding.weight)))
        else:
            spec, self._prefix, pieces = _pretrained(network, model.vocabulary)
        if self._biased:
            output, bans = spec.decoder.projection, np.isin(pieces, model.vocabulary.banned)
            bias = np.asarray(output.bias) if output.has_bias() else 0
            output.bias = np.where(bans, _BAN, bias).astype(np.float32)
        spec.decoder.alignment_layer = np.int16(aligning_layer(shape.decoder_layers))
        spec.decoder.alignment_heads = np.int16(shape.heads)
        supported = ctranslate2.get_supported_compute_types(self._device)
        self.precision = precision if precision in supported else "float32"
        threads = len(usable_cores()) if self._device == "cpu" else 1
        self._translator = _load(spec, self._device, self.precision, threads)

    def restore_batches(self) -> None:
        most, width = BATCH_TOKENS[self._device], self._model.config.shape.width
        self._tokens, self.halved = min(most, 16 * width) if self._device == "cpu" else most, False

    def release(self) -> None:
        """Its weights go only with the object, and it keeps little else."""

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
        """The hypotheses of each source that end within its limit. There may be none."""
        least, limits = lengths or Lengths.usual(self._model, sources)
        skipped, results = len(self._prefix), dict[int, Any]()

        def start(numbers: list[int], suppressed: list[int]) -> Any:
            poll()
            return self._translator.translate_batch(
                [list(map(str, sources[number])) for number in numbers],
                [self._prefix] * len(numbers) if self._prefix else None,
                asynchronous=True,
                beam_size=settings.beam,
                num_hypotheses=1 if nbest == 1 else settings.beam,
                length_penalty=settings.length_penalty,
                suppress_sequences=[[str(piece)] for piece in suppressed],
                max_input_length=0,
                min_decoding_length=least - 1 + skipped,
                max_decoding_length=max(limits[number] for number in numbers) + skipped,
                return_end_token=True,
                return_scores=True,
                return_attention=attention,
            )

        def run(suppressing: bool) -> None:
            """Search the sources that have no result, in smaller batches if memory runs out."""
            running = deque[tuple[list[int], Any]]()
            while left := [number for number in range(len(sources)) if number not in results]:
                for numbers, banned in self._batches(sources, left, settings.beam, suppressing):
                    running.append((numbers, start(numbers, banned)))
                    if not make_room(running):
                        break
                while running:
                    collect(running)

        def make_room(running: deque[tuple[list[int], Any]]) -> bool:
            """Wait until a further batch is within the job's share of the cores, which may fall."""
            while len(running) >= self._at_once(host):
                if not collect(running):
                    return False
            return True

        def collect(running: deque[tuple[list[int], Any]]) -> bool:
            """Wait for the oldest batch. Returns whether it had the memory."""
            numbers, pending = running.popleft()
            try:
                results.update(zip(numbers, [each.result() for each in pending], strict=True))
            except (RuntimeError, MemoryError) as error:
                if len(numbers) == 1 or not _is_out_of_memory(error):
                    raise
                size = len(numbers) * max(len(sources[numbers[-1]]), 8) * settings.beam
                self._tokens, self.halved = min(self._tokens, size // 2), True
                return False
            host.progress(len(results), len(sources))
            return True

        if self._biased:
            run(suppressing=False)
            for number in self._offending(sources, results):
                del results[number]
        run(suppressing=True)
        return [list(self._finished(results[n], settings, limit)) for n, limit in enumerate(limits)]

    def _at_once(self, host: Host) -> int:
        """A batch more than the share waits its turn, if no spare thread would start on it."""
        threads = self._translator.num_translators
        return int(threads + 1 if host.threads >= threads else host.threads)

    def _offending(self, sources: Sequence[list[int]], results: dict[int, Any]) -> list[int]:
        """The numbers of the sources with a hypothesis that holds a piece that it may not."""
        vocabulary = self._model.vocabulary
        watched = frozenset(map(str, [*vocabulary.banned, *vocabulary.copied]))

        def offends(number: int) -> bool:
            hypotheses = (tokens[len(self._prefix) :] for tokens in results[number].hypotheses)
            written = map(int, watched.intersection(chain.from_iterable(hypotheses)))
            return any(p in vocabulary.banned or p not in sources[number] for p in written)

        return list(filter(offends, results))

    def _batches(
        self, sources: Sequence[list[int]], chosen: list[int], beam: int, suppressing: bool
    ) -> Iterator[tuple[list[int], list[int]]]:
        """The `chosen` sources in batches of like length, rising, and the pieces to suppress."""
        vocabulary, groups = self._model.vocabulary, dict[frozenset[int], list[int]]()
        never = vocabulary.banned if suppressing else []
        copied, tokens = frozenset(vocabulary.copied if suppressing else ()), self._tokens // beam
        for number in sorted(chosen, key=lambda number: len(sources[number])):
            groups.setdefault(copied.intersection(sources[number]), []).append(number)
        for own, numbers in groups.items():
            banned, start = [*never, *(copied - own)], 0
            for end, number in enumerate(numbers):
                if end > start and (end - start + 1) * max(len(sources[number]), 8) > tokens:
                    yield numbers[start:end], banned
                    start = end
            yield numbers[start:], banned

    def _finished(self, result: Any, settings: SearchSettings, limit: int) -> Iterator[Finished]:
        skipped = len(self._prefix)
        for tokens, score, rows in zip_longest(result.hypotheses, result.scores, result.attention):
            if (ids := list(map(int, tokens[skipped:])))[-1:] == [END] and len(ids) <= limit:
                total = score * len(tokens) ** settings.length_penalty
                score = total / len(ids) ** settings.length_penalty
                weights = np.array(rows[skipped:], np.float32) if rows else None
                yield Finished(ids, total, score, weights)


def _is_out_of_memory(error: Exception) -> bool:
    """CTranslate2 raises CUDA's and cuBLAS's errors as text."""
    signs = "out of memory", "alloc_failed", "failed to allocate"
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)


def _load(spec: Any, device: str, precision: str, threads: int) -> Any:
    """It also translates a piece, since CTranslate2 loads cuBLAS only at its first product."""
    spec.config.eos_token = str(END)
    spec.validate()
    spec.optimize()  # Quantizing here would rescale the network's own weights, in place.
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        translator = ctranslate2.Translator(
            folder, device, compute_type=precision, inter_threads=threads, intra_threads=1
        )
    translator.translate_batch([[str(END)]], max_decoding_length=1)
    return translator


@functools.cache
def _try_device(device: str) -> None:
    """Run a tiny network, so that a missing cuBLAS is found before a large one is converted."""
    _load(_transformer(Transformer(8, SIZES["tiny"], 0), 8), device, "float32", 1)


def _on_host(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().to("cpu", torch.float32)


def _transformer(network: Transformer, length: int) -> Any:
    layers, table = (len(network.encoder), len(network.decoder)), network.embedding.weight
    spec = ctranslate2.specs.TransformerSpec.from_config(layers, network.heads, pre_norm=True)

    def array(tensor: torch.Tensor) -> Any:
        return _on_host(tensor).numpy()

    def fill(part: Any, layer: Sublayer, linears: Sequence[Any], *between: torch.nn.Linear) -> None:
        normalize(part, layer.norm)
        for linear, module in zip(linears, (layer.inward, *between, layer.outward), strict=True):
            linear.weight = array(module.weight)

    def normalize(part: Any, norm: torch.nn.LayerNorm) -> None:
        part.layer_norm.gamma, part.layer_norm.beta = array(norm.weight), array(norm.bias)

    for linear in spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection:
        linear.weight = array(table)
    for stack, norm in (spec.encoder, network.encoder_norm), (spec.decoder, network.decoder_norm):
        stack.position_encodings.encodings = array(positions(max(length, 1024), table))
        normalize(stack, norm)
    parts = [*spec.encoder.layer, *spec.decoder.layer]
    for part, layer in zip(parts, [*network.encoder, *network.decoder], strict=True):
        if layer.attention.rotary:  # A dimension of 0 is all of a head's.
            part.self_attention = MultiHeadAttentionSpec(self_attention=True, rotary_dim=0)
        fill(part.self_attention, layer.attention, part.self_attention.linear)
        fill(part.ffn, layer.feedforward, [part.ffn.linear_0, part.ffn.linear_1])
    for part, layer in zip(spec.decoder.layer, network.decoder, strict=True):
        fill(part.attention, layer.source, part.attention.linear, layer.source.keys_values)
    spec.register_source_vocabulary(tokens := list(map(str, range(len(table)))))
    spec.register_target_vocabulary(tokens)
    spec.config.unk_token = str(UNKNOWN)
    spec.config.bos_token = spec.config.decoder_start_token = str(START)
    return spec


def _pretrained(network: Any, vocabulary: Any) -> tuple[Any, list[str], list[int]]:
    """The spec, the decoder's prefix, and our id for each row of the output layer.

    A spec keeps the tensors that it is given, so it is made from a copy of the model on the host.
    Marian goes through BART's loader, since its own takes the first embedding to be zero.
    """
    from ctranslate2.converters import transformers as loaders

    weights = {id(w): torch.nn.Parameter(_on_host(w), False) for w in network.model.parameters()}
    buffers = {id(b): _on_host(b) for b in network.model.buffers()}
    model = copy.deepcopy(network.model, weights | buffers)
    if (family := model.config.model_type) == "marian":
        model.config.normalize_before = model.config.normalize_embedding = False
    loader = {"t5": loaders.T5Loader, "m2m_100": loaders.M2M100Loader}.get(
        family, loaders.BartLoader
    )
    spec = loader().get_model_spec(model)
    source, target = (
        vocabulary.ours(range(len(table.weight)))
        for table in (model.get_encoder().embed_tokens, model.lm_head)
    )
    spec.register_source_vocabulary(list(map(str, source)))
    spec.register_target_vocabulary(list(map(str, target)))
    first, *prefix = map(str, vocabulary.ours(network.first))
    spec.config.unk_token = spec.config.bos_token = spec.config.decoder_start_token = first
    return spec, prefix, target
