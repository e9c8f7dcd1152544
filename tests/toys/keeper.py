"""A host that interrupts training."""

import tempfile
from pathlib import Path

import pytest

from mtfarm.core.io.host import Host, Interrupted


class Killed(BaseException):
    pass


class Keeper(Host):
    """Keeps checkpoints. It asks for a stop, or dies, after the given updates of its life."""

    def __init__(self, folder, stop_after=(), die_after=(), checkpoint_seconds=60):
        self.folder, self.checkpoint, self.updates = folder, None, 0
        self.stop_after, self.die_after = stop_after, die_after
        self.checkpoint_seconds = checkpoint_seconds

    def progress(self, done, total, note=""):
        assert 0 < done <= total
        self.updates += 1
        self.stopping = self.updates in self.stop_after
        if self.updates in self.die_after:
            raise Killed

    def save_checkpoint(self, write):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        write(folder)
        self.checkpoint = folder

    def last_checkpoint(self):
        return self.checkpoint


def finish(toy, recipe, folder, host, **keywords):
    """Train until done. Returns the statistics, and how many attempts that took."""
    for attempts in range(1, 20):
        host.stopping = False
        try:
            return toy.train(recipe, folder, host, **keywords), attempts
        except (Interrupted, Killed):
            pass
    pytest.fail("Training never finished.")


def outcome(folder, stats):
    curve = [(point["updates"], point["loss"], point["dev_bleu"]) for point in stats["curve"]]
    return (folder / "weights.safetensors").read_bytes(), curve, stats["weights"]
