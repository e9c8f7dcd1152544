"""A local home's SQLite file: waiting for its lock, and saying why it cannot be used."""

import json
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

import sqlalchemy as sa

from mtfarm.db.lockers import lockers

log = logging.getLogger(__name__)

_T = TypeVar("_T")

#: Seconds of waiting for the lock: in one try, which Ctrl-C cannot interrupt, and in all.
_TRY_SECONDS, _LOCK_SECONDS = 1.0, 600.0

_DAMAGED = (
    "is damaged ({reason}). Restore the home from a backup, or else move it aside and ask for its "
    "results again."
)
_CAUSES = {
    sqlite3.SQLITE_FULL: "cannot be written, because its disk is full. Free some space there.",
    sqlite3.SQLITE_IOERR: "cannot be read or written ({reason}). Check your quota and its disk.",
    sqlite3.SQLITE_READONLY: "is read-only, so this home can run no job. Get permission to write "
    "it and its folder, or work in a copy of the home.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that you may write it and its folder, and "
    "that their disk is neither full nor read-only.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_BUSY: "stays locked by another process. Continue that process or end it.",
}


class HomeFault(sa.exc.OperationalError, OSError):
    """A local home is full, read-only, damaged or locked. The message is one line, with a remedy.

    To a user it is an `OSError`. To a slot it is a database that is away, so its job runs on.
    """

    def __init__(self, message: str) -> None:
        super().__init__(None, None, OSError(message))

    def __str__(self) -> str:
        return str(self.orig)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (str(self),)


class SqliteFile:
    """SQLite keeps its rollback journal here, because its write-ahead log is unsafe on NFS."""

    def __init__(self, url: sa.URL) -> None:
        self._path = Path(url.database or "")
        #: The message of the last `HomeFault` in any thread.
        self.fault: str | None = None
        self._patient = True
        self._named: set[int] = set()
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": _TRY_SECONDS, "factory": partial(_Link, self._in_turn)},
            json_deserializer=self._decode,
            max_overflow=-1,
        )
        sa.event.listen(self.engine, "handle_error", self._explain)

    @contextmanager
    def hurrying(self) -> Iterator[None]:
        """Within this block no thread waits for a suspended process, so Ctrl-C can end a client."""
        self._patient = False
        try:
            yield
        finally:
            self._patient = True

    def _in_turn(self, action: Callable[[], _T]) -> _T:
        """Repeat an action while the file is locked, and name a suspended process that holds it."""
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                return action()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                    raise
                for locker in (locker for locker in lockers(self._path) if locker.suspended):
                    if not self._patient:
                        raise
                    if locker.pid not in self._named:
                        self._named.add(locker.pid)
                        message = "%s is suspended while it locks %s, so this one must wait. %s"
                        log.warning(message, locker, self._path, locker.remedy)

    def _explain(self, context: sa.engine.ExceptionContext) -> HomeFault | None:
        error = context.original_exception
        if cause := _CAUSES.get(_code(error)):
            return self._fault(cause, error)
        # SQLite checks the structure of its pages, but not the values in them.
        if isinstance(error, sqlite3.Error) and str(error).startswith("Could not decode to UTF-8"):
            return self._fault(_DAMAGED, "a value is not UTF-8")
        return None

    def _decode(self, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise self._fault(_DAMAGED, "a value is not JSON") from None

    def _fault(self, cause: str, reason: object) -> HomeFault:
        message = f"The database {self._path} {cause.format(reason=reason)}"
        self.fault = message
        return HomeFault(message)


def _code(error: BaseException) -> int:
    """SQLite's primary result code, which is the low byte of the extended one."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


class _Link(sqlite3.Connection):
    def __init__(self, in_turn: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.in_turn = in_turn
        self.execute("PRAGMA foreign_keys = 1")

    def cursor(self, *_: Any) -> Any:
        return super().cursor(_Cursor)

    def commit(self) -> None:
        self.in_turn(super().commit)


class _Cursor(sqlite3.Cursor):
    """Reads all the rows of a statement at once, since one that is half read keeps its lock.

    A statement that finds the file locked has changed nothing, so it can be tried again.
    """

    connection: _Link
    _rows: Iterator[Any] = iter(())

    def execute(self, *arguments: Any) -> Self:
        execute, fetch = super().execute, super().fetchall

        def run() -> list[Any]:
            execute(*arguments)
            return fetch()

        try:
            self._rows = iter(self.connection.in_turn(run))
        except BaseException:
            self.close()
            raise
        return self

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchmany(self, size: int | None = None) -> list[Any]:
        return list(islice(self._rows, size or self.arraysize))

    def fetchall(self) -> list[Any]:
        return list(self._rows)
