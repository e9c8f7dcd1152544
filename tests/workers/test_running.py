"""What holds in the local pool and through Celery alike."""

import psutil
import pytest
from cluster import until
from toy_jobs import Block, Break, Count, FanOut, Say, events, open_gate

from mtfarm import JobFailed
from mtfarm.db import requests
from mtfarm.workers.kinds.probe import Probe


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_graph_runs_once_across_both_queues(client, folder):
    job = Say(folder, "top", (FanOut(folder, 5), Say(folder, "device", on="gpu")))
    for _ in range(2):
        assert client.run(job).stats["said"] == "0 1 2 3 4 end device top"
    assert sorted(events(folder)) == ["0", "1", "2", "3", "4", "device", "end", "top"]


def test_a_failure_reaches_the_client_with_its_first_cause_and_log(client, folder):
    broken = Break(folder, "raise")
    with pytest.raises(JobFailed, match=r"break \w+ \(a toy\) failed: ValueError: fault 1") as fail:
        client.run(Say(folder, "top", (broken,)))
    assert fail.value.job_id == broken.id
    assert "Try 1 begins" in fail.value.log
    assert "Traceback" in str(fail.value)
    assert events(folder) == ["try"] * 3


def test_bad_input_is_not_retried_and_asking_again_revives_the_job(client, folder):
    with pytest.raises(JobFailed, match=r"Line 3 is bad\."):
        client.run(Break(folder, "input"))
    assert events(folder) == ["try"]
    open_gate(folder)
    assert client.run(Break(folder, "input")).stats["said"] == "mended"


def test_a_job_that_kills_its_runner_is_retried_and_harms_no_other(client, folder):
    crash = client.ask(Break(folder, "signal", times=1))
    until(lambda: events(folder), "the first try")
    others = [client.ask(Probe(str(n))) for n in range(6)]
    assert client.wait(crash, 120).failures == 1
    assert [client.wait(other, 120).attempt for other in others] == [1] * 6


def test_cancelling_kills_a_job_and_what_it_started(client, folder):
    request = client.submit(job := Block(folder), "a toy")
    pids = until(lambda: events(folder), "the job to start")[0].split()
    until(lambda: client.row(job).progress == 0.25, "its progress")
    client.change(lambda graph: requests.withdraw(graph, request))
    until(lambda: all(map(is_gone, pids)), "its processes to end")
    with pytest.raises(JobFailed, match="was cancelled"):
        client.wait(job.id)


def test_a_cancelled_job_saves_its_place(client, folder):
    request = client.submit(job := Count(folder), "a toy")

    def recorded():
        """The number of the database's checkpoint, which comes a moment after the job's event."""
        blobs = client.row(job).checkpoint
        return int(blobs[0]["path"].split("/")[2].rpartition(".")[2]) if blobs else 0

    until(lambda: recorded() >= 3, "three checkpoints")
    client.change(lambda graph: requests.withdraw(graph, request))
    open_gate(folder)
    assert client.run(job).stats["resumed_at"] >= 3


def test_a_damaged_input_is_made_again(client, folder):
    first = Say(folder, "first")
    client.store.fetch(client.run(first).result["file"]).write_text("wrong")
    assert client.run(Say(folder, "second", (first,))).stats["said"] == "first second"
    assert events(folder).count("first") == 2
