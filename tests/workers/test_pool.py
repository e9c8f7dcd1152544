"""The local pool, in scripts that start, exit and are interrupted as users' scripts are."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from cluster import until
from toy_jobs import Block, Count, Say, events, open_gate

from mtfarm.db import roster

SCRIPT = """
import sys
from toy_jobs import *
import mtfarm

folder = sys.argv[1]
farm = mtfarm.connect(folder + "/home")
job = {job}
farm._session.submit(job, "a toy")
{then}
"""


@pytest.fixture
def script(folder):
    started = []

    def start(job, then="", **options):
        command = [sys.executable, "-c", SCRIPT.format(job=job, then=then), folder]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_script_that_ends_waits_for_its_requests(script, folder):
    process = script("FanOut(folder, 3)")
    assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
    assert sorted(events(folder)) == ["0", "1", "2", "end"]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_one_slot_finishes_any_graph(script, folder):
    one_core = {min(os.sched_getaffinity(0))}
    job = "Say(folder, 'top', (FanOut(folder, 4),), 'gpu')"
    process = script(job, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert process.wait(120) == 0
    assert events(folder)[-2:] == ["end", "top"]


@pytest.mark.parametrize("then", ["", "farm._session.wait(job.id)"], ids=["exiting", "waiting"])
def test_ctrl_c_checkpoints_without_cancelling_or_using_a_retry(script, open_client, folder, then):
    process = script("Count(folder)", then)
    until(lambda: len(events(folder)) >= 3, "three checkpoints")
    process.send_signal(signal.SIGINT)
    assert "Unfinished work is saved" in process.communicate(timeout=60)[1]
    client, job = open_client(), Count(folder)
    assert (client.row(job).status, client.row(job).failures) == ("ready", 0)
    open_gate(folder)
    assert client.run(job).stats["resumed_at"] == int(events(folder)[-1])


def test_a_script_that_raises_does_not_wait(script):
    process = script("Block(folder)", "raise KeyError")
    assert "KeyError" in process.communicate(timeout=60)[1]


def test_another_client_takes_over_from_one_that_is_killed(script, open_client, folder):
    process = script("Count(folder)")
    until(lambda: len(events(folder)) >= 3, "three checkpoints")
    runners = psutil.Process(process.pid).children()
    client = open_client()
    client.ask(job := Count(folder))
    assert len(roster.alive(client.database)) == 1
    process.kill()
    until(lambda: client.row(job).attempt == 2, "the second attempt")
    open_gate(folder)
    assert client.wait(job.id, 120).stats["resumed_at"] >= 2
    until(lambda: not any(r.is_running() and r.status() != "zombie" for r in runners), "runners")


def test_closing_stops_the_runners_and_later_use_starts_others(open_client, folder):
    client = open_client()
    first = client.run(Say(folder, "one")).stats["pid"]
    client.close(wait=True)
    assert not psutil.pid_exists(first)
    assert client.run(Say(folder, "two")).stats["said"] == "two"


def test_a_job_alone_gets_every_core(open_client, folder):
    client = open_client()
    client.ask(job := Block(folder))
    until(lambda: client.row(job).note == f"{len(os.sched_getaffinity(0))} threads", "the cores")
    open_gate(folder)
    assert client.wait(job.id, 60).attempt == 1
