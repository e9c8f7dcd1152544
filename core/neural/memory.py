"""The device memory that a training needs before its first batch, from its parameter count."""

from pathlib import Path

import torch

from mtfarm.core.neural.model import NETWORKS, Config
from mtfarm.core.neural.settings import SIZES, Recipe, TrainSettings

#: For each trained parameter the device holds its value, its gradient, two moments of Adam and the
#: average, all in float32. Several ranks need one more value, to exchange gradients in.
COPIES = 5

#: The size that the planner tries first.
_FIRST_SIZE = "micro"


def training_mebibytes(settings: TrainSettings | Recipe, pieces: int, init: Path | None) -> int:
    """The least MiB that each device needs. Activations are left out, since a batch can be split.

    The network is that of the model `init`, or else a new one with a vocabulary of `pieces`.
    """
    trained, frozen_bytes = _weight_sizes(settings, pieces, init)
    copies = COPIES + (settings.gpus * settings.nodes > 1)
    return (4 * copies * trained + frozen_bytes) >> 20


def _weight_sizes(
    settings: TrainSettings | Recipe, pieces: int, init: Path | None
) -> tuple[int, int]:
    arch, shape = settings.arch, SIZES[settings.size or _FIRST_SIZE]
    if init:
        config = Config.load(init)
        arch, shape = config.arch, config.shape
        if arch == "pretrained":
            from mtfarm.core.neural.pretrained.tuning import weight_sizes

            return weight_sizes(init / "network", settings.lora)
    with torch.device("meta"):
        network = NETWORKS[arch](pieces, shape, 0)
    return sum(weight.numel() for weight in network.parameters()), 0
