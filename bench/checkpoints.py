"""How long training pauses for a checkpoint of about 500 MB, which goes to a store as a job's does.

    python bench/checkpoints.py [--checkpoints 5]

The network has real weights, but each update is a wait of 10 ms, as on a GPU that leaves the cores
free. The pause is all the time by which a checkpoint delays those waits, until it is stored. The
script also runs with 0.1.0 on the path.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from mtfarm.core.io.host import Interrupted
from mtfarm.core.neural.settings import Recipe, Shape
from mtfarm.core.neural.trainer import Trainer
from mtfarm.core.neural.transformer import Transformer
from mtfarm.core.neural.updates import Updater
from mtfarm.db.store import Store
from mtfarm.workers.context import Context

UPDATE = 0.01


class Timing(Context):
    """Notes when each update ends, and when each checkpoint has been stored."""

    def __init__(self, folder: Path, checkpoints: int) -> None:
        order = {"inputs": {}, "threads": 2, "checkpoint_seconds": 4, "checkpoint": None}
        store = Store(str(folder / "store"), folder / "cache", 10**10)
        super().__init__(order | {"id": "job", "attempt": 1}, store, self._hear)
        self.wanted, self.ticks, self.stored = checkpoints, [], []

    def _hear(self, message: dict) -> None:
        if "checkpoint" in message:
            self.stored.append(time.monotonic())
            self.bytes = sum(blob["size"] for blob in message["checkpoint"])

    def progress(self, done: float, total: float, note: str = "") -> None:
        self.ticks.append(time.monotonic())
        self.stopping = len(self.stored) >= self.wanted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoints", type=int, default=5)
    count = parser.parse_args().checkpoints
    network = Transformer(16_000, Shape(512, 3, 3, 8, 2048), 0)
    task = SimpleNamespace(metric="dev_bleu", batches=lambda _: [np.arange(1)] * 10**6)
    task.validate = lambda *_: 1.0
    updater = Updater(network, task)
    updater.update = lambda *_: time.sleep(UPDATE) or (1.0, 1)
    recipe = Recipe("transformer", "base", 10**6, None, None, 10**6, 1, 1, 16, 0.1, 0, 0, 1)
    torch._foreach_lerp_ = lambda *_: None  # On a GPU the average costs the host no time.
    with tempfile.TemporaryDirectory() as folder:
        host = Timing(Path(folder), count)
        trainer = Trainer(updater, recipe, host, time.monotonic())
        trainer._validate()  # So that the checkpoint has the best weights too.
        try:
            trainer.train()
        except Interrupted:
            gaps = np.diff(host.ticks)
    ends = np.searchsorted(host.ticks, host.stored[:count])
    pauses = [(part - np.median(gaps)).sum() for part in np.split(gaps, ends)[:count]]
    shown = ", ".join(f"{pause:.3f}" for pause in pauses)
    print(
        f"{host.bytes / 1e6:.0f} MB: a median pause of {statistics.median(pauses):.3f} s ({shown})"
    )


if __name__ == "__main__":
    main()
