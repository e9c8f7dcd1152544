"""Running a Transformer's layers in training: compiled, or recomputed in the backward pass.

`torch.compile` fuses the small operations between a layer's matrix products, which on a GPU cost
more than the products. One layer is compiled, for any number and length of sentences, and serves
all that are like it. That is far quicker than compiling the network, and leaves gradients to arrive
layer by layer, so that their all-reduce overlaps the backward pass.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from mtfarm.core.neural.device import halving
from mtfarm.core.neural.dropout import Dropout

if TYPE_CHECKING:
    from mtfarm.core.neural.network import EncoderDecoder

#: How far a compiled gradient may be from the plain one, as a share of its norm. Rounding to 16
#: bits at other places makes a few hundredths, and a wrong kernel about one.
TOLERANCE = 0.2

#: The most graphs of one kind of layer. It usually has two, and sizes far apart may add some.
MAX_GRAPHS = 16


@dataclass
class LayerRunner:
    compiled: bool = False
    recomputing: bool = False

    def __call__(self, function: Callable[..., Tensor], layer: nn.Module, *inputs: Tensor) -> Any:
        """Call `function(layer, *inputs)`. An input is [B, length, d], or a mask [B, 1, 1, S]."""
        if not layer.training:
            return function(layer, *inputs)
        if self.compiled and len(inputs[0]) > 1:  # A lone sentence would be compiled anew.
            function = _compiled(function)
            for tensor in inputs:
                torch._dynamo.maybe_mark_dynamic(tensor, [0, 1 if tensor.ndim == 3 else 3])
        if self.recomputing:
            return checkpoint(function, layer, *inputs, use_reentrant=False)
        return function(layer, *inputs)


@functools.cache
def _compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """With `fullgraph`, whatever cannot be compiled raises, and is not run slowly in silence."""
    return torch.compile(function, fullgraph=True)


def check_compiled(
    network: "EncoderDecoder",
    loss: Callable[["EncoderDecoder", Sequence[Tensor]], Tensor],
    batches: Sequence[Sequence[Tensor]],
) -> None:
    """Raise unless the compiled layers give the same loss and gradients as the plain ones.

    It works on a copy without dropout. The copy's weights get some noise, because those that start
    at zero would hide most of a layer.
    """
    if not batches:
        raise ValueError("No batch has two sentences to check them on.")
    torch.compiler.reset()  # An earlier training's graphs would count towards the limit.
    torch._dynamo.config.recompile_limit = MAX_GRAPHS
    twin = copy.deepcopy(network).train()
    for module in twin.modules():
        if isinstance(module, Dropout):
            module.disable()
    with torch.no_grad():
        for weight in twin.parameters():
            weight.add_(torch.randn_like(weight), alpha=0.3 * weight.size(-1) ** -0.5)
    names, weights = zip(*twin.named_parameters(), strict=True)

    def results(batch: Sequence[Tensor], runner: LayerRunner) -> list[Tensor]:
        twin.layer_runner = runner
        mean = loss(twin, batch) / len(batch[0])  # A sum could overflow in float16.
        return [mean.detach(), *torch.autograd.grad(mean, weights)]

    def check(rows: list[int], batch: Sequence[Tensor]) -> list[None]:
        part = [tensor[rows] for tensor in batch]
        both = (results(part, LayerRunner(compiled)) for compiled in (False, True))
        for name, plain, compiled in zip(["the loss", *names], *both, strict=True):
            if not (compiled - plain).norm() <= TOLERANCE * plain.norm():
                raise ArithmeticError(
                    f"The compiled layers disagree with the plain ones on {name}."
                )
        return []

    for batch in batches:
        halving(functools.partial(check, batch=batch), list(range(len(batch[0]))))
