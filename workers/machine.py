"""What this machine offers, found without loading PyTorch."""

import hashlib
import os
import platform
import shutil
import socket
import subprocess
from dataclasses import dataclass
from importlib.metadata import version

from mtfarm.core.errors import InputError
from mtfarm.core.host import usable_cores


@dataclass(frozen=True)
class Gpu:
    uuid: str
    name: str
    mebibytes: int | None


def gpus() -> list[Gpu]:
    """The NVIDIA GPUs that `CUDA_VISIBLE_DEVICES` allows."""
    if not shutil.which("nvidia-smi"):
        return []
    fields = "--query-gpu=index,uuid,name,memory.total"
    listing = subprocess.run(
        ["nvidia-smi", fields, "--format=csv,noheader,nounits"], capture_output=True, text=True
    )
    lines = listing.stdout.splitlines() if listing.returncode == 0 else []
    found = {
        index: Gpu(uuid, name, int(memory) if memory.isdecimal() else None)
        for index, uuid, name, memory in (line.split(", ") for line in lines)
    }
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return list(found.values())
    allowed = []
    for entry in map(str.strip, visible.split(",")):
        if entry.startswith("MIG-"):
            allowed.append(Gpu(entry, "MIG instance", None))
        elif entry.startswith("GPU-"):
            allowed += [gpu for gpu in found.values() if gpu.uuid.startswith(entry)]
        elif entry in found:
            allowed.append(found[entry])
    return allowed


def check_devices(wanted: int) -> None:
    """A local farm will never have other devices, so a job must not wait for them."""
    if wanted > (count := len(found := gpus()) or len(usable_cores())):
        has = f"{count} GPU" if found else f"no GPU and {count} core"
        raise InputError(f"gpus={wanted} is too many: this machine has {has}{'s' * (count > 1)}.")


def core_group() -> str:
    """A name that is the same for the processes that may run on the same cores."""
    return f"{socket.gethostname()}/{hashlib.sha256(str(usable_cores()).encode()).hexdigest()[:6]}"


def memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: version(p) for p in ("mtfarm", "torch")}
