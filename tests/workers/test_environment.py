"""Which of a worker's variables its runners, its tools and the check of its GPUs get."""

import os
from pathlib import Path

import psutil
import pytest
from toy_jobs import Say

import mtfarm
from mtfarm.workers.runtime import environment, machine
from mtfarm.workers.runtime.gpu_check import check_gpus

#: The documented `.env`, and what else a shell often holds.
SECRETS = dict.fromkeys(
    [
        *("POSTGRES_PASSWORD", "REDIS_PASSWORD", "FLOWER_PASSWORD", "PGPASSWORD", "TORCH_INDEX"),
        *("HF_TOKEN", "NVIDIA_API_KEY", "GITHUB_TOKEN", "SSH_AUTH_SOCK", "UNHEARD_OF"),
    ],
    "s3cret",
)
SETTINGS = {"NCCL_DEBUG": "WARN", "OMP_PROC_BIND": "false", "LC_TIME": "C", "no_proxy": "*"}
PASSED = {"DEEPL_KEY": "mine", "MOSES_HOME": "/opt/moses"}

TOOLS = """
import os
import subprocess

import mtfarm

AT_IMPORT = [f"{name}={value}" for name, value in os.environ.items()]


def function(lines):
    assert len(list(lines)) == 2
    yield from AT_IMPORT
    yield from subprocess.check_output(["env"], text=True).splitlines()


command, function = mtfarm.Tool(["env"]), mtfarm.Tool(function)
"""


@pytest.fixture
def shell(monkeypatch):
    for name, value in (SECRETS | SETTINGS | PASSED).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("MTFARM_PASS_ENV", "DEEPL_KEY, MOSES_*")


def check(variables):
    assert [name for name, value in variables.items() if "s3cret" in value] == []
    assert not variables.keys() & {"MTFARM_DB", "MTFARM_BROKER", "AWS_SECRET_ACCESS_KEY"}
    assert (SETTINGS | PASSED).items() <= variables.items()


def test_a_local_runner_gets_settings_and_no_secret(shell, open_client, folder, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s3cret")  # A folder needs none.
    check(psutil.Process(open_client().run(Say(folder, "a")).stats["pid"]).environ())


def test_a_runner_opens_the_bucket_and_its_tools_lack_the_keys(
    shell, cluster, bucket, tmp_path, monkeypatch
):
    (metadata := tmp_path / "printers-1.dist-info").mkdir()
    (tmp_path / "printers.py").write_text(TOOLS)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: printers\nVersion: 1\n")
    entries = "[mtfarm.tools]\ncommand = printers:command\nfunction = printers:function\n"
    (metadata / "entry_points.txt").write_text(entries)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("MTFARM_STORE", bucket)
    worker = cluster.worker("cpu", slots=1)
    (file := tmp_path / "text").write_text("one\ntwo\n")
    with mtfarm.connect() as farm:
        text = farm.add_text(file, lang="en")
        for tool in "function", "command":
            check(dict(line.split("=", 1) for line in farm.run_tool(tool, text).lines()))
    (runner,) = [child.environ() for child in psutil.Process(worker.pid).children()]
    assert runner.pop("AWS_SECRET_ACCESS_KEY") == os.environ["AWS_SECRET_ACCESS_KEY"]
    check(runner)


def test_the_check_of_a_gpu_gets_settings_and_no_secret(plug, shell, monkeypatch):
    def look():
        if Path(f"{os.environ['TOY_GPUS']}.checks").exists():
            (process,) = set(psutil.Process().children()) - others
            check(process.environ())
            process.kill()
            process.wait()
            raise InterruptedError

    plug(8, faults={"GPU-8": "hang"})
    monkeypatch.setenv("MTFARM_PASS_ENV", "TOY_GPUS DEEPL_KEY MOSES_*")
    others = set(psutil.Process().children())
    with pytest.raises(InterruptedError):
        check_gpus(machine.gpus(), look)


def test_no_pattern_passes_a_servers_password_but_its_name_does(shell, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
    monkeypatch.setenv("MTFARM_PASS_ENV", "*,PGPASSWORD")
    with environment.hiding_store():
        withheld = {*SECRETS, "AWS_SECRET_ACCESS_KEY"} - environment.without_store().keys()
    assert withheld == {"POSTGRES_PASSWORD", "REDIS_PASSWORD", "FLOWER_PASSWORD"}


def test_a_value_in_the_list_is_refused_and_not_shown(open_client, folder, monkeypatch):
    monkeypatch.setenv("MTFARM_PASS_ENV", "HF_TOKEN,DEEPL_KEY=s3cret")
    with pytest.raises(mtfarm.InputError, match="Item 2 of MTFARM_PASS_ENV") as error:
        open_client().run(Say(folder, "a"))
    assert "s3cret" not in str(error.value)
