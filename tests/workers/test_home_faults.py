"""A local home that is full, read-only or damaged gives one line, and never an endless wait."""

import os
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from cluster import until
from toy_jobs import Block, Break, Say

import mtfarm
from mtfarm import session
from mtfarm.db import requests
from mtfarm.workers.runtime import local_pool, worker
from mtfarm.workers.runtime.pool_health import PoolHealth

#: A limit on the size of files fails every write to the database, as a quota does.
FILLING = """
import os, resource, sys, time
from toy_jobs import *
import mtfarm.session, mtfarm.workers.runtime.local_pool

mtfarm.workers.runtime.local_pool.HEARTBEAT, mtfarm.session._PATIENCE = 0.1, 0
folder, client = os.getcwd(), mtfarm.connect("home")._session
client.submit(job := Block(folder), "a toy")
while not events(folder):
    time.sleep(0.02)
sys.dont_write_bytecode = True  # The limit would leave it cut short.
usual = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, usual[1]))
open_gate(folder)
"""

COMMANDS = """
import sys
from mtfarm.cli import main

for command in {commands}:
    sys.argv = ["mtfarm", *command.split()]
    try:
        main()
    except SystemExit as ending:
        print(ending.code)
"""


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(local_pool, "HEARTBEAT", 0.1)
    monkeypatch.setattr(session, "_PATIENCE", 0)


@pytest.fixture
def home(tmp_path):
    """A home with the text "hallo"."""
    (tmp_path / "text.de").write_text("Hallo")
    with mtfarm.connect(tmp_path / "home") as farm:
        farm.add_text(tmp_path / "text.de", lang="de", name="hallo")
    return tmp_path / "home"


def damage(home, table):
    """Zero the first page of a table, and have open connections read it again."""
    with closing(sqlite3.connect(home / "mtfarm.db")) as link:
        (size,) = link.execute("PRAGMA page_size").fetchone()
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (page,) = link.execute(query, [table]).fetchone()
        with (home / "mtfarm.db").open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(bytes(size))
        link.execute("PRAGMA user_version = 1")


def test_a_call_on_a_full_disk_says_so_and_works_once_there_is_room(open_client, folder):
    client, job = open_client(), Say(folder, "long" * 10_000)
    client.database.execute(sa.text("PRAGMA max_page_count = 1"))
    with pytest.raises(OSError) as raised:
        client.record(job, "a toy")
    assert str(raised.value) == (
        f"The database {folder}/home/mtfarm.db cannot be written, because its disk is full. "
        "Free some space there."
    )
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    client.database.execute(sa.text("PRAGMA max_page_count = 1000000"))
    client.record(job, "a toy")
    assert client.row(job).params["word"] == job.word


def test_a_result_that_cannot_be_recorded_ends_every_clients_wait_and_is_not_lost(
    start_script, open_client, folder, hasty
):
    script = start_script(f"""{FILLING}
try:
    client.wait(job.id)
except OSError as error:
    print(error)
while not os.path.exists("room"):
    time.sleep(0.02)
resource.setrlimit(resource.RLIMIT_FSIZE, usual)
while client.status(job.id) != "done":
    time.sleep(0.02)
""")
    until(lambda: script.printed().endswith("\n"), "the error")
    other, job = open_client(), Block(folder)
    with pytest.raises(OSError, match="Check your quota") as raised:
        other.wait(job.id, 120)
    Path(folder, "room").touch()
    assert script.finish() == [str(raised.value)]
    assert script.complaints() in ("", f"{raised.value}\n")
    assert (other.row(job).status, other.row(job).attempt) == ("done", 1)


def test_a_script_that_ends_on_a_full_disk_says_so_in_one_line(start_script, open_client, folder):
    script = start_script(FILLING)
    script.finish()
    (told,) = set(script.complaints().splitlines())
    assert told.startswith(f"The database {folder}/home/mtfarm.db cannot be read or written")
    assert open_client().run(Block(folder)).failures == 0


def test_a_disk_that_is_too_full_for_jobs_ends_the_wait(open_client, folder, hasty, monkeypatch):
    monkeypatch.setattr(worker, "_ROOM", 1 << 60)
    with pytest.raises(OSError, match=r"^The disk of \S+ is full\. This home can run no job"):
        open_client().run(Break(folder, "error"))


def test_a_fault_ends_no_wait_while_a_job_computes_and_is_logged_once(caplog):
    health = PoolHealth()
    for _ in range(20):
        health.note_progress(0.5, "training")
        health.review("It is full.")
        health.check()
    assert caplog.messages == ["It is full."]
    for fault in ["It is full.", "It is full.", None, "It is full.", "It is full."]:
        health.review(fault)
        health.check()
    health.review("It is full.")
    with pytest.raises(OSError, match="It is full"):
        health.check()


@pytest.mark.parametrize("table", ["jobs", "workers"], ids=["the client's", "only the pool's"])
def test_a_damaged_page_ends_the_wait(open_client, home, folder, hasty, caplog, table):
    client = open_client()
    client.record(job := Say(folder, "never"), "a toy")
    damage(home, table)
    with pytest.raises(OSError, match=r"^The database \S+ is damaged \(.*backup.*$"):
        client.wait(job.id, 120)
    assert not any(record.exc_info for record in caplog.records)


def test_every_command_gives_one_line_for_a_damaged_page(start_script, home):
    damage(home, "jobs")
    os.environ["MTFARM_HOME"] = str(home)
    commands = ["status", "status --watch", "names", "logs hallo", "retry hallo", "cancel hallo"]
    commands += ["gc", "translate hallo text.de"]
    script = start_script(COMMANDS.format(commands=commands))
    assert script.finish() == ["1"] * len(commands)
    (told,) = set(script.complaints().splitlines())
    assert told.startswith(f"Error: The database {home}/mtfarm.db is damaged")


def test_a_command_gives_one_line_when_a_server_fails_it(start_script, cluster, open_client):
    database = open_client().database
    os.environ["PGOPTIONS"] = "-c lock_timeout=1"
    with database.engine.connect() as connection:
        connection.exec_driver_sql("BEGIN; LOCK TABLE jobs")
        script = start_script(COMMANDS.format(commands=["status"]))
        assert script.finish() == ["1"]
    told = "Error: The database failed: canceling statement due to lock timeout\n"
    assert script.complaints() == told


@pytest.mark.parametrize("value", ["CAST(x'ff' AS TEXT)", "'{\"chunks'"], ids=["UTF-8", "JSON"])
def test_damage_within_a_value_is_called_damage(home, value):
    with closing(sqlite3.connect(home / "mtfarm.db")) as link, link:
        link.execute(f"UPDATE jobs SET result = {value}")
    with pytest.raises(OSError, match=r"mtfarm\.db is damaged \(a value is not"):
        mtfarm.connect(home).get("hallo").lines()


@pytest.mark.parametrize("length", [10, 6000])
def test_a_file_that_was_cut_short_is_refused_on_connecting(home, length):
    os.truncate(home / "mtfarm.db", length)
    with pytest.raises(mtfarm.InputError, match=r"^The database \S+ is damaged \(.*backup.*$"):
        mtfarm.connect(home)


def test_a_read_only_home_can_be_read_and_says_why_it_runs_nothing(open_client, home, folder):
    (client := open_client()).record(job := Say(folder, "never"), "a toy")
    client.change(lambda graph: requests.submit(graph, job.id, client._asker))
    code = f"""
import mtfarm.session, mtfarm.workers.runtime.local_pool

mtfarm.workers.runtime.local_pool.HEARTBEAT, mtfarm.session._PATIENCE = 0.1, 0
client = (farm := mtfarm.connect("home"))._session
print(farm.get("hallo").lines())
for call in (lambda: farm.add_text("text.de", lang="en"), lambda: client.wait({job.id!r})):
    try:
        call()
    except OSError as error:
        print(error)
"""
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    command = [*as_a_user, sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert "Traceback" not in done.stderr
    read, asked, waited = done.stdout.splitlines()
    assert read == "['Hallo']"
    assert asked.startswith(f"The database {home}/mtfarm.db is read-only")
    assert waited.startswith(f"Cannot lock {home}/pool.lock: Permission denied.")


@pytest.mark.parametrize("name", ["a?mode=ro", "a#b", "100%", "a%2Fb c"])
def test_signs_of_urls_in_a_homes_path_are_only_signs(tmp_path, name):
    with mtfarm.connect(tmp_path / name) as farm:
        assert farm.names() == []
    assert [*tmp_path.rglob("*.db")] == [tmp_path / name / "mtfarm.db"]
    assert [*tmp_path.iterdir()] == [tmp_path / name]
