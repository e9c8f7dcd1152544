"""No job runs again, or starts over, because a stored file cannot be read for a while."""

import errno
import os

import pytest
from cluster import until
from toy_jobs import Count, Say, events, open_gate

from mtfarm import InputError, JobFailed
from mtfarm.db.store import StoreFault
from mtfarm.workers.runtime.runner import failure
from mtfarm.workers.runtime.settings import Settings

#: Every process of a test runs this first. A folder of the store fails while a file exists.
SITE = """
import errno, os, toy_disk, toy_jobs
away = toy_disk.failing({top!r}, errno.ESTALE, only_while=lambda: os.path.exists({flag!r}))
away.__enter__()
"""


@pytest.fixture
def stale(tmp_path, monkeypatch, toy_kinds):
    """Makes a folder fail in the processes that start later, until the returned file is deleted."""

    def make(top):
        (flag := tmp_path / "stale").touch()
        (tmp_path / "sitecustomize.py").write_text(SITE.format(top=str(top), flag=str(flag)))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        return flag

    return make


def test_on_a_shared_farm_a_job_waits_for_its_input(cluster, open_client, folder, stale):
    client, first = open_client(), Say(folder, "first")
    flag = stale(client.store.folder / "jobs" / first.id)
    flag.unlink()
    cluster.worker("cpu", slots=1)
    client.run(first)
    flag.touch()
    client.ask(second := Say(folder, "second", (first,)))
    until(lambda: "ended: " in client.row(second).log, "the first attempt's end")
    assert "Stale file handle" in client.row(second).log
    flag.unlink()
    assert client.run(second).stats["said"] == "first second"
    assert events(folder).count("first") == 1


def test_a_job_does_not_start_over_while_its_checkpoint_is_unreadable(open_client, folder, stale):
    client, job = open_client(), Count(folder)
    client.ask(job)
    until(lambda: "3" in events(folder), "three checkpoints")
    client.close(wait=False)
    open_gate(folder)
    flag = stale(client.store.folder / "checkpoints" / job.id)
    with pytest.raises(JobFailed, match="Stale file handle"):
        client.run(job)
    flag.unlink()
    assert client.run(job).stats["resumed_at"] >= 3


def test_a_client_does_not_run_a_job_again_while_its_store_is_away(open_client, folder, tmp_path):
    client, job = open_client(), Say(folder, "once")
    client.run(job)
    (top := client.store.folder).rename(tmp_path / "away")
    top.mkdir()
    with pytest.raises(StoreFault, match="Check that it is mounted"):
        open_client().result(job.id)
    (tmp_path / "away").replace(top)
    assert client.store.read(client.result(job.id)["file"]) == b"once"
    assert events(folder) == ["once"]


def test_a_read_that_fails_within_a_job_is_not_bad_input():
    error = InputError("That is not a model.")
    error.__context__ = OSError(errno.EIO, "Input/output error")
    assert failure(error, final=True)["end"] == "let down"
    assert not failure(error, final=True, alone=True)["final"]


def test_a_home_may_have_any_name(open_client, folder, tmp_path):
    client = type(open_client())(Settings.local(home := tmp_path / "a::b [c]*?#%41 ~" / "home"))
    try:
        assert client.run(Say(folder, "b", (Say(folder, "a"),))).stats["said"] == "a b"
    finally:
        client.close(wait=False)
    assert [file.is_relative_to(home) for file in tmp_path.rglob("words")] == [True, True]
