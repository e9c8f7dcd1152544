"""One job on several workers of a real farm."""

from pathlib import Path

import psutil
import pytest
from cluster import until
from toy_jobs import Say, Together, events, open_gate
from toy_text import write_corpus

import mtfarm
from mtfarm.core.errors import InputError
from mtfarm.workers.runtime.address import network_of, node_at


def test_gangs_take_turns_and_any_workers_error_or_stop_ends_the_attempt(
    cluster, open_client, folder, caplog
):
    cluster.worker("gpu")
    client = open_client()
    client.ask(first := Together(folder, "first"), priority=1)
    client.ask(second := Together(folder, "second"))
    client.run(Say(folder, "alone", on="gpu"))
    with pytest.raises(TimeoutError):
        client.wait(first.id, 6)
    assert "It needs 2 workers of the gpu queue at once, and 1 of those" in caplog.text

    other = cluster.worker("gpu")
    until(lambda: len(events(folder)) == 3, "the first gang")
    assert sorted(events(folder)) == ["alone", "first 0 None", "first 1 first:1"]
    Path(folder, "fault").touch()
    with pytest.raises(mtfarm.JobFailed, match="Node 1 is at fault"):
        client.wait(first.id, 60)
    Path(folder, "fault").unlink()
    assert "What node 1 saw." in client.row(first).log

    until(lambda: len(events(folder)) == 5, "the second gang")
    Path(folder, "cut").touch()
    until(lambda: client.row(second).failures, "the cause to be reported")
    Path(folder, "cut").unlink()
    assert "lost each other: Duplicate GPU detected" in client.row(second).error

    until(lambda: len(events(folder)) == 7, "its second attempt")
    other.terminate()
    until(lambda: client.row(second).status == "ready", "the job to be handed back")
    open_gate(folder)
    cluster.worker("gpu")
    done = client.wait(second.id, 60)
    assert (done.result, done.attempt, done.losses) == ({"from": 0}, 3, 0)


def test_a_training_on_two_workers_outlives_the_loss_of_each(cluster, tmp_path):
    def kill(node, attempt):
        saved = f"SELECT 1 FROM jobs WHERE checkpoint::text LIKE '%/{attempt}.%'"
        until(lambda: cluster.query(saved), "a checkpoint", 240)
        assert listening(workers.values()) == {"127.0.0.1"}
        ((name,),) = cluster.query("SELECT worker FROM gang_members WHERE node = %s", node)
        workers.pop(name).kill()
        hire()

    def hire():
        before, process = cluster._workers(), cluster.worker("gpu")
        workers[min(cluster._workers() - before)] = process

    cluster.worker("cpu", slots=1)
    workers = {}
    hire(), hire()
    with mtfarm.connect() as farm:
        train = farm.add_corpus(*write_corpus(tmp_path, 1500), langs=("de", "en"))
        dev = farm.add_corpus(*write_corpus(tmp_path, 40, seed=1), langs=("de", "en"))
        system = farm.train_nmt(train, dev, size="tiny", updates=300, batch_tokens=200, nodes=2)
        kill(1, attempt=1)
        kill(0, attempt=2)
        stats = system.wait(240).stats
    assert (stats["updates"], stats["recipe"]["nodes"]) == (300, 2)
    assert stats["dev_bleu"] > 90
    ((attempt, log),) = cluster.query("SELECT attempt, log FROM jobs WHERE kind = 'fit_nmt'")
    assert attempt == 3
    assert ": deserted" in cluster.output()
    assert log.count(", was killed") == log.count("Resuming after update") == 2


def listening(workers):
    processes = (each for w in workers for each in psutil.Process(w.pid).children(recursive=True))
    sockets = (each for process in processes for each in process.net_connections())
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


def test_a_local_farm_refuses_several_nodes(tmp_path):
    with mtfarm.connect(tmp_path / "home") as farm:
        corpus = farm.add_corpus(*write_corpus(tmp_path, 20), langs=("de", "en"))
        with pytest.raises(InputError, match="nodes=2 needs that many workers of a shared farm"):
            farm.train_nmt(corpus, corpus, nodes=2)


def test_an_address_must_be_one_that_the_ranks_can_keep_to():
    assert (node := node_at("localhost")) == node_at("127.0.0.1")
    assert network_of(node, gpus=True) != network_of(node, gpus=False)
    for address in ("0.0.0.0", "127.0.0.2", ""):
        with pytest.raises(InputError, match=r"first IPv4 address.*127\.0\.0\.1 \(lo"):
            node_at(address)
