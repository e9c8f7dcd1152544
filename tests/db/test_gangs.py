"""Jobs on several workers, and jobs whose model a worker has loaded."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from board import OFFER

from mtfarm.db import gangs, roster, views
from mtfarm.db.claims import Claims
from mtfarm.db.gangs import Volunteer
from mtfarm.db.offers import Offer
from mtfarm.db.tables import gang_members

BUSY = Offer(1, OFFER.codes, ())


@pytest.fixture
def hire(board):
    def hire(name, network="here"):
        row = {"name": name, "machine": "m", "queues": ["cpu"], "slots": 1, "devices": []}
        row |= {"memory": 0, "versions": {}, "offer": OFFER.to_json(), "trouble": None}
        roster.beat(board.database, row | {"network": network})
        return Volunteer(board.database, name, network, 60)

    return hire


def ask(board, job, nodes, priority=0):
    board.add({"nodes": nodes}, **{job: ""})
    board.ask(job, priority)


def offer(volunteer, free=OFFER):
    return volunteer.offer(["cpu"], free, OFFER)


def form(board, hire):
    a, b = hire("a"), hire("b")
    ask(board, "fit", 2)
    assert offer(a) is None
    follower = offer(b)
    return offer(a), follower


def age(board, seconds):
    lease = gang_members.c.lease_until
    board.database.execute(gang_members.update().values(lease_until=lease - seconds))


def test_a_gang_starts_whole_or_not_at_all(board, hire):
    a, b, c = map(hire, "abc")
    ask(board, "fit", 3)
    assert board.take("fit") is board.take_next() is None
    assert [offer(a), offer(b), offer(c, BUSY), a.withdraw(), offer(c)] == [None] * 5
    assert board.statuses("fit") == "ready"
    members = [offer(a), b.withdraw(), offer(c)]  # It is too late for b to take another job.
    assert [(member.node, member.job.attempt) for member in members] == [(0, 1), (1, 1), (2, 1)]
    assert [row.busy for row in roster.alive(board.database)] == [1, 1, 1]
    assert roster.running_on(board.database, "m") == 3


def test_a_volunteer_that_has_gone_silent_is_not_counted(board, hire):
    a, b = hire("a"), hire("b")
    ask(board, "fit", 2)
    offer(a)
    age(board, gangs.VOLUNTEERING + 1)
    assert offer(b) is None
    assert offer(a)


def test_only_the_leader_gives_the_result(board, hire):
    leader, follower = form(board, hire)
    leader.announce("10.0.0.1:99")
    assert follower.renew(0, "") and follower.rendezvous == "10.0.0.1:99"
    assert not follower.finish({"from": 1}, {})
    age(board, 1000)
    board.reap()
    assert leader.renew(1, "") and leader.finish({"from": 0}, {})
    assert board.row("fit").result == {"from": 0}


@pytest.mark.parametrize("lost", ["leader", "follower"])
def test_losing_either_worker_ends_the_attempt_and_keeps_the_checkpoint(board, hire, lost):
    leader, follower = form(board, hire)
    leader.save_checkpoint(saved := [board.file("checkpoints/fit/1.1/state", "")])
    board.pass_time(61) if lost == "leader" else age(board, 61)
    board.reap()
    assert not leader.renew(0, "") and not follower.renew(0, "")
    assert (board.row("fit").failures, board.row("fit").losses) == (0, 1)
    assert f"workers, {'a' if lost == 'leader' else 'b'}, was killed" in board.row("fit").log
    a, c = hire("a"), hire("c")
    offer(a)
    assert (offer(c).job.attempt, offer(a).checkpoint) == (2, saved)
    assert not follower.renew(0, "")


def test_a_follower_that_stops_has_the_leader_save_and_hand_back(board, hire):
    leader, follower = form(board, hire)
    follower.give_notice()
    assert not leader.renew(0, "") and follower.renew(0, "")
    follower.release()
    assert board.statuses("fit") == "running"
    leader.release()
    assert (board.row("fit").status, board.row("fit").losses) == ("ready", 0)
    assert "One of its workers, b, was stopped." in board.row("fit").log


def test_a_followers_error_is_the_jobs(board, hire):
    leader, follower = form(board, hire)
    leader.save_log("the leader's output")
    follower.save_log("the follower's traceback")
    follower.fail("No memory.", final=True)
    leader.save_log("the leader's later output")
    job = board.row("fit")
    assert (job.status, job.error, job.worker) == ("failed", "No memory.", "b")
    assert job.log == "the leader's output\nthe follower's traceback"


def test_workers_that_cannot_reach_each_other_form_no_gang_and_hold_nothing_up(board, hire):
    a, b = hire("a", "here"), hire("b", "there")
    ask(board, "fit", 2, priority=9)
    (job,) = views.needs(board.database)
    assert [offer(a), offer(b), a.awaited] == [None] * 3
    assert "--address" in gangs.obstacle(board.database, job)
    c = hire("c", "there")
    assert gangs.obstacle(board.database, job) is None
    ask(board, "larger", 4, priority=10)
    assert "3 of those alive" in gangs.obstacle(board.database, board.row("larger"))
    offer(b)
    assert offer(c).job.id == "fit"


def test_priorities_hold_between_a_gang_and_other_jobs(board, hire):
    a, b = hire("a"), hire("b")
    ask(board, "fit", 2, priority=5)
    for job, priority in {"urgent": 6, "equal": 5, "later": 4}.items():
        ask(board, job, 1, priority)
    assert offer(a) is offer(b) is None
    board.claims.awaited = a.awaited
    assert board.drain() == "urgent equal"
    offer(a)
    assert offer(b)
    assert board.drain() == "later"


def test_gangs_that_compete_for_workers_all_finish(board, hire):
    """Each worker acts at random in a thread of its own, and takes ordinary jobs in between."""
    sizes = {f"job{n}": 1 + n % 3 for n in range(9)}
    volunteers, parts = {name: hire(name) for name in "abc"}, []
    for job, nodes in sizes.items():
        ask(board, job, nodes, priority=nodes % 2)

    def work(name):
        chance, claims, held = random.Random(name), Claims(board.database, name, 60), None
        for _ in range(20_000):
            if set(board.statuses(" ".join(sizes)).split()) == {"done"}:
                return
            if held:  # A gang's job ends only when all of its workers have come.
                if sum(job == held.job.id for job, _ in parts) == held.job.nodes:
                    held = held.finish({}, {}) and None
                continue
            if chance.random() < 0.8:
                held = offer(volunteers[name])
            else:
                held = volunteers[name].withdraw() or claims.take_next(["cpu"], OFFER, OFFER)
            parts.extend([(held.job.id, held.node)] if held else [])
        pytest.fail("The jobs never finished.")

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, volunteers))
    assert sorted(parts) == [(job, node) for job, nodes in sizes.items() for node in range(nodes)]


def test_a_job_whose_model_is_loaded_goes_before_others_as_urgent(board):
    def take(*loaded):
        return board.claims.take_next(["cpu"], OFFER, OFFER, loaded).job.id

    for job, model in {"a1": "a", "plain": None, "a2": "a", "b1": "b", "b2": "b"}.items():
        board.add({"loads": model}, **{job: ""})
        board.ask(job)
        board.pass_time(1)
    board.add({"loads": "c"}, urgent="")
    board.ask("urgent", 1)
    order = [take("b"), take("b"), take("a", "b"), take("b"), take("b"), take("b")]
    assert order == ["urgent", "b1", "a1", "plain", "b2", "a2"]
