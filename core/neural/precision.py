"""The precision in which a model is searched."""

import torch

from mtfarm.core.neural.device import has_bfloat16


def usual_precision(device: torch.device) -> str:
    """Of the search. T5 overflows in float16, so a GPU that has no bfloat16 takes float32."""
    return "int8" if device.type == "cpu" else "bfloat16" if has_bfloat16(device) else "float32"
