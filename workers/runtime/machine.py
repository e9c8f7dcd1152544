"""What this machine offers, found without loading PyTorch."""

import hashlib
import os
import platform
import socket
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pynvml

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import usable_cores

#: Where `/sys` and `/dev` are.
ROOT = Path("/")

#: The values of `CUDA_VISIBLE_DEVICES` that ask for no GPU. Slurm sets the last.
_NO_GPUS = ("", "-1", "NoDevFiles")

#: The SMBIOS chassis types of laptops, tablets and convertibles.
_PORTABLE = ("8", "9", "10", "14", "30", "31", "32")

_NO_DRIVER = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
_REMEDIES = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: (
        "Install NVIDIA's driver, or give a container NVIDIA_DRIVER_CAPABILITIES=compute,utility."
    ),
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: (
        "Load it with `modprobe nvidia`, or install it again for this kernel."
    ),
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: "The driver was upgraded while in use, so reboot.",
    pynvml.NVML_ERROR_NO_PERMISSION: "Let this user read and write /dev/nvidia*.",
    pynvml.NVML_ERROR_GPU_IS_LOST: "Reboot, or leave that GPU out of CUDA_VISIBLE_DEVICES.",
}


class GpuFault(InputError):
    """This machine has a GPU, or was told to use one, that does not work."""

    def __init__(self, cause: str) -> None:
        super().__init__(f'{cause} To use the CPU instead, set CUDA_VISIBLE_DEVICES="".')


@dataclass(frozen=True)
class Gpu:
    uuid: str
    name: str
    mebibytes: int | None

    def __str__(self) -> str:
        return self.name + (f" of {self.mebibytes / 1024:.0f} GiB" if self.mebibytes else "")


def gpus() -> list[Gpu]:
    """The NVIDIA GPUs that `CUDA_VISIBLE_DEVICES` allows. A broken driver raises `GpuFault`."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None and visible.strip() in _NO_GPUS:
        return []
    try:
        found = _listed(visible)
    except pynvml.NVMLError as error:
        if error.value in _NO_DRIVER and not visible and not _expects_gpus():
            return []
        asked = (
            f"CUDA_VISIBLE_DEVICES is {visible}, but "
            if visible
            else "This machine has a GPU, but "
        )
        remedy = _REMEDIES.get(error.value, "See what nvidia-smi and dmesg say.")
        cause = str(error).rstrip(".")
        raise GpuFault(f"{asked}NVIDIA's driver does not answer: {cause}. {remedy}") from None
    if not found and _expects_gpus():
        raise GpuFault("NVIDIA's driver finds none of this machine's cards. See what dmesg says.")
    return found


def has_nvidia_card() -> bool:
    """Whether one is on the PCI bus, and is not set aside for a virtual machine."""
    return any(
        _read(device / "vendor") == "0x10de"
        and _read(device / "class").startswith("0x03")  # This is the class of display controllers.
        and (device / "driver").resolve().name != "vfio-pci"
        for device in ROOT.glob("sys/bus/pci/devices/*")
    )


def _expects_gpus() -> bool:
    """Whether it would be a fault to find no GPU.

    A container or a Slurm job sees its host's cards even if it was given none, and a laptop's card
    is often switched off. There, only a device file that may be opened shows that a GPU is meant.
    """
    if any(os.access(file, os.R_OK) for file in ROOT.glob("dev/nvidia[0-9]*")):
        return True
    confined = any((ROOT / marker).exists() for marker in (".dockerenv", "run/.containerenv"))
    confined |= bool(os.environ.keys() & {"KUBERNETES_SERVICE_HOST", "SLURM_JOB_ID", "container"})
    portable = _read(ROOT / "sys/class/dmi/id/chassis_type") in _PORTABLE
    return has_nvidia_card() and not confined and not portable


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""


def _listed(visible: str | None) -> list[Gpu]:
    pynvml.nvmlInit()
    try:
        count = pynvml.nvmlDeviceGetCount()
        entries = visible.rstrip(", ").split(",") if visible else map(str, range(count))
        return list(dict.fromkeys(_describe(_handle(entry.strip(), count)) for entry in entries))
    finally:
        pynvml.nvmlShutdown()


def _handle(entry: str, count: int) -> Any:
    """The device that an index, the start of a GPU's id, or a MIG instance's id names."""
    if entry.isdecimal() and int(entry) < count:
        return pynvml.nvmlDeviceGetHandleByIndex(int(entry))
    if entry.startswith("MIG-"):
        with suppress(pynvml.NVMLError_NotFound, pynvml.NVMLError_InvalidArgument):
            return pynvml.nvmlDeviceGetHandleByUUID(entry)
    for index in range(count) if entry.startswith("GPU-") else ():
        with suppress(pynvml.NVMLError):  # A lost GPU matters only to those who ask for it.
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
            if pynvml.nvmlDeviceGetUUID(handle).startswith(entry):
                return handle
    raise GpuFault(
        f"CUDA_VISIBLE_DEVICES names {entry!r}, which is no working GPU of this machine. "
        "`nvidia-smi -L` lists them."
    )


def _describe(handle: Any) -> Gpu:
    try:
        mebibytes = pynvml.nvmlDeviceGetMemoryInfo(handle).total >> 20
    except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_NoPermission):
        mebibytes = None  # A GPU with unified memory has none of its own.
    return Gpu(pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle), mebibytes)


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


def usable_memory() -> int:
    """The machine's bytes, or the lower limit of this process's container or Slurm job."""
    group = Path(_read(ROOT / "proc/self/cgroup").rpartition("::/")[2])
    limits = (_read(ROOT / "sys/fs/cgroup" / g / "memory.max") for g in (group, *group.parents))
    return min([memory(), *(int(limit) for limit in limits if limit.isdecimal())])


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: version(p) for p in ("mtfarm", "torch")}
