"""A trained network whose files are gone is trained again only on request."""

import pytest

from mtfarm.db import requests, views
from mtfarm.db.requests import NetworksLost, Request

NETWORK = {"rerun": "retrains", "self_contained": True}


@pytest.fixture
def trained(board):
    board.add(data="", other="")
    board.add({"self_contained": True}, system="data")
    board.add(lines="system", scores="lines other")
    board.ask("system")
    board.finish("data")
    board.take("system").follow(board.specs(NETWORK, fit="data"), "fit")
    board.finish("fit", "first")
    return board


@pytest.mark.parametrize("job", ["fit", "system", "scores"])
def test_a_request_for_it_is_refused_and_leaves_no_trace(trained, job):
    trained.lose("fit")
    with pytest.raises(NetworksLost) as refusal:
        trained.ask(job)
    assert refusal.value.ids == {"fit"}
    assert trained.statuses("lines scores other") == "stale stale stale"
    assert [views.status(trained.database, job) for job in ("fit", "system")] == ["lost", "lost"]


def test_the_jobs_that_wait_for_it_fail_with_the_cause(trained):
    request = trained.ask("scores")
    reader = trained.take("lines")
    trained.store.remove(path := trained.row("fit").result["file"]["path"])
    reader.lack({path})
    assert trained.statuses("lines scores other") == "failed failed cancelled"
    assert "mtfarm retry fit" in trained.row("lines").error
    assert views.request_status(trained.database, request) == "failed"
    assert trained.drain() == ""


def test_training_it_again_outdates_what_the_first_one_made(trained):
    trained.make("lines")
    trained.lose("fit")
    trained.ask("fit", retrain={"fit"})
    second = trained.finish("fit", "second")
    assert trained.statuses("lines") == "stale"
    trained.ask("lines")
    assert trained.drain() == "lines"
    assert trained.row("system").result["file"] == second


def test_a_cancelled_second_training_is_not_resumed_by_a_reader(trained):
    trained.lose("fit")
    trained.withdraw(trained.ask("system", retrain={"fit"}))
    with pytest.raises(NetworksLost):
        trained.ask("lines")
    with trained.changing() as graph:
        graph.find(["fit", "system"])
    trained.ask("lines")
    assert trained.drain() == "lines"


def test_a_retry_leaves_the_requests_that_read_it_ended(trained):
    trained.ask("scores")
    with trained.changing() as graph:
        requests.cancel(graph, "other")
    trained.lose("fit")
    with trained.changing() as graph:
        assert requests.retry(graph, "other", Request()) == ["other"]
    assert trained.drain() == "other"
