"""Scripts that fork while their farm has jobs, as `multiprocessing` and PyTorch's loaders do."""

import os
import pickle

import psutil
import pytest
from cluster import until
from processes import has_ended
from toy_jobs import Count, events, open_gate

import mtfarm

PRELUDE = """
import multiprocessing, os, threading, time, warnings
from pathlib import Path
from toy_jobs import *
import mtfarm

warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)

def connect():
    return mtfarm.connect(None if "MTFARM_DB" in os.environ else "home")

def say(farm, word):
    farm._session.submit(job := Say(folder, word), "a toy")
    return farm.get(job.id)

folder, forking = os.getcwd(), multiprocessing.get_context("fork")
"""

IN_A_TRANSACTION = """
def change_slowly():
    with farm._session.database.transaction():
        begun.set()
        time.sleep(0.5)

def said(handle):
    return handle.stats["said"]

def work(number):
    own = farm if number % 2 else connect()
    assert text.lines() == ["Hallo"]
    return say(own, f"child{number}")

farm, begun = connect(), threading.Event()
Path("text.de").write_text("Hallo")
text = farm.add_text("text.de", lang="de")
say(farm, "before").wait()
threading.Thread(target=change_slowly).start()
begun.wait()
with forking.Pool(2) as pool:
    handles = pool.map(work, range(4), 1)
    print(*pool.map(said, handles, 1))
    pool.close()
    pool.join()
print(said(say(farm, "after")), text.lines())
"""


@pytest.mark.parametrize("shared", [False, True], ids=["local", "shared"])
def test_children_use_inherited_passed_and_new_handles(start_script, folder, request, shared):
    if shared:
        cluster = request.getfixturevalue("cluster")
        os.environ["MTFARM_STORE"] = request.getfixturevalue("bucket")
        cluster.worker("cpu", slots=1)
    script = start_script(PRELUDE + IN_A_TRANSACTION)
    assert script.finish() == ["child0 child1 child2 child3", "after ['Hallo']"]
    assert script.complaints() == ""
    assert sorted(events(folder)) == ["after", "before", "child0", "child1", "child2", "child3"]


def test_a_child_has_connections_of_its_own(start_script, postgres):
    script = start_script(f"""
import os, sys
import sqlalchemy as sa
from mtfarm.db.database import Database

database = Database({postgres.new_database()!r})
def print_backend():
    print(database.execute(sa.text("SELECT pg_backend_pid()"))[0][0])

print_backend()
if not os.fork():
    print_backend()
    database.close()
    sys.exit()
os.wait()
print_backend()
""")
    before, childs, after = script.finish()
    assert before == after != childs


def test_a_child_that_ends_waits_for_its_requests(start_script, folder):
    script = start_script(f"""{PRELUDE}
farm = connect()
(child := forking.Process(target=say, args=[farm, "unawaited"])).start()
child.join()
""")
    script.finish()
    assert events(folder) == ["unawaited"]


def test_a_child_that_leaves_the_farm_does_not_stop_its_parents_job(start_script, folder):
    script = start_script(f"""{PRELUDE}
with connect() as farm:
    farm._session.submit(job := Count(folder), "a toy")
    while not events(folder):
        time.sleep(0.02)
    if not os.fork():
        raise SystemExit
    print(os.wait()[1])
    open_gate(folder)
    print(farm._session.wait(job.id).attempt)
""")
    assert (script.finish(), script.complaints()) == (["0", "1"], "")


def test_a_child_that_outlives_its_parent_keeps_nothing_of_the_pool(
    start_script, open_client, folder
):
    script = start_script(f"""{PRELUDE}
connect()._session.submit(Count(folder), "a toy")
while not events(folder):
    time.sleep(0.02)
if child := os.fork():
    print(child)
time.sleep(600)
""")
    child = psutil.Process(int(until(script.printed, "the fork")))
    (runner,) = {*psutil.Process(script.pid).children()} - {child}
    script.kill()
    client = open_client()
    client.ask(job := Count(folder))
    until(lambda: client.row(job).attempt == 2, "the second attempt")
    until(lambda: has_ended(runner), "the runner's end")
    open_gate(folder)
    assert client.wait(job.id, 120).attempt == 2
    assert not has_ended(child)


def test_a_handle_cannot_be_pickled_into_a_file_with_the_farms_passwords(tmp_path):
    with mtfarm.connect(tmp_path / "home") as farm:
        (file := tmp_path / "text.de").write_text("Hallo")
        with pytest.raises((TypeError, AttributeError), match="pickle"):
            pickle.dumps(farm.add_text(file, lang="de"))


def test_a_fork_while_a_runner_starts_does_not_hold_up_its_slot(start_script, folder):
    script = start_script(f"""{PRELUDE}
import subprocess

def slowly(*arguments):
    starting.set()
    time.sleep(0.5)
    return fork_exec(*arguments)

starting, fork_exec, subprocess._fork_exec = threading.Event(), subprocess._fork_exec, slowly
handle = say(connect(), "prompt")
starting.wait()
if not os.fork():
    time.sleep(600)
print(handle.wait(60).stats["said"])
""")
    assert script.finish() == ["prompt"]
