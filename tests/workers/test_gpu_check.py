"""A GPU is tried before it is used, and a broken one is never replaced by the CPU."""

import os
import signal
from pathlib import Path

import psutil
import pynvml
import pytest
import torch
from cluster import until
from toy_jobs import Hold, Say, events, open_gate

from mtfarm.db import roster
from mtfarm.report.notices import JobFailed
from mtfarm.workers.runtime import gpu_check, machine
from mtfarm.workers.runtime.gpu_check import check_gpus
from mtfarm.workers.runtime.machine import GpuFault


def checked():
    file = Path(f"{os.environ['TOY_GPUS']}.checks")
    return file.read_text().split() if file.exists() else []


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_real_gpus_are_listed_and_pass():
    gpus = machine.gpus()
    assert len(gpus) == torch.cuda.device_count()
    check_gpus(gpus)


def test_the_product_is_compared_with_the_cpus(monkeypatch):
    assert gpu_check.multiplies_correctly("cpu")
    monkeypatch.setattr(
        torch.Tensor, "cpu", lambda tensor: tensor.index_fill(0, torch.tensor(7), 0)
    )
    assert not gpu_check.multiplies_correctly("cpu")


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("The NVIDIA driver on your system is too old (found version 12020).", "for CUDA 13.0"),
        ("CUDA error: no kernel image is available for execution on the device", "no kernels"),
        ("CUDA error: out of memory", "which program holds it"),
    ],
)
def test_each_of_cudas_errors_gets_its_remedy_on_one_line(monkeypatch, error, remedy):
    def fail(*_):
        raise RuntimeError(f"{error}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.Tensor, "to", fail)
    fault = gpu_check.fault()
    assert fault.startswith(error)
    assert remedy in fault
    assert "\n" not in fault


def test_a_gpu_that_hangs_is_given_up_and_the_others_are_judged(plug, monkeypatch):
    plug(8, 24, 80, faults={"GPU-8": "hang", "GPU-80": "It is on fire."})

    def run_out_of_time():
        if len(psutil.Process().children()) - others == 1:
            monkeypatch.setattr(gpu_check, "TIME_LIMIT", 0)

    others = len(psutil.Process().children())
    with pytest.raises(GpuFault, match=r"GPU-8\). It gave no answer.*GPU-80\). It is on") as fault:
        check_gpus(machine.gpus(), run_out_of_time)
    assert "GPU-24" not in str(fault.value)


def test_a_worker_whose_gpu_pytorch_cannot_use_stops_with_the_cause(plug, cluster):
    plug(8, 24, faults={"GPU-24": "real"})
    assert cluster.start("worker", "--queue", "gpu").wait(120) == 2
    assert "PyTorch cannot use the Toy (GPU-24)." in cluster.output()
    assert f"PyTorch {torch.__version__}" in cluster.output()


def test_a_local_farm_tries_a_gpu_at_its_first_job(plug, open_client, folder):
    plug(8, faults={"GPU-8": "The driver is too old."})
    client = open_client()
    client.run(Say(folder, "cpu"))
    assert checked() == []
    with pytest.raises(JobFailed, match="The driver is too old"):
        client.run(job := Say(folder, "gpu", on="gpu"))
    assert (client.row(job).attempt, events(folder)) == (1, ["cpu"])
    plug(8)
    client.run(job)
    client.run(Say(folder, "again", on="gpu"))
    assert checked() == ["GPU-8", "GPU-8"]


def test_a_local_farm_with_a_broken_driver_runs_only_cpu_jobs(plug, open_client, folder):
    plug(8, driver=pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)
    client = open_client()
    with pytest.raises(JobFailed, match="version mismatch"):
        client.run(Say(folder, "gpu", on="gpu"))
    client.run(Say(folder, "cpu"))
    assert events(folder) == ["cpu"]
    assert roster.capacity(client.database)["gpus"] == 1


def test_a_gpu_that_breaks_later_costs_no_retry(plug, cluster, open_client, folder):
    plug(8)
    cluster.worker("gpu")
    client = open_client()
    runner = client.run(Say(folder, "warm", on="gpu")).stats["pid"]
    client.ask(job := Hold(folder, 1, 1))
    until(lambda: len(events(folder)) == 2, "the job to start")
    plug(8, faults={"GPU-8": "It fell off the bus."})
    os.kill(runner, signal.SIGKILL)
    assert "It fell off the bus." in until(lambda: roster.alive(client.database)[0].trouble, "it")
    assert (client.row(job).status, client.row(job).attempt) == ("ready", 1)
    open_gate(folder)
    plug(8)
    assert client.wait(job.id, 60).failures == 0
