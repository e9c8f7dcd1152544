"""The precision in which a model is searched."""

from contextlib import AbstractContextManager
from pathlib import Path

import torch
from torch import nn

from mtfarm.core.neural.device import autocast, has_bfloat16
from mtfarm.core.neural.vocabulary import IMPORTED

#: The precisions in which PyTorch computes. Only CTranslate2 has "int8".
DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def usual_precision(device: torch.device, fits_float16: bool = True) -> str:
    """On a GPU it is float16, which is eight times finer than bfloat16, unless that overflows."""
    if device.type == "cpu":
        return "int8"
    return "float16" if fits_float16 else "bfloat16" if has_bfloat16(device) else "float32"


def model_precision(folder: Path, device: torch.device) -> str:
    """The `usual_precision` of the model in a folder, without loading it."""
    if device.type == "cpu" or not (folder / IMPORTED).exists():
        return usual_precision(device)
    from mtfarm.core.neural.pretrained.checkpoint import read_config

    return usual_precision(device, read_config(folder / "network")[0].fits_float16)


def gpu_precision(
    wanted: str | None, device: torch.device, fits_float16: bool
) -> tuple[str, str | None]:
    """The precision that runs on a GPU, and a sentence that says why if it is not the `wanted`."""
    usual = usual_precision(device, fits_float16)
    if wanted == "int8":
        cause = "int8 is for CPUs"
    elif wanted == "float16" and not fits_float16:
        cause = "it overflows in float16"
    elif wanted == "bfloat16" and not has_bfloat16(device):
        cause = "this GPU has no bfloat16"
    else:
        return wanted or usual, None
    return usual, f"The model ran in {usual}, since {cause}."


def computing_in(precision: str, device: torch.device) -> AbstractContextManager[object]:
    """Matrix products take that precision, and sums and normalizations stay in float32."""
    return autocast(device, DTYPES[precision])


def cast_matrices(network: nn.Module, precision: str) -> None:
    """Cast a network for good, to run within `computing_in`. Its vectors take float32."""
    for weight in network.parameters():
        weight.data = weight.data.to(DTYPES[precision] if weight.dim() > 1 else torch.float32)
