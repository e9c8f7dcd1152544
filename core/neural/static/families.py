"""The `Weights` of pretrained models, read from Transformers' modules."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtfarm.core.neural.pretrained.pieces import SHIFT
from mtfarm.core.neural.static.weights import (
    Layer,
    Map,
    Stack,
    Sublayer,
    Weights,
    layer_norm,
    linear,
    output_layer,
    then,
)


def pretrained_weights(network: Any, vocabulary: Any, dtype: torch.dtype) -> Weights:
    model, config = network.model, network.model.config
    bias = getattr(model, "final_logits_bias", None)
    output = output_layer(dtype, model.lm_head.weight, None if bias is None else bias[0])
    if getattr(config, "scale_decoder_outputs", False):
        output = then(partial(torch.mul, other=config.d_model**-0.5), output)
    stack = _t5_stack if config.model_type == "t5" else _bart_stack
    encoder, decoder = stack(model.get_encoder(), dtype), stack(model.get_decoder(), dtype)
    pieces = len(model.lm_head.weight)
    return Weights(encoder, decoder, output, pieces, network.first, vocabulary.end, SHIFT)


def _bart_stack(stack: Any, dtype: torch.dtype) -> Stack:
    """Marian normalizes after each sublayer. M2M100 does so before each, and at the end."""

    def sublayer(norm: nn.LayerNorm, inward: Map, outward: nn.Linear) -> Sublayer:
        return Sublayer(layer_norm(dtype, norm), inward, linear(dtype, outward))

    def layer(module: Any) -> Layer:
        own, source = module.self_attn, None
        if other := getattr(module, "encoder_attn", None):
            query = linear(dtype, other.q_proj)
            attention = sublayer(module.encoder_attn_layer_norm, query, other.out_proj)
            source = attention, linear(dtype, other.k_proj, other.v_proj)
        project = linear(dtype, own.q_proj, own.k_proj, own.v_proj)
        inner = then(linear(dtype, module.fc1), module.activation_fn)
        return Layer(
            sublayer(module.self_attn_layer_norm, project, own.out_proj),
            sublayer(module.final_layer_norm, inner, module.fc2),
            source,
        )

    def positions(length: int) -> Tensor:
        """A bucket can be longer than the table, though no sentence in it is."""
        return F.pad(table[:length].to(dtype), (0, 0, 0, max(0, length - len(table))))

    config, places, marian = stack.config, stack.embed_positions, not hasattr(stack, "layer_norm")
    table = places.weight.detach() if marian else places.weights[places.padding_idx + 1 :]
    return Stack(
        stack.embed_tokens.weight.detach().to(dtype),
        config.d_model**0.5 if config.scale_embedding else 1.0,
        list(map(layer, stack.layers)),
        nn.Identity() if marian else layer_norm(dtype, stack.layer_norm),
        stack.layers[0].self_attn.num_heads,
        stack.layers[0].self_attn.head_dim,
        positions=positions,
        pre_norm=not marian,
        unplaced=None if marian else places.padding_idx,
    )


def _t5_stack(stack: Any, dtype: torch.dtype) -> Stack:
    def norm(module: Any) -> Map:
        weight = module.weight.detach().to(dtype)
        return lambda x: F.rms_norm(x, weight.shape, weight, module.variance_epsilon)

    def activated(dense: Any) -> Map:
        # Transformers spells this function out in eight kernels.
        fused = config.dense_act_fn == "gelu_new"
        activation = partial(F.gelu, approximate="tanh") if fused else dense.act

        def gate(x: Tensor) -> Tensor:
            gates, values = x.chunk(2, -1)
            return values.mul(activation(gates))

        if config.is_gated_act:
            return then(linear(dtype, dense.wi_0, dense.wi_1), gate)
        return then(linear(dtype, dense.wi), activation)

    def layer(block: Any) -> Layer:
        first, *middle, last = block.layer
        own, dense, source = first.SelfAttention, last.DenseReluDense, None
        if middle:
            other = middle[0].EncDecAttention
            maps = norm(middle[0].layer_norm), linear(dtype, other.q), linear(dtype, other.o)
            source = Sublayer(*maps), linear(dtype, other.k, other.v)
        project = linear(dtype, own.q, own.k, own.v)
        return Layer(
            Sublayer(norm(first.layer_norm), project, linear(dtype, own.o)),
            Sublayer(norm(last.layer_norm), activated(dense), linear(dtype, dense.wo)),
            source,
        )

    config, relative = stack.config, stack.block[0].layer[0].SelfAttention
    return Stack(
        stack.embed_tokens.weight.detach().to(dtype),
        1.0,
        list(map(layer, stack.block)),
        norm(stack.final_layer_norm),
        config.num_heads,
        config.d_kv,
        bias=lambda length: relative.compute_bias(length, length)[0].to(dtype).contiguous(),
        attention_scale=1.0,
    )
