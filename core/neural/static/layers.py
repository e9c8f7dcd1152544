"""The encoder, and one step of the decoder over caches that are never reordered.

A sentence's K hypotheses write their keys and values at position t into the slots tK … tK + K - 1
of one cache, and there they stay. Each hypothesis attends to the whole cache through a mask that
shows it only its ancestors' slots. So a step reads the cache once and moves none of it, and a fused
kernel gets K queries for each sentence, where it would get one for each hypothesis.

Masks are additive and have the queries' dtype, and their lengths are multiples of 8. PyTorch's
memory-efficient kernel takes such a mask as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from mtfarm.core.neural.static.weights import Stack, Sublayer, Weights
from mtfarm.core.neural.transformer import positions


@dataclass(frozen=True)
class Bucket:
    """The lengths of a batch's tensors: K, S and T."""

    beam: int
    source: int
    target: int

    def cache_shape(self, decoder: Stack) -> tuple[int, ...]:
        """A sentence's cache has the source's slots and then the target's."""
        slots = self.source + self.target * self.beam
        return len(decoder.layers), slots, 2, decoder.heads, decoder.head_width


class Decoder:
    """A network and its `cache` [B, layers, S + T·K, 2, h, d/h] of keys and values."""

    def __init__(self, weights: Weights, bucket: Bucket, cache: Tensor) -> None:
        self.cache, self._weights, self._source = cache, weights, bucket.source
        stack, length = weights.decoder, bucket.target
        self._positions = stack.positions(length) if stack.positions else None
        self._bias = stack.bias(length) if stack.bias else None
        self._turns = _turns(stack, length)

    def read(self, source: Tensor, mask: Tensor) -> None:
        """Encode `source` [B, S] under its `mask` [B, 1, 1, S], and cache its keys and values."""
        encoded = _encode(self._weights.encoder, source, mask)
        for n, layer in enumerate(self._weights.decoder.layers):
            assert layer.source
            slots = self.cache[: len(source), n, : self._source]
            slots.copy_(layer.source[1](encoded).view(slots.shape))

    def step(self, pieces: Tensor, place: Tensor, mask: Tensor, source_mask: Tensor) -> Tensor:
        """The output [B, K, d] for the `pieces` [B, K] at position `place` [1].

        `mask` [B, 1, K, t, K] shows each hypothesis its slots at the first t positions.
        """
        stack, (count, beam), span = self._weights.decoder, pieces.shape, mask.size(3)
        x = _embed(stack, pieces)
        if self._positions is not None:
            x += self._positions.index_select(0, place)
        if self._bias is not None:
            mask = mask + self._bias.index_select(1, place)[:, :, :span, None]
        mask = mask.flatten(3)
        turns = None if self._turns is None else self._turns.index_select(0, place)
        slots = place * beam + torch.arange(beam, device=place.device)

        def attend_back(cache: Tensor, rotary: bool, projected: Tensor) -> Tensor:
            parts = _split(stack, projected, turns if rotary else None)
            cache.index_copy_(1, slots, parts[:, :, 1:])
            return _attend(stack, parts[:, :, 0], cache, mask)

        def attend_source(cache: Tensor, projected: Tensor) -> Tensor:
            return _attend(stack, _split(stack, projected)[:, :, 0], cache, source_mask)

        for n, layer in enumerate(stack.layers):
            assert layer.source
            cache = self.cache[:count, n, : self._source + span * beam]
            source, target = cache[:, : self._source], cache[:, self._source :]
            x = _add(stack, layer.attention, x, partial(attend_back, target, layer.rotary))
            x = _add(stack, layer.source[0], x, partial(attend_source, source))
            x = _add(stack, layer.feedforward, x)
        return stack.norm(x)

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        """They stay in the weights' dtype, which rounds likely ones less than it did the logits."""
        logits = self._weights.output(hidden)
        logits[..., self._weights.pieces :].fill_(-torch.inf)
        return logits.log_softmax(-1)


def _encode(stack: Stack, source: Tensor, mask: Tensor) -> Tensor:
    x, length = _embed(stack, source), source.size(1)
    if stack.positions and stack.unplaced is not None:
        placed = source != stack.unplaced
        x += stack.positions(length)[placed.cumsum(1) - 1] * placed[..., None]
    elif stack.positions:
        x += stack.positions(length)
    if stack.bias:
        mask = mask + stack.bias(length)
    turns = _turns(stack, length)

    def attend(rotary: bool, projected: Tensor) -> Tensor:
        parts = _split(stack, projected, turns if rotary else None)
        return _attend(stack, parts[:, :, 0], parts[:, :, 1:], mask)

    for layer in stack.layers:
        x = _add(stack, layer.attention, x, partial(attend, layer.rotary))
        x = _add(stack, layer.feedforward, x)
    return stack.norm(x)


def _embed(stack: Stack, ids: Tensor) -> Tensor:
    return F.embedding(ids, stack.embedding) * stack.embedding_scale


def _add(
    stack: Stack, sublayer: Sublayer, x: Tensor, inner: Callable[[Tensor], Tensor] = lambda x: x
) -> Tensor:
    """A sublayer with its residual connection."""
    if stack.pre_norm:
        return x + sublayer.outward(inner(sublayer.inward(sublayer.norm(x))))
    return sublayer.norm(x + sublayer.outward(inner(sublayer.inward(x))))


def _turns(stack: Stack, length: int) -> Tensor | None:
    """The rotation [length, 1, 1, d/2h] of each pair of a head's units, as a complex number."""
    if not any(layer.rotary for layer in stack.layers):
        return None
    sinusoids = positions(length, stack.embedding[:, : stack.head_width]).float()
    return torch.complex(sinusoids[:, 1::2], sinusoids[:, ::2])[:, None, None]


def _split(stack: Stack, projected: Tensor, turns: Tensor | None = None) -> Tensor:
    """[B, T, n·d] → [B, T, n, h, d/h]. The `turns` rotate the first two: queries and keys."""
    parts = projected.view(*projected.shape[:2], -1, stack.heads, stack.head_width)
    if turns is not None:
        pairs = parts[:, :, :2].view(*parts.shape[:2], 2, stack.heads, -1, 2)
        pairs.copy_(torch.view_as_real(torch.view_as_complex(pairs.float()) * turns))
    return parts


def _attend(stack: Stack, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
    """[B, T, d], from `queries` [B, T, h, d/h] and `keys_values` [B, S, 2, h, d/h]."""
    keys, values = keys_values.permute(2, 0, 3, 1, 4).unbind()
    attended = F.scaled_dot_product_attention(
        queries.transpose(1, 2), keys, values, mask, scale=stack.attention_scale
    )
    return attended.transpose(1, 2).flatten(2)
