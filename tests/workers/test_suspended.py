"""Ctrl-Z on a client of a local home, while it holds the pool's lock or SQLite's."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from board import Board
from cluster import until
from processes import has_ended, suspend, suspend_outside_the_database
from toy_jobs import Block, Count, Say, events, open_gate

from mtfarm import session
from mtfarm.db import roster
from mtfarm.db.tables import jobs
from mtfarm.workers.runtime import standby

CLIENT = """
import os
from toy_jobs import *
import mtfarm

folder, client = os.getcwd(), mtfarm.connect("home")._session
client.submit(job := {job}, "a toy")
{then}
"""

LOCKER = """
import sqlite3, time

link = sqlite3.connect("{file}", isolation_level=None, timeout=90)
link.executescript("{lock}; SELECT count(*) FROM jobs")
print("locked")
time.sleep(600)
"""


def test_another_client_takes_over_and_the_first_stands_by_once_it_continues(
    start_script, open_client, folder, caplog, monkeypatch
):
    then = "print(client.wait(job.id).stats)"
    script = start_script(CLIENT.format(job="Count(folder)", then=then))
    client, job = open_client(), Count(folder)
    until(lambda: events(folder) and client.row(job).checkpoint, "a checkpoint")
    holder = suspend_outside_the_database(script.pid, f"{folder}/home")
    (runner,) = holder.children()
    client.ask(own := Say(folder, "own"))
    until(lambda: client.row(job).attempt == 2 or client.row(own).attempt, "the takeover")
    until(lambda: has_ended(runner), "the runner's end")
    monkeypatch.setattr(session, "_PATIENCE", 0)
    with pytest.raises(TimeoutError):
        client.wait(job.id, 0.1)
    (told,) = caplog.messages
    assert told.startswith(f"Process {script.pid} (python")
    assert told.endswith("script0.py) is suspended, so this one takes over the home's jobs.")

    until(lambda: client.row(job).attempt == 2, "the second attempt")
    worker = client.row(job).worker
    holder.resume()
    until(lambda: not holder.children(), "the first pool to find its runner gone")
    until(lambda: [row.name for row in roster.alive(client.database)] == [worker], "one pool")
    open_gate(folder)
    row = client.wait(job.id, 120)
    assert (row.attempt, row.failures, row.stats["resumed_at"] >= 1) == (2, 0, True)
    assert client.wait(own.id, 120).attempt == 1
    assert script.finish() == [str(row.stats)]
    assert "Traceback" not in script.complaints()


def test_a_result_that_was_reached_while_suspended_does_not_replace_the_recorded_one(
    start_script, open_client, folder
):
    script = start_script(CLIENT.format(job="Block(folder)", then="client.wait(job.id)"))
    sleeper = int(until(lambda: events(folder), "the job")[0].split()[1])
    holder = suspend_outside_the_database(script.pid, f"{folder}/home")
    open_gate(folder)
    until(lambda: sleeper not in [p.pid for p in holder.children(recursive=True)], "its end")
    client = open_client()
    recorded = client.run(Block(folder))
    holder.resume()
    script.finish()
    assert recorded.attempt == 2
    assert client.row(Block(folder)) == recorded


@pytest.mark.parametrize("suspended", [True, False], ids=["suspended", "only silent"])
def test_a_holder_that_is_no_pool_is_named_and_keeps_its_lock(
    start_script, open_client, folder, caplog, monkeypatch, suspended
):
    client = open_client()
    script = start_script(
        "import filelock, time\nwith filelock.FileLock('home/pool.lock'): print(); time.sleep(600)"
    )
    until(script.printed, "the lock")
    if suspended:
        suspend(script.pid)
    else:
        monkeypatch.setattr(standby, "SILENCE", -1)
    client.ask(job := Say(folder, "late"))
    (told,) = until(lambda: caplog.messages, "a warning")
    assert told.startswith(f"Process {script.pid} (")
    assert "`fg`" in told
    assert client.row(job).attempt == 0
    script.kill()
    assert client.wait(job.id, 120).attempt == 1


def increment_alone(database):
    database.execute(jobs.update().values(failures=jobs.c.failures + 1).returning(jobs.c.id))


def increment_in_a_transaction(database):
    with database.transaction() as connection:
        connection.execute(jobs.update().values(failures=jobs.c.failures + 1))


@pytest.mark.parametrize(
    ("lock", "increment"),
    [
        ("BEGIN", increment_alone),
        ("BEGIN", increment_in_a_transaction),
        ("BEGIN EXCLUSIVE", increment_in_a_transaction),
    ],
)
def test_a_write_names_the_process_that_locks_the_database_and_then_happens_once(
    start_script, tmp_path, caplog, lock, increment
):
    board = Board(f"sqlite:///{tmp_path}/mtfarm.db", tmp_path)
    board.add(a="")
    script = start_script(LOCKER.format(file="mtfarm.db", lock=lock))
    until(script.printed, "the lock")
    suspend(script.pid)
    with closing(board.database), ThreadPoolExecutor(1) as pool:
        writing = pool.submit(increment, board.database)
        try:
            (told,) = until(lambda: caplog.messages, "a warning")
        finally:
            script.kill()
        writing.result()
        assert board.database.execute(sa.select(jobs.c.failures)) == [(1,)]
    assert told.startswith(f"Process {script.pid} (")
    assert told.endswith(f"`fg` in its terminal, or end it with `kill -9 {script.pid}`.")


def test_ctrl_c_ends_a_client_that_waits_for_a_suspended_one(start_script, folder):
    waiting = start_script(CLIENT.format(job="Block(folder)", then="client.wait(job.id)"))
    until(lambda: events(folder), "the job")
    locker = start_script(LOCKER.format(file="home/mtfarm.db", lock="BEGIN EXCLUSIVE"))
    until(locker.printed, "the lock")
    suspend(locker.pid)
    until(lambda: f"Process {locker.pid} (" in waiting.complaints(), "a warning")
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(120) == -signal.SIGINT
