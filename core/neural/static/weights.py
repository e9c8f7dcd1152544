"""One description of every Transformer that the static search runs, and that of our own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtfarm.core.neural.search import BLOCK
from mtfarm.core.neural.transformer import Transformer, positions
from mtfarm.core.neural.vocabulary import END, START

Map = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Sublayer:
    norm: Map
    inward: Map
    outward: Map


@dataclass(frozen=True)
class Layer:
    #: Its `inward` gives the queries, keys and values.
    attention: Sublayer
    #: Its `inward` includes the activation.
    feedforward: Sublayer
    #: A decoder's attention to the source, and what makes the source's keys and values for it.
    source: tuple[Sublayer, Map] | None = None
    rotary: bool = False


@dataclass(frozen=True)
class Stack:
    """An encoder or a decoder."""

    embedding: Tensor
    embedding_scale: float
    layers: Sequence[Layer]
    #: What is applied to the last layer's output.
    norm: Map
    heads: int
    head_width: int
    #: For a length n, what is added to the embeddings [n, d] or to the attention logits [h, n, n].
    positions: Callable[[int], Tensor] | None = None
    bias: Callable[[int], Tensor] | None = None
    #: Whether a sublayer normalizes its input, rather than the sum of its input and its output.
    pre_norm: bool = True
    #: What multiplies the attention logits, if not 1 / √`head_width`.
    attention_scale: float | None = None
    #: A piece of the source that takes no position, as M2M100's padding does even within a text.
    unplaced: int | None = None


@dataclass(frozen=True)
class Weights:
    """Its ids are the network's own: ours less `shift`, with `end` for END."""

    encoder: Stack
    decoder: Stack
    #: It gives `pieces` logits, and then meaningless ones up to a multiple of `BLOCK`.
    output: Map
    pieces: int
    #: The decoder's inputs before the first piece that is searched for.
    first: Sequence[int] = (START,)
    end: int = END
    shift: int = 0


def linear(dtype: torch.dtype, *modules: nn.Linear) -> Map:
    """The modules' outputs side by side, from one matrix product."""
    biases = [module.bias for module in modules if module.bias is not None]
    weight = stacked(dtype, [module.weight for module in modules])
    return partial(F.linear, weight=weight, bias=stacked(dtype, biases) if biases else None)


def output_layer(dtype: torch.dtype, weight: Tensor, bias: Tensor | None = None) -> Map:
    padded = None if bias is None else F.pad(bias.to(dtype), (0, -len(bias) % BLOCK))
    return partial(F.linear, weight=stacked(dtype, [weight], BLOCK), bias=padded)


def stacked(dtype: torch.dtype, parts: Sequence[Tensor], multiple: int = 1) -> Tensor:
    """The parts' rows, and then rows of zeros up to a multiple.

    A part that has the `dtype` becomes a view of the result, so the device holds it only once.
    """
    sizes = [len(part) for part in parts]
    if not (spare := -sum(sizes) % multiple) and len(parts) == 1:
        return parts[0].detach().to(dtype)
    zeros = parts[0].new_zeros(spare, *parts[0].shape[1:])
    whole = torch.cat([part.detach().to(dtype) for part in (*parts, zeros)])
    for part, rows in zip(parts, torch.split(whole, [*sizes, spare]), strict=False):
        if part.dtype == dtype:
            part.data = rows
    return whole


def layer_norm(dtype: torch.dtype, module: nn.LayerNorm) -> Map:
    weight, bias = (tensor.detach().to(dtype) for tensor in (module.weight, module.bias))
    return lambda x: F.layer_norm(x, weight.shape, weight, bias, module.eps)


def then(first: Map, second: Map) -> Map:
    return lambda x: second(first(x))


def transformer_weights(network: Transformer, dtype: torch.dtype) -> Weights:
    def sublayer(module: Any, activation: Map | None = None) -> Sublayer:
        project = linear(dtype, module.inward)
        inner = then(project, activation) if activation else project
        return Sublayer(layer_norm(dtype, module.norm), inner, linear(dtype, module.outward))

    def layer(module: Any) -> Layer:
        source = getattr(module, "source", None)
        return Layer(
            sublayer(module.attention),
            sublayer(module.feedforward, torch.relu_),
            (sublayer(source), linear(dtype, source.keys_values)) if source else None,
            module.attention.rotary,
        )

    def stack(modules: Sequence[nn.Module], norm: nn.LayerNorm) -> Stack:
        return Stack(
            table,
            network.width**0.5,
            list(map(layer, modules)),
            layer_norm(dtype, norm),
            network.heads,
            network.width // network.heads,
            positions=lambda length: positions(length, table).to(dtype),
        )

    output = output_layer(dtype, network.embedding.weight)
    table = network.embedding.weight.detach().to(dtype)
    encoder = stack(network.encoder, network.encoder_norm)
    return Weights(encoder, stack(network.decoder, network.decoder_norm), output, len(table))
