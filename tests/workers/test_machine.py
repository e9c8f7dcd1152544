import os

import pytest

from mtfarm.core.errors import InputError
from mtfarm.workers.celery_worker import slot_devices
from mtfarm.workers.settings import Settings


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    """A program that answers as nvidia-smi does."""
    listing = "0, GPU-aa11, NVIDIA A10G, 23028\n1, GPU-bb22, NVIDIA GB10, [N/A]"
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("visible", "queue", "slots", "expected"),
    [
        (None, "gpu", None, ["GPU-aa11", "GPU-bb22"]),
        (None, "gpu", 3, ["GPU-aa11", "GPU-bb22", "GPU-aa11"]),
        ("1", "gpu", None, ["GPU-bb22"]),
        ("GPU-bb, 0", "gpu", None, ["GPU-bb22", "GPU-aa11"]),
        ("", "gpu", None, [None]),
        (None, "cpu", 2, [None, None]),
    ],
)
def test_each_visible_gpu_gets_a_slot(two_gpus, monkeypatch, visible, queue, slots, expected):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu and gpu.uuid for gpu in slot_devices([queue], slots)] == expected


def test_the_three_settings_go_together_and_win_over_a_home(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("MTFARM_DB", "postgresql://user:s3cret@db/farm")
    with pytest.raises(InputError, match="Set MTFARM_BROKER and MTFARM_STORE"):
        Settings.load()
    monkeypatch.setenv("MTFARM_BROKER", "redis://:s3cret@broker")
    monkeypatch.setenv("MTFARM_STORE", "s3://bucket")
    settings = Settings.load(tmp_path)
    assert (settings.home, settings.store) == (None, "s3://bucket")
    assert f"not the home {tmp_path}" in caplog.text
    assert "s3cret" not in repr(settings)
