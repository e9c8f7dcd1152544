import pynvml
import pytest

from mtfarm.core.errors import InputError
from mtfarm.workers.runtime import machine
from mtfarm.workers.runtime.celery_worker import slot_devices
from mtfarm.workers.runtime.machine import Gpu, GpuFault
from mtfarm.workers.runtime.settings import Settings

CARD = {"sys/bus/pci/devices/1/vendor": "0x10de", "sys/bus/pci/devices/1/class": "0x030200"}
NO_LIBRARY, NOT_LOADED = pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED
MISMATCH = pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """The machine's `/`, with nothing in it."""
    monkeypatch.setattr(machine, "ROOT", tmp_path / "root")
    for name in "KUBERNETES_SERVICE_HOST", "SLURM_JOB_ID", "container":
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "root"


@pytest.mark.parametrize(
    ("visible", "queue", "slots", "expected"),
    [
        (None, "gpu", None, ["GPU-24", "GPU-80"]),
        (None, "gpu", 3, ["GPU-24", "GPU-80", "GPU-24"]),
        ("1", "gpu", None, ["GPU-80"]),
        ("GPU-8, 0, 1,", "gpu", None, ["GPU-80", "GPU-24"]),
        ("", "gpu", None, [None]),
        ("-1", "gpu", None, [None]),
        (None, "cpu", 2, [None, None]),
    ],
)
def test_each_visible_gpu_gets_a_slot(plug, monkeypatch, visible, queue, slots, expected):
    plug(24, 80)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu and gpu.uuid for gpu in slot_devices([queue], slots)] == expected


def test_a_mig_instance_has_its_own_memory_and_a_unified_gpu_has_none(plug, monkeypatch):
    plug(0)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-5,0")
    assert machine.gpus() == [Gpu("MIG-5", "Toy", 5120), Gpu("GPU-0", "Toy", None)]


@pytest.mark.parametrize(
    ("driver", "files", "fault"),
    [
        (NO_LIBRARY, {}, None),
        (NOT_LOADED, {}, None),
        (NO_LIBRARY, CARD | {"sys/bus/pci/devices/1/class": "0x060400"}, None),
        (NO_LIBRARY, CARD | {".dockerenv": ""}, None),
        (NOT_LOADED, CARD | {"sys/class/dmi/id/chassis_type": "10"}, None),
        (NO_LIBRARY, CARD, "Install NVIDIA's driver"),
        (NO_LIBRARY, CARD | {".dockerenv": "", "dev/nvidia3": ""}, "compute,utility"),
        (NOT_LOADED, CARD, "Driver Not Loaded. Load it"),
        (MISMATCH, {".dockerenv": ""}, "version mismatch. The driver was upgraded"),
        (0, CARD, "finds none of this machine's cards"),
    ],
)
def test_no_gpu_is_a_fault_only_where_one_is_meant(plug, root, monkeypatch, driver, files, fault):
    plug(driver=driver)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    if fault:
        with pytest.raises(GpuFault, match=f'{fault}.*set CUDA_VISIBLE_DEVICES=""'):
            machine.gpus()
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert machine.gpus() == []


@pytest.mark.parametrize("visible", ["2", "0,GPU-7", "MIG-6", "all"])
def test_a_gpu_that_is_named_must_be_there(plug, monkeypatch, visible):
    plug(24, 80)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(GpuFault, match=f"names '{visible.removeprefix('0,')}'"):
        machine.gpus()
    plug(driver=NO_LIBRARY)
    with pytest.raises(GpuFault, match=f"CUDA_VISIBLE_DEVICES is {visible}, but"):
        machine.gpus()


@pytest.mark.parametrize("visible", ["1", "GPU-80"])
def test_a_lost_gpu_is_a_fault_until_it_is_left_out(plug, monkeypatch, visible):
    plug(24, 80, lost=[0])
    with pytest.raises(GpuFault, match="GPU is lost"):
        machine.gpus()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert machine.gpus() == [Gpu("GPU-80", "Toy", 81920)]


def test_the_three_settings_go_together_and_give_way_to_a_home(monkeypatch, tmp_path):
    monkeypatch.setenv("MTFARM_DB", "postgresql://user:s3cret@db/farm")
    with pytest.raises(InputError, match="Set MTFARM_BROKER and MTFARM_STORE"):
        Settings.load()
    monkeypatch.setenv("MTFARM_BROKER", "redis://:s3cret@broker")
    monkeypatch.setenv("MTFARM_STORE", "s3://bucket")
    assert Settings.load(tmp_path).store == str(tmp_path / "store")
    with pytest.raises(InputError, match="home must be the path of a folder"):
        Settings.load("")
    settings = Settings.load()
    assert (settings.home, settings.store) == (None, "s3://bucket")
    assert "s3cret" not in repr(settings)
