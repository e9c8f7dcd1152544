"""Faults in a shared farm, with real PostgreSQL, Redis and worker processes."""

import os
import signal
import time

import pytest
import redis
from cluster import until
from toy_jobs import Block, Count, FanOut, Say, events, open_gate

from mtfarm.workers.runtime.delivery import TASK, celery_app


@pytest.fixture
def client(cluster, open_client):
    return open_client()


def counted(folder, number):
    until(lambda: len(events(folder)) >= number, f"{number} checkpoints")


def test_jobs_wait_for_a_worker_of_their_queue_and_outlive_their_client(
    cluster, client, open_client, folder
):
    job = Say(folder, "top", (FanOut(folder, 3),), on="gpu")
    client.ask(job)
    client.close(wait=True)
    cluster.worker("cpu", slots=1)
    later = open_client()
    until(lambda: later.row(job).status == "ready", "the cpu jobs")
    worker = cluster.start("worker", "--queue=gpu", "--idle-exit=3")
    assert later.wait(job.id, 120).worker.startswith("gpu-")
    assert worker.wait(60) == 0


def test_the_backlog_stays_in_the_database_and_urgent_jobs_go_first(cluster, client, folder):
    cluster.worker("cpu", slots=1)
    client.ask(Block(folder))
    counted(folder, 1)
    ids = [client.ask(Say(folder, str(n))) for n in range(10)]
    with redis.Redis.from_url(cluster.redis.url) as broker:
        assert broker.llen("mtfarm:cpu") == 2
    client.ask(Say(folder, "urgent"), priority=1)
    open_gate(folder)
    for job_id in ids:
        client.wait(job_id, 120)
    assert events(folder)[1] == "urgent"


def test_doubled_and_unknown_messages_cost_nothing(cluster, client, folder):
    client.ask(job := Say(folder, "once"))
    with celery_app(cluster.redis.url) as app:
        for job_id in ["unknown", *[job.id] * 5]:
            app.send_task(TASK, [job_id], queue="cpu")
    cluster.worker("cpu", slots=2)
    client.run(Say(folder, "after", (job,)))
    assert events(folder) == ["once", "after"]


def test_sigterm_checkpoints_and_hands_the_job_back(cluster, client, folder):
    worker = cluster.worker("cpu", slots=1)
    client.ask(job := Count(folder))
    counted(folder, 3)
    worker.terminate()
    assert worker.wait(60) == 0
    row = client.row(job)
    assert (row.status, row.failures, row.losses) == ("ready", 0, 0)
    assert client.store.fetch(row.checkpoint[0]).read_text() == events(folder)[-1]
    assert cluster.query("SELECT name FROM workers") == []


def test_a_worker_that_thaws_after_its_lease_gives_way(cluster, client, folder):
    frozen = cluster.worker("cpu", slots=1)
    client.ask(job := Block(folder))
    counted(folder, 1)
    first = client.row(job).worker
    frozen.send_signal(signal.SIGSTOP)
    cluster.worker("cpu", slots=1)
    until(lambda: client.row(job).attempt == 2, "the second attempt")
    frozen.send_signal(signal.SIGCONT)
    assert client.run(Say(folder, "free again")).worker == first
    open_gate(folder)
    assert client.wait(job.id, 120).worker != first


def test_an_emptied_redis_costs_only_time(cluster, client, folder):
    cluster.worker("cpu", slots=1)
    client.ask(running := Block(folder))
    counted(folder, 1)
    queued = [client.ask(Say(folder, str(n))) for n in range(3)]
    cluster.redis.stop()
    queued.append(client.ask(Say(folder, "3"), priority=1))
    cluster.redis.start()
    open_gate(folder)
    assert [client.wait(job_id, 120).attempt for job_id in [running.id, *queued]] == [1] * 5
    assert sorted(events(folder)[1:]) == ["0", "1", "2", "3"]


def test_a_job_that_ends_while_postgresql_is_down_keeps_its_result(cluster, client, folder):
    cluster.worker("cpu", slots=1)
    client.ask(job := Block(folder))
    counted(folder, 1)
    cluster.postgres.stop()
    try:
        open_gate(folder)
        until(lambda: "Waiting for the database" in cluster.output(), "the worker to notice")
    finally:
        cluster.postgres.start()
    assert client.wait(job.id, 120).attempt == 1
    assert client.run(Say(folder, "next")).stats["said"] == "next"


def test_an_outage_longer_than_a_lease_restarts_no_job_and_no_client(cluster, client, folder):
    os.environ["MTFARM_LEASE_SECONDS"] = "12"  # The holder must be back within one, under load too.
    holder = cluster.worker("cpu", slots=1)
    client.ask(job := Block(folder))
    counted(folder, 1)
    cluster.worker("gpu", slots=1)
    cluster.postgres.stop()
    holder.send_signal(signal.SIGSTOP)  # So that the other worker is the first to come back.
    time.sleep(13)
    cluster.postgres.start()
    time.sleep(2.5)
    holder.send_signal(signal.SIGCONT)
    client.ask(job)
    open_gate(folder)
    assert client.wait(job.id, 120).attempt == 1
