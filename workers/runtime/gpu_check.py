"""Checks that PyTorch computes on a GPU, which a driver that lists the GPU does not prove.

Each GPU gets a process of its own, which runs this module. The caller thus never loads PyTorch or
CUDA, and outlives a GPU that hangs.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from typing import IO

from mtfarm.core.io.forks import unforked
from mtfarm.workers.runtime.environment import without_store
from mtfarm.workers.runtime.machine import Gpu, GpuFault

#: Seconds that a GPU has to answer. They include loading PyTorch, perhaps over a network.
TIME_LIMIT = 120.0

_POLL = 0.05


def check_gpus(gpus: Collection[Gpu], waiting: Callable[[], object] = lambda: None) -> None:
    """Try them all at once, and raise `GpuFault` if any fails.

    `waiting` is called about once a second, and may raise to abandon the check.
    """
    with ExitStack() as stack:
        trials = {}
        for gpu in gpus:
            output = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            with unforked():  # `Popen` would wait for a child that is forked meanwhile to exit.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "mtfarm.workers.runtime.gpu_check"],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=without_store() | {"CUDA_VISIBLE_DEVICES": gpu.uuid},
                    start_new_session=True,
                )
            stack.callback(process.kill)  # Nothing waits for it, as a driver may never let it go.
            trials[gpu] = process, output
        started = called = time.monotonic()
        while None in [process.poll() for process, _ in trials.values()]:
            if (now := time.monotonic()) - started > TIME_LIMIT:
                break
            if now - called >= 1:
                called = now
                waiting()
            time.sleep(_POLL)
        faults = [
            f"PyTorch cannot use the {gpu.name} ({gpu.uuid}). {_cause(process.returncode, output)}"
            for gpu, (process, output) in trials.items()
            if process.returncode != 0
        ]
    if faults:
        raise GpuFault(" ".join(faults))


def _cause(code: int | None, output: IO[str]) -> str:
    if code is None:
        return f"It gave no answer in {TIME_LIMIT:g} s. See what nvidia-smi and dmesg say."
    if code < 0:
        return f"The check was killed by signal {-code}. See what dmesg says."
    output.seek(0)
    return output.read().strip().rpartition("\n")[2] or f"The check exited with {code}."


def multiplies_correctly(device: str) -> bool:
    """Whether a product of small integers, which float16 holds exactly, is that of the CPU."""
    import torch

    left, right = torch.randint(-2, 3, (2, 128, 128)).float()
    return all(
        torch.equal((left.to(device, kind) @ right.to(device, kind)).float().cpu(), left @ right)
        for kind in (torch.float32, torch.float16)
    )


def fault() -> str | None:
    """Why this process cannot compute on its GPU and what to do about it, as one line."""
    import torch

    build = f"PyTorch {torch.__version__}"
    if not torch.version.cuda:
        return f"{build} was built without CUDA. Install a CUDA build."
    try:
        if multiplies_correctly("cuda"):
            return None
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if "out of memory" in cause or "busy or unavailable" in cause:
            return f"{cause}. See with nvidia-smi which program holds it."
        if "no kernel image" in cause or "ARCH_MISMATCH" in cause:
            return f"{cause}. {build} has no kernels for this card, so install a build that has."
        needs = f"{build} needs a card and a driver for CUDA {torch.version.cuda}"
        return f"{cause}. {needs}: compare what nvidia-smi says."
    return "It multiplied two matrices wrongly. Take the card out of service."


if __name__ == "__main__":
    sys.exit(fault())
