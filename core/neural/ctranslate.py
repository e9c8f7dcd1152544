"""Beam search in CTranslate2, for Transformers.

A runner converts a network when it first needs it, so no converted model is stored. CTranslate2's
tokens are our ids, written in digits. Its probabilities are over the pieces that may be written,
and so a little higher than those of forced scoring.
"""

import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import ctranslate2
import numpy as np
import torch
from ctranslate2.specs.attention_spec import MultiHeadAttentionSpec

from mtfarm.core.host import Host, usable_cores
from mtfarm.core.neural.attention import aligning_layer
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.search import Finished
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.transformer import Sublayer, Transformer, positions
from mtfarm.core.neural.vocabulary import END, START, UNKNOWN

log = logging.getLogger(__name__)

#: Source pieces × beam in one batch. On a CPU it is also at most 16 for each unit of the network's
#: width, since a narrow one gains more from the cache than from large products.
BATCH_TOKENS = {"cpu": 4_000, "cuda": 40_000}


class FastSearch:
    """On a CPU each core searches a batch of its own, and they share the weights."""

    def __init__(self, model: Model, precision: str) -> None:
        self._model, self._device = model, model.device.type
        network, shape = model.network, model.config.shape
        most = BATCH_TOKENS[self._device]
        self._tokens = min(most, 16 * shape.width) if self._device == "cpu" else most
        #: What comes between the decoder's first input and the translation.
        self._prefix: list[str] = []
        if isinstance(network, Transformer):
            spec = _transformer(network, model.limit(model.config.max_source_pieces))
        else:
            spec, self._prefix = _pretrained(network, model.vocabulary)
        spec.decoder.alignment_layer = np.int16(aligning_layer(shape.decoder_layers))
        spec.decoder.alignment_heads = np.int16(shape.heads)
        spec.config.eos_token = str(END)
        spec.validate()
        spec.optimize()  # Quantizing here would rescale the network's own weights, in place.
        supported = ctranslate2.get_supported_compute_types(self._device)
        with tempfile.TemporaryDirectory() as folder:
            spec.save(folder)
            self._translator = ctranslate2.Translator(
                folder,
                self._device,
                compute_type=precision if precision in supported else "float32",
                inter_threads=len(usable_cores()) if self._device == "cpu" else 1,
                intra_threads=1,
            )
        self._translator.translate_batch([[str(END)]], max_decoding_length=1)

    def search(
        self,
        sources: Sequence[list[int]],
        settings: SearchSettings,
        nbest: int,
        host: Host,
        poll: Callable[[], None],
        attention: bool,
    ) -> list[list[Finished]]:
        """The hypotheses of each source that end within its limit. There may be none."""
        tokens = [list(map(str, source)) for source in sources]
        results: dict[int, Any] = {}
        running, done = deque[list[int]](), 0
        for numbers, banned in self._batches(sources, self._tokens // settings.beam):
            poll()
            batch = self._translator.translate_batch(
                [tokens[number] for number in numbers],
                [self._prefix] * len(numbers) if self._prefix else None,
                asynchronous=True,
                beam_size=settings.beam,
                num_hypotheses=1 if nbest == 1 else settings.beam,
                length_penalty=settings.length_penalty,
                suppress_sequences=[[str(piece)] for piece in banned],
                max_input_length=0,
                min_decoding_length=1 + len(self._prefix),
                max_decoding_length=self._model.limit(len(sources[numbers[-1]]))
                + len(self._prefix),
                return_end_token=True,
                return_scores=True,
                return_attention=attention,
            )
            results.update(zip(numbers, batch, strict=True))
            running.append(numbers)
            while len(running) >= self._at_once(host):
                results[(oldest := running.popleft())[-1]].result()
                host.progress(done := done + len(oldest), len(sources))
        return [
            list(self._finished(results[number].result(), settings, self._model.limit(len(source))))
            for number, source in enumerate(sources)
        ]

    def _at_once(self, host: Host) -> int:
        """A batch more than the share waits its turn, if no spare thread would start on it."""
        threads = self._translator.num_translators
        return int(threads + 1 if host.threads >= threads else host.threads)

    def _batches(
        self, sources: Sequence[list[int]], tokens: int
    ) -> Iterator[tuple[list[int], list[int]]]:
        """Sources of like length, rising, and the pieces that their translations may not hold."""
        vocabulary, groups = self._model.vocabulary, dict[frozenset[int], list[int]]()
        copied = frozenset(vocabulary.copied)
        for number in sorted(range(len(sources)), key=lambda number: len(sources[number])):
            groups.setdefault(copied.intersection(sources[number]), []).append(number)
        for own, numbers in groups.items():
            banned, start = [*vocabulary.banned, *(copied - own)], 0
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


def fast_search(model: Model, precision: str) -> FastSearch | None:
    """`None` for a network that CTranslate2 cannot run, or cannot run here."""
    if not isinstance(model.network, Transformer) and not model.network.pretrained:
        return None
    try:
        with torch.no_grad():
            return FastSearch(model, precision)
    except (RuntimeError, ValueError, KeyError) as error:
        log.warning("PyTorch runs this model, as CTranslate2 cannot: %r", error)
        return None


def _transformer(network: Transformer, length: int) -> Any:
    layers, table = (len(network.encoder), len(network.decoder)), network.embedding.weight
    spec = ctranslate2.specs.TransformerSpec.from_config(layers, network.heads, pre_norm=True)

    def array(tensor: torch.Tensor) -> Any:
        return tensor.detach().cpu().numpy()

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


def _pretrained(network: Any, vocabulary: Any) -> tuple[Any, list[str]]:
    """Marian goes through BART's loader, since its own takes the first embedding to be zero."""
    from ctranslate2.converters import transformers as loaders

    model = network.model
    if (family := model.config.model_type) == "marian":
        model.config.normalize_before = model.config.normalize_embedding = False
    loader = {"t5": loaders.T5Loader, "m2m_100": loaders.M2M100Loader}.get(
        family, loaders.BartLoader
    )
    spec, device = None, model.device
    try:
        spec = loader().get_model_spec(model.cpu())
    finally:
        model.to(device)
    for register, table in [
        (spec.register_source_vocabulary, model.get_encoder().embed_tokens),
        (spec.register_target_vocabulary, model.lm_head),
    ]:
        register(list(map(str, vocabulary.ours(range(len(table.weight))))))
    first, *prefix = map(str, vocabulary.ours(network.first))
    spec.config.unk_token = spec.config.bos_token = spec.config.decoder_start_token = first
    return spec, prefix
