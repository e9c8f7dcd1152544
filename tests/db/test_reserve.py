"""A worker without GPUs on the `gpu` queue, as GPU workers come and go."""

import pytest
from board import OFFER

from mtfarm.db import gangs, losses, roster
from mtfarm.db.claims import Claims
from mtfarm.db.offers import IN_RESERVE, RESTART_MINUTES, Offer, obstacle
from mtfarm.db.tables import workers

CORES = Offer(1, OFFER.codes, (64_000, 64_000))
CARD = Offer(1, OFFER.codes, (8000,))


def hire(board, name, trouble=None):
    """A worker of both queues. Its name says whether it has a GPU."""
    gpus = [{"name": "Toy"}] * name.startswith("gpu")
    row = {"name": name, "machine": "m", "queues": ["cpu", "gpu"], "slots": 1, "devices": gpus}
    row |= {"memory": 0, "versions": {}, "offer": (CARD if gpus else CORES).to_json()}
    roster.beat(board.database, row | {"trouble": trouble, "network": name[:3]})


def ask(board, job, **needs):
    board.add({"queue": "gpu"} | needs, **{job: ""})
    board.ask(job)


def why(board, job):
    offers = roster.crews(board.database)["gpu"].offers
    return obstacle(board.row(job), offers) or gangs.obstacle(board.database, board.row(job))


@pytest.fixture
def take(board):
    """Takes a job for a worker without GPUs, in a shared farm."""
    losses.check_store(board.database, board.store)
    hire(board, "cpu1")
    claims = Claims(board.database, "cpu1", 60)
    claims.stands_in = True
    return lambda job: claims.take(job, CORES, CORES)


@pytest.mark.parametrize("state", ["drained", "broken", "restarting"])
def test_jobs_wait_for_a_gpu_worker_until_it_has_been_gone_for_minutes(board, take, state):
    hire(board, "gpu1")
    ask(board, "fit")
    ask(board, "count", queue="cpu")
    assert (take("fit"), why(board, "fit")) == (None, None)
    assert take("count")
    assert {q: crew.slots for q, crew in roster.crews(board.database).items()} == {
        "cpu": 2,
        "gpu": 1,
    }

    if state == "restarting":
        roster.leave(board.database, "gpu1")
    else:
        hire(board, "gpu1", "It is on fire." if state == "broken" else None)
        roster.drain(board.database, ["gpu1"], state == "drained")
    assert take("fit") is None
    assert why(board, "fit").startswith(f"{IN_RESERVE} No worker is taking jobs")
    reserves = [worker.in_reserve for worker in roster.alive(board.database)]
    assert reserves == ([True] if state == "restarting" else [True, False])

    earlier = workers.c.heartbeat_at - 60 * RESTART_MINUTES - 16
    board.database.execute(workers.update().filter_by(name="gpu1").values(heartbeat_at=earlier))
    assert why(board, "fit") is None
    assert take("fit")


def test_a_running_job_is_handed_over_only_to_gpus_that_can_run_it(board, take):
    ask(board, "small", memory=4000)
    ask(board, "large", memory=40_000)
    ask(board, "count", queue="cpu")
    running = [take(job) for job in ("small", "large", "count")]
    hire(board, "gpu1", "It is on fire.")
    assert [attempt.renew(0, "") for attempt in running] == [True, True, True]
    hire(board, "gpu1")
    assert [attempt.renew(0, "") for attempt in running] == [False, True, True]
    running[0].release()
    assert "GPUs joined, so its run on a CPU was stopped." in board.row("small").log
    assert board.take("small", CARD).job.attempt == 2


def test_a_gang_of_cpus_gives_way_to_enough_gpus_and_no_other_forms(board, take):
    def muster():
        return [volunteer.offer(["gpu"], CORES, CORES) for volunteer in volunteers * 2]

    hire(board, "cpu2")
    volunteers = [gangs.Volunteer(board.database, name, "cpu", 60) for name in ("cpu1", "cpu2")]
    ask(board, "first", nodes=2)
    (leader,) = [member for member in muster() if member and not member.node]
    hire(board, "gpu1")
    ask(board, "second", nodes=2)
    assert muster() == [None] * 4
    assert why(board, "second").startswith(f"{IN_RESERVE} It needs 2 workers")
    assert leader.renew(0, "")
    hire(board, "gpu2")
    assert not leader.renew(0, "")


def test_a_local_home_never_waits_for_the_gpus_of_an_earlier_pool(board):
    hire(board, "gpu1")
    roster.leave(board.database, "gpu1")
    hire(board, "cpu1")
    ask(board, "fit")
    assert why(board, "fit") is None
