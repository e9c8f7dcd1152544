import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from board import Board
from cluster import free_port

from mtfarm.core.errors import InputError
from mtfarm.db import database, losses, migrations, tables
from mtfarm.db.database import Database
from mtfarm.db.sql import Now, among
from mtfarm.db.store import Store


def test_the_migrations_build_the_schema_that_the_code_declares(board):
    with board.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    head = ScriptDirectory(str(Path(migrations.__file__).parent)).get_current_head()
    assert head == database.REVISION


def test_clients_that_start_together_create_the_schema_once(url):
    with ThreadPoolExecutor(6) as pool:
        opened = list(pool.map(Database, [url] * 6))
    versions = opened[0].execute(sa.text("SELECT version_num FROM alembic_version"))
    assert versions == [(database.REVISION,)]
    for each in opened:
        each.close()


def test_a_newer_schema_is_refused(board, url):
    board.database.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match=r"has schema 9999.*Upgrade mtfarm"):
        Database(url)


def test_an_old_schema_is_upgraded_with_its_jobs_once_its_workers_have_stopped(url, tmp_path):
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0001")
        connection.exec_driver_sql(
            "INSERT INTO jobs (id, kind, version, params, queue, subject, traits, status, priority,"
            " blockers, ready_at, attempt, failures, losses, progress, note, log, created_at)"
            " VALUES ('a', 'toy', 1, '{}', 'cpu', '', '{}', 'ready', 0, 0, 0, 0, 0, 0, 0, '', '',"
            " 0)"
        )
        connection.exec_driver_sql(
            f"INSERT INTO workers VALUES ('old@host', '', '[]', 1, '[]', 0, '{{}}', {time.time()})"
        )
        with pytest.raises(InputError, match=r"old@host is using it.*Stop all its workers"):
            Database(url)
        connection.exec_driver_sql("UPDATE workers SET heartbeat_at = 0")
    engine.dispose()
    board = Board(url, tmp_path)
    assert board.drain() == "a"
    board.database.close()


def test_transactions_from_several_clients_lose_no_update(board, url):
    board.add(a="")

    def increment(_):
        own = Database(url)
        for _ in range(15):
            with own.transaction() as connection:
                value = connection.scalar(sa.select(tables.jobs.c.failures))
                connection.execute(tables.jobs.update().values(failures=value + 1))
        own.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(4)))
    assert board.row("a").failures == 60


def test_a_transaction_that_raises_changes_nothing(board):
    with pytest.raises(KeyError), board.changing() as graph:
        graph.add(board.specs(a=""))
        raise KeyError
    assert board.database.execute(sa.select(tables.jobs)) == []


def test_the_clock_is_in_seconds_since_1970(board):
    before = time.time()
    now = board.database.execute(sa.select(Now()))[0][0]
    assert before - 0.01 <= now <= time.time() + 0.01


def test_a_list_of_ids_may_be_longer_than_the_limit_on_parameters(board):
    board.add(a="", b="")
    wanted = among(tables.jobs.c.id, [*map(str, range(70_000)), "b"])
    assert board.database.execute(sa.select(tables.jobs.c.id).where(wanted)) == [("b",)]


def test_text_that_postgresql_refuses_is_spelled_out(board):
    board.add(a="")
    board.ask("a")
    board.take("a").fail("NUL \0, surrogate \udc80, '); DROP TABLE jobs; --", final=True)
    assert board.row("a").error == r"NUL \0, surrogate \udc80, '); DROP TABLE jobs; --"


def test_an_unreachable_database_is_named_without_its_password():
    with pytest.raises(InputError, match="Cannot open the database") as raised:
        Database(f"postgresql://mtfarm:s3cret@127.0.0.1:{free_port()}/farm")
    assert "s3cret" not in str(raised.value)


def test_a_user_who_does_not_own_the_database_is_told_so(postgres):
    with closing(Database(url := postgres.new_database())) as owners:
        owners.execute(sa.text("CREATE USER guest"))
    with pytest.raises(InputError, match=r"permission denied.*OWNER TO"):
        Database(url.replace("//mtfarm@", "//guest@"))


def test_processes_that_start_together_claim_a_store_once(board, url):
    def connect(_):
        with closing(Database(url)) as own:
            losses.check_store(own, board.store)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(connect, range(4)))
    assert len(board.store.listing("farms")) == 1


def test_a_claim_outlasts_a_restart_just_before_its_commit(postgres, tmp_path, monkeypatch):
    store, own = Store(str(tmp_path), tmp_path, 10**6), Database(postgres.new_database())
    write = store.write

    def write_and_restart(*arguments):
        monkeypatch.undo()
        write(*arguments)
        postgres.stop()
        postgres.start()

    monkeypatch.setattr(store, "write", write_and_restart)
    with closing(own):
        losses.check_store(own, store)
        (row,) = own.execute(sa.select(tables.farm))
    assert list(store.listing("farms")) == [f"farms/{row.id}"]


@pytest.mark.parametrize("address", ["mysql://host/farm", "farm.db", ""])
def test_other_addresses_are_refused(address):
    with pytest.raises(InputError, match="MTFARM_DB must look like"):
        Database(address)


@pytest.mark.parametrize("moment", ["after_cursor_execute", "after_execute"])
def test_ctrl_c_in_a_read_leaves_no_lock(tmp_path, moment):
    def interrupt(*_):
        raise KeyboardInterrupt

    database = Database(f"sqlite:///{tmp_path}/db")
    sa.event.listen(database.engine, moment, interrupt)
    with pytest.raises(KeyboardInterrupt) as kept:
        database.execute(sa.text("SELECT name FROM sqlite_master"))
    with closing(sqlite3.connect(tmp_path / "db", timeout=0)) as writer:
        assert writer.execute("BEGIN EXCLUSIVE").connection.in_transaction, kept
