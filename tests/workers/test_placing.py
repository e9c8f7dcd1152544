"""Which worker, and which of its GPUs, gets a job."""

import json
import subprocess
import sys

import pytest
from cluster import until
from toy_jobs import Block, Count, Hold, Say, events, open_gate

from mtfarm.db.offers import IN_RESERVE
from mtfarm.report import doctor


def mtfarm(*arguments):
    command = [sys.executable, "-m", "mtfarm", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def status(section):
    return json.loads(mtfarm("status", "--json"))[section]


def test_a_job_gets_the_smallest_gpus_that_will_do_and_shares_none(plug, open_client, folder):
    plug(80, 8, 24)
    client = open_client()
    client.ask(Hold(folder, 1, 10))
    until(lambda: events(folder), "the first job")
    client.ask(Hold(folder, 2, 4))
    until(lambda: len(events(folder)) == 2, "the second job")
    client.ask(last := Hold(folder, 1, 1))
    client.run(Say(folder, "a core is free"))
    assert events(folder) == ["GPU-24", "GPU-8,GPU-80", "a core is free"]
    open_gate(folder)
    assert client.wait(last.id, 60).attempt == 1


def test_a_job_waits_for_a_worker_that_can_run_it_and_says_so(
    plug, cluster, open_client, folder, caplog
):
    open_gate(folder)
    plug(8)
    cluster.worker("gpu")
    client = open_client()
    client.ask(large := Hold(folder, 1, 40), priority=9)
    client.run(Hold(folder, 1, 2))
    with pytest.raises(TimeoutError):
        client.wait(large.id, 6)
    why = "It needs 1 device of 40.0 GiB on one machine. The largest has 1 device of 8.0 GiB."
    assert why in caplog.text
    assert [row["why"] for row in status("blocked")] == [why]
    plug(80)
    cluster.worker("gpu")
    assert client.wait(large.id, 60).attempt == 1
    assert events(folder) == ["GPU-8", "GPU-80"]


def test_a_drained_worker_finishes_its_job_and_takes_no_other(cluster, open_client, folder):
    cluster.worker("cpu", slots=2)
    client = open_client()
    client.ask(running := Block(folder))
    until(lambda: events(folder), "the job to start")
    draining = cluster.start("drain", "--wait")
    until(lambda: "Canceling queue cpu" in cluster.output(), "the worker to stop listening")
    client.ask(later := Say(folder, "later"))
    assert [row["state"] for row in status("workers")] == ["draining"]
    assert draining.poll() is None
    open_gate(folder)
    assert draining.wait(60) == 0
    assert (client.row(running).status, client.row(later).status) == ("done", "ready")
    mtfarm("drain", "--undo", client.row(running).worker)
    assert client.wait(later.id, 60).attempt == 1


def test_a_store_that_goes_away_costs_no_retry_and_no_result(cluster, open_client, folder):
    cluster.worker("cpu", slots=1)
    client = open_client()
    client.run(first := Say(folder, "first"))
    unmounted = (store := cluster.folder / "store").rename(cluster.folder / "unmounted")
    client.ask(second := Say(folder, "second", (first,)))
    (trouble,) = until(lambda: [row["state"] for row in status("workers") if row["state"]], "it")
    assert "is not the store of the database" in trouble
    unmounted.rename(store)
    assert client.wait(second.id, 60).failures == 0
    assert client.row(first).attempt == 1


def test_a_worker_without_gpus_gives_way_to_one_with_and_serves_again_once_that_is_gone(
    plug, cluster, open_client, folder, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        cluster.worker("gpu")
    client = open_client()
    alone = client.run(Say(folder, "no GPUs yet", on="gpu"))
    assert "fallbacks" not in alone.stats
    client.ask(training := Count(folder, on="gpu"))
    until(lambda: client.row(training).checkpoint, "a checkpoint on the CPU")

    plug(8)
    with_gpu = cluster.worker("gpu")
    until(lambda: client.row(training).attempt == 2, "the GPU to take over")
    until(lambda: "Canceling queue gpu" in cluster.output(), "the other to stop listening")
    client.ask(queued := Say(folder, "behind the training", on="gpu"))
    assert {row["name"] for row in status("workers") if row["in_reserve"]} == {alone.worker}
    assert [row["slots"] for row in status("queues") if row["queue"] == "gpu"] == [1]
    open_gate(folder)
    trained, said = client.wait(training.id, 60), client.wait(queued.id, 60)
    assert trained.worker == said.worker != alone.worker
    assert (trained.stats["resumed_at"] > 0, trained.failures, trained.losses) == (True, 0, 0)
    assert "no GPU, and is in reserve" in doctor._queue(client, "gpu", probing=False)

    with_gpu.terminate()
    assert with_gpu.wait(60) == 0
    client.ask(later := Say(folder, "later", on="gpu"))
    assert [row["why"].startswith(IN_RESERVE) for row in status("blocked")] == [True]
    with pytest.raises(ValueError, match="The GPU workers have just gone"):
        doctor._queue(client, "gpu", probing=False)
    cluster.query(
        "UPDATE workers SET heartbeat_at = heartbeat_at - 300 WHERE name = %s", said.worker
    )
    with pytest.warns(UserWarning, match="ran on the CPU of .*, since none of the farm's GPU"):
        assert client.wait(later.id, 60).worker == alone.worker
