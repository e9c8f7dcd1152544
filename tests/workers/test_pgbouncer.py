"""A shared farm behind PgBouncer, which gives each transaction whichever connection is free."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlsplit

import psycopg
import pytest
import sqlalchemy as sa
from board import Board
from cluster import LOOPBACK, free_port, until
from toy_jobs import FanOut, events

from mtfarm.db.database import Database
from mtfarm.db.tables import jobs

CONFIGURATION = """
[databases]
* = host={server.hostname} port={server.port} user={server.username}
[pgbouncer]
listen_addr = {address}
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
"""

SETTINGS = "SELECT name FROM pg_settings WHERE source = 'session' ORDER BY name"
PREPARED = "SELECT statement FROM pg_prepared_statements"


@pytest.fixture
def pooled(tmp_path):
    """Puts PgBouncer before a database, with `size` connections to it, and returns its URL."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed")

    def start(url, size):
        server, port, file = urlsplit(url), free_port(), tmp_path / "pgbouncer.ini"
        file.write_text(CONFIGURATION.format(server=server, address=LOOPBACK, port=port, size=size))
        user = ["--user=postgres"] * (os.geteuid() == 0)  # It refuses to run as root.
        process = stack.enter_context(subprocess.Popen([program, *user, file]))
        stack.callback(process.kill)
        url = url.replace(f":{server.port}/", f":{port}/")
        until(lambda: answers(url), "PgBouncer")
        return url

    with ExitStack() as stack:
        yield start


def answers(url):
    with suppress(psycopg.OperationalError):
        return ask(url, "SELECT 1")


def ask(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchall()


def test_clients_that_share_connections_migrate_once_and_lose_no_update(postgres, pooled, tmp_path):
    url = pooled(postgres.new_database(), size=2)
    with ThreadPoolExecutor(4) as pool:
        boards = list(pool.map(Board, [url] * 4, [tmp_path] * 4))
        boards[0].add(a="")

        def increment(board):
            with closing(board.database):
                for _ in range(15):
                    with board.database.transaction() as connection:
                        value = connection.scalar(sa.select(jobs.c.failures))
                        connection.execute(jobs.update().values(failures=value + 1))
                    assert board.row("a").failures > value

        list(pool.map(increment, boards))
    assert ask(url, "SELECT failures FROM jobs") == [(60,)]


def test_a_farm_runs_on_one_connection_and_leaves_nothing_on_it(
    cluster, pooled, open_client, folder
):
    os.environ["MTFARM_DB"] = url = pooled(os.environ["MTFARM_DB"], size=1)
    cluster.worker("cpu", slots=1)
    job = open_client().run(FanOut(folder, 8))
    assert job.stats["said"] == "0 1 2 3 4 5 6 7 end"
    assert len(events(folder)) == 9
    assert "Traceback" not in cluster.output()
    assert (ask(url, SETTINGS), ask(url, PREPARED)) == ([], [])


def test_a_direct_connection_still_plans_each_statement_once(postgres):
    with closing(Database(postgres.new_database())) as database:
        for _ in range(10):
            database.execute(sa.select(jobs.c.note))
        assert any("jobs.note" in row.statement for row in database.execute(sa.text(PREPARED)))
        changed = [row.name for row in database.execute(sa.text(SETTINGS))]
    assert changed == ["enable_seqscan", "jit", "plan_cache_mode"]
