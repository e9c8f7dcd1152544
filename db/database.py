"""Connections, the one lock on the job graph, and bringing the schema up to date."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from mtfarm.core.errors import InputError
from mtfarm.core.io.forks import after_fork, unforked
from mtfarm.db.sql import Now
from mtfarm.db.sqlite import HomeFault, SqliteFile
from mtfarm.db.tables import workers

log = logging.getLogger(__name__)

_T = TypeVar("_T")

#: The newest revision in `migrations/versions`. Alembic loads only when the database differs.
REVISION = "0004"

#: A worker that has been silent for this many seconds is taken to be gone.
SILENCE = 15.0
ALIVE = workers.c.heartbeat_at > Now() - SILENCE
SILENT = (Now() - workers.c.heartbeat_at).label("silent_seconds")

_NO_PRIVILEGE = "42501"

#: Plans each statement once, and by its indexes even while the tables are small.
_TUNE_IF_DIRECT = """
    SELECT set_config('plan_cache_mode', 'force_generic_plan', false),
        set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false)
    WHERE pg_backend_pid() = %s
"""
_BEGIN = {
    "sqlite": "BEGIN IMMEDIATE",
    # A process that freezes with the lock loses its connection, so it cannot stall the farm.
    "postgresql": "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '15s'; "
    "SELECT pg_advisory_xact_lock(7886755)",
}


class Database:
    """SQLite or PostgreSQL, which behave alike here."""

    def __init__(self, address: str) -> None:
        url = _parse(address)
        self.file = SqliteFile(url) if url.get_backend_name() == "sqlite" else None
        self.engine = self.file.engine if self.file else _postgresql_engine(url)
        # A child leaves its parent's connections open, and makes its own.
        after_fork(self.engine, lambda engine: engine.dispose(close=False))
        #: The seconds for which `execute` outwaits a server that is away.
        self.patience = 0.0
        self._writer = threading.Lock()  # spares this process's threads SQLite's slow polling
        try:
            self._migrate()
        except HomeFault as fault:
            raise InputError(str(fault)) from None
        except sa.exc.DatabaseError as error:
            reason = str(error.orig).strip().splitlines()[0]
            if getattr(error.orig, "sqlstate", None) == _NO_PRIVILEGE:
                reason += (
                    ". Every client and worker must connect as the user that owns the database. "
                    "For a new one: ALTER DATABASE name OWNER TO user"
                )
            raise InputError(f"Cannot open the database {self}: {reason}") from None

    def __str__(self) -> str:
        """Its file, or its URL as the user wrote it, without secrets."""
        if (url := self.engine.url).get_backend_name() == "sqlite":
            return str(url.database)
        return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)

    def close(self) -> None:
        with unforked():
            self.engine.dispose()

    def execute(self, statement: sa.Executable, **values: Any) -> list[sa.Row[*tuple[Any, ...]]]:
        """Run one statement, atomic by itself, and return its rows."""

        def run() -> list[sa.Row[*tuple[Any, ...]]]:
            with unforked(), self.engine.connect() as connection:
                result = _first(connection, lambda: connection.execute(statement, values))
                return list(result) if result.returns_rows else []

        return outwait(run, lambda waited: not self.file and waited < self.patience)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """A transaction that excludes every other, so two changes to the graph never interleave."""
        with unforked(), self._writer, self.engine.connect() as connection:
            _first(connection, lambda: connection.exec_driver_sql(_BEGIN[self.engine.dialect.name]))
            yield connection
            connection.commit()

    def _migrate(self) -> None:
        with unforked(), self.engine.connect() as connection:
            if _revision(connection) == REVISION:
                return
        from alembic import command
        from alembic.config import Config

        with self.transaction() as connection:
            if (found := _revision(connection)) > REVISION:
                raise InputError(
                    f"The database {self} has schema {found}, and this mtfarm knows only "
                    f"{REVISION}. Upgrade mtfarm."
                )
            alive = sa.select(workers.c.name).where(ALIVE)
            if "" < found < REVISION and (name := connection.scalar(alive)):
                raise InputError(
                    f"The database {self} needs upgrading from schema {found} to {REVISION}, and "
                    f"{name} is using it with an older mtfarm. Stop all its workers first."
                )
            config = Config(attributes={"connection": connection})
            scripts = Path(__file__).with_name("migrations")
            config.set_main_option("script_location", str(scripts).replace("%", "%%"))
            command.upgrade(config, "head")


def outwait(action: Callable[[], _T], patient: Callable[[float], bool]) -> _T:
    """Repeat an action while the database is away and `patient`, given the seconds, says so."""
    started, told = time.monotonic(), False
    while True:
        try:
            return action()
        except sa.exc.DBAPIError as error:
            away = isinstance(error, sa.exc.OperationalError) or error.connection_invalidated
            if not away or not patient(time.monotonic() - started):
                raise
            if not told and not isinstance(error, HomeFault):  # A local pool reports those.
                log.warning("Waiting for the database: %s", str(error.orig).partition("\n")[0])
            told = True
        time.sleep(0.5)


def _first(
    connection: sa.Connection, execute: Callable[[], sa.CursorResult[Any]]
) -> sa.CursorResult[Any]:
    """Run the first statement on a pooled connection, which a restart may have left dead.

    Pinging each one first would double the round trips of a job.
    """
    try:
        return execute()
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
    connection.rollback()
    return execute()


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table("alembic_version"):
        return ""
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""


def _parse(address: str) -> sa.URL:
    with suppress(sa.exc.ArgumentError, ValueError):
        if (url := sa.make_url(address)).get_backend_name() in ("sqlite", "postgres", "postgresql"):
            return url
    raise InputError("MTFARM_DB must look like postgresql://user:password@host/database.")


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        isolation_level="AUTOCOMMIT",
        connect_args={"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 30_000},
        max_overflow=-1,
    )
    sa.event.listen(engine, "connect", _set_up_postgresql)
    return engine


def _set_up_postgresql(link: Any, _: object) -> None:
    """Tune a direct connection, and leave no setting or prepared statement on a pooler's.

    A pooler such as PgBouncer may give each transaction another of the server's connections. It
    shows itself by the process id that it announces, which is not that of the server's process.
    """
    if not link.execute(_TUNE_IF_DIRECT, [link.info.backend_pid]).fetchone():
        link.prepare_threshold = None
