from itertools import product
from types import SimpleNamespace

import sqlalchemy as sa

from mtfarm.db import backlog
from mtfarm.db.offers import Offer, obstacle
from mtfarm.db.tables import jobs


def offer(*memories, edition=1, codes=("toy 1",)):
    return Offer(edition, frozenset(codes), memories)


def test_the_condition_in_sql_is_the_one_in_python(board):
    needs = product(("toy 1", "toy 2"), (1, 2), (1, 2, 3), (0, 8, 20, 50))
    for n, values in enumerate(needs):
        columns = dict(zip(("code", "edition", "devices", "memory"), values, strict=True))
        board.add(columns, **{str(n): ""})
    rows = board.database.execute(sa.select(jobs))
    for mine in (offer(0), offer(8), offer(40, 40, 8, edition=2), offer(50, 20, codes=["toy 2"])):
        fitting = board.database.execute(sa.select(jobs.c.id).where(mine.fits(jobs)))
        assert {r.id for r in fitting} == {r.id for r in rows if not obstacle(r, [mine])}


def test_a_worker_takes_no_job_of_another_version_or_a_later_edition(board):
    board.add({"code": "toy 2"}, changed="")
    board.add({"edition": 2}, later="")
    board.add(same="")
    for job in ("changed", "later", "same"):
        board.ask(job, priority=len(job))
    assert board.take("changed") is board.take("later") is None
    assert board.drain() == "same"
    assert board.take_next(offer(0, edition=3)).job.id == "later"
    board.add(changed="")
    assert board.drain() == "changed"


def test_jobs_that_only_some_can_run_go_to_those_and_hold_up_no_other(board):
    board.add({"memory": 40}, large1="", large2="", large3="")
    board.add(small="")
    for job in ("large1", "large2", "large3", "small"):
        board.ask(job)
    common, own = offer(8) & offer(80), offer(80)

    def called():
        return [job.id for job in backlog.mark_called(board.database, "cpu", common, own, 2)]

    assert [job.id for job in backlog.mark_published(board.database, "cpu", common, 2)] == ["small"]
    assert (called(), called(), called()) == (["large1", "large2"], ["large3"], [])
    board.pass_time(backlog.PATIENCE)
    backlog.forget_lost_messages(board.database, "cpu", common)
    assert called() == []
    backlog.forget_lost_messages(board.database, "cpu", own)
    assert called() == ["large1", "large2"]


def test_devices_are_kept_free_only_for_a_more_urgent_job_that_needs_several(board):
    board.add({"devices": 2}, wide="")
    board.add({"memory": 40}, large="")
    board.add(a="", b="")
    for job, priority in {"wide": 0, "large": 5, "a": 0, "b": 0}.items():
        board.ask(job, priority)
    assert board.take_next(offer(8), offer(80, 8)).job.id == "a"
    board.ask("wide", 1)
    assert board.take_next(offer(8), offer(80, 8)) is None
    assert board.take_next(offer(8), offer(8)).job.id == "b"


def test_each_obstacle_is_named():
    job = SimpleNamespace(queue="gpu", code="toy 1", edition=1, devices=2, memory=20_480)
    assert "mtfarm worker --queue gpu" in obstacle(job, [])
    assert "Upgrade the workers" in obstacle(job, [offer(0, edition=0)])
    assert "has the code of 'toy 1'" in obstacle(job, [offer(0, codes=["toy 2"])])
    assert obstacle(job, [offer(8192, 8192), offer(4096)]) == (
        "It needs 2 devices of 20.0 GiB on one machine. The largest has 2 devices of 8.0 GiB."
    )
