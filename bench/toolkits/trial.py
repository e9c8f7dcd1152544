"""A peer's side of `neural_peers.py`: its task, its stopwatch and its report.

This runs in the peer's environment, without mtfarm. The one argument is the task's folder.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

FOLDER = Path(sys.argv[1])
TASK = SimpleNamespace(**json.loads((FOLDER / "trial.json").read_text()))
SOURCES = (FOLDER / "dev.de").read_text().splitlines()

#: An update is timed from its start to the start of the next. The first ones are not timed.
_UNTIMED = 3
UPDATES = _UNTIMED + TASK.updates + 1

Weights = dict[str, torch.Tensor]


def trained_weights() -> Weights:
    """mtfarm's weights, in which the encoder's layers come first and then the decoder's."""
    return {name: torch.from_numpy(w) for name, w in np.load(FOLDER / "weights.npz").items()}


def sublayer(weights: Weights, name: str, norm: str, matrices: list[str]) -> Weights:
    """One of mtfarm's sublayers under a peer's names.

    `matrices` names those of the query, keys, values and output, or a feed-forward layer's two.
    """
    parts = [f"{name}.{part}.weight" for part in ("inward", "keys_values")]
    inward = torch.cat([weights[part] for part in parts if part in weights])
    ours = [*inward.chunk(len(matrices) - 1), weights[f"{name}.outward.weight"]]
    renamed = {f"{theirs}.weight": w.clone() for theirs, w in zip(matrices, ours, strict=True)}
    return renamed | layer_norm(weights, f"{name}.norm", norm)


def layer_norm(weights: Weights, ours: str, theirs: str) -> Weights:
    return {f"{theirs}.{part}": weights[f"{ours}.{part}"] for part in ("weight", "bias")}


class Trial:
    def __init__(self, name: str, precision: str) -> None:
        self._result = {"name": name, "precision": precision, "searches": []}
        self._updates: list[tuple[float, int]] = []

    def time_updates(self, trainer: type, count_tokens: Callable[..., int]) -> None:
        """Note when the trainer's `_train_step` starts, and the tokens in its first argument."""
        step = trainer._train_step

        def timed(trainer, batch, *arguments, **options):
            self._updates.append((time.perf_counter(), count_tokens(batch)))
            return step(trainer, batch, *arguments, **options)

        trainer._train_step = timed

    def time_search(
        self, setting: str, translate: Callable[[list[str], int], list[str]], sizes: Iterable[int]
    ) -> None:
        """Keep the fastest of `translate(sentences, batch size)` over the sizes."""
        translate(SOURCES[:20], 20)
        runs = []
        for size in sizes:
            started = time.perf_counter()
            outputs = translate(SOURCES, size)
            runs.append((time.perf_counter() - started, size, outputs))
            print(f"{setting}, batch {size}: {runs[-1][0]:.2f} s", file=sys.stderr)
        seconds, size, outputs = min(runs)
        best = {"setting": f"{setting}, batch {size}", "seconds": seconds, "outputs": outputs}
        self._result["searches"].append(best)

    def save(self) -> None:
        starts, counts = zip(*self._updates[_UNTIMED:], strict=True)
        tokens = sum(counts[:-1])
        self._result["seconds"] = seconds = starts[-1] - starts[0]
        self._result["tokens_per_second"] = tokens / seconds
        self._result["tokens_per_update"] = tokens / TASK.updates
        (FOLDER / "result.json").write_text(json.dumps(self._result))
