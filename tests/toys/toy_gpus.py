"""GPUs for machines that have none, as NVML and PyTorch would show them.

The file that `TOY_GPUS` names describes them. It is read at each call, so a test can break a GPU
under a running worker. The stand-in replaces NVIDIA's C library, so the real `pynvml` runs.
"""

# ruff: noqa: N802

import json
import os
import sys
import time
from pathlib import Path

import pynvml


def describe(file, *sizes, driver=0, lost=(), faults=None):
    """`sizes` are GiB, `driver` is NVML's code for starting, and `faults` are by a GPU's id."""
    os.environ["MTFARM_PASS_ENV"] = "TOY_GPUS"  # Runners and checks read the file too.
    state = {"sizes": sizes, "driver": driver, "lost": lost, "faults": faults or {}}
    Path(f"{file}.new").write_text(json.dumps(state))
    Path(f"{file}.new").replace(file)


def _state():
    return json.loads(Path(os.environ["TOY_GPUS"]).read_text())


class Library:
    """The functions of libnvidia-ml. Each returns 0 or the code of an error."""

    def nvmlInitWithFlags(self, _):
        return _state()["driver"]

    def nvmlShutdown(self):
        return 0

    def nvmlDeviceGetCount_v2(self, count):
        count._obj.value = len(_state()["sizes"])
        return 0

    def nvmlDeviceGetHandleByIndex_v2(self, index, handle):
        if index.value in _state()["lost"]:
            return pynvml.NVML_ERROR_GPU_IS_LOST
        handle._obj.size = _state()["sizes"][index.value]
        handle._obj.uuid = f"GPU-{handle._obj.size}"
        return 0

    def nvmlDeviceGetHandleByUUID(self, uuid, handle):
        if uuid.value != b"MIG-5":
            return pynvml.NVML_ERROR_NOT_FOUND
        handle._obj.size, handle._obj.uuid = 5, "MIG-5"
        return 0

    def nvmlDeviceGetUUID(self, handle, text, _):
        text.value = handle.uuid.encode()
        return 0

    def nvmlDeviceGetName(self, _handle, text, _):
        text.value = b"Toy"
        return 0

    def nvmlDeviceGetMemoryInfo(self, handle, memory):
        memory._obj.total = handle.size << 30
        return 0 if handle.size else pynvml.NVML_ERROR_NOT_SUPPORTED


def install():
    """In a process that a test has started. The check of a GPU ends here, without PyTorch."""
    pynvml.nvmlLib = Library()
    if sys.orig_argv[-1] == "mtfarm.workers.runtime.gpu_check":
        uuid = os.environ["CUDA_VISIBLE_DEVICES"]
        with Path(f"{os.environ['TOY_GPUS']}.checks").open("a") as checks:
            print(uuid, file=checks)
        if (fault := _state()["faults"].get(uuid)) == "hang":
            time.sleep(60)
        if fault != "real":
            print(fault or "", flush=True)
            os._exit(bool(fault))
