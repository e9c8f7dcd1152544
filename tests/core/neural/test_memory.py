from dataclasses import replace

import pytest
import torch

from mtfarm.core.neural.memory import training_mebibytes
from mtfarm.core.neural.model import Config, Model
from mtfarm.core.neural.settings import ARCHITECTURES, SIZES, TrainSettings
from mtfarm.core.text.convention import Convention

FLOAT32_COPIES = 5 * 4 / 2**20


def test_a_new_network_counts_its_embeddings_and_its_ranks():
    """Vaswani et al. give about 65 million parameters for base with 37,000 pieces."""
    base = TrainSettings(size="base")
    declared = training_mebibytes(base, 37_000, None)
    assert declared == pytest.approx(65e6 * FLOAT32_COPIES, rel=0.05)
    larger = training_mebibytes(base, 137_000, None) - declared
    assert larger == pytest.approx(100_000 * 512 * FLOAT32_COPIES, abs=1)
    for several in replace(base, gpus=2), replace(base, nodes=2):
        assert training_mebibytes(several, 37_000, None) == pytest.approx(declared * 1.2, abs=2)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_fine_tuning_counts_the_network_of_init(arch, tmp_path):
    config = Config(arch, "mini", SIZES["mini"], Convention("de", "en"), 64)
    config.save(tmp_path)
    network = Model.create(config, range(900), torch.device("cpu")).network
    parameters = sum(weight.numel() for weight in network.parameters())
    assert training_mebibytes(TrainSettings(), 900, tmp_path) == int(parameters * FLOAT32_COPIES)
