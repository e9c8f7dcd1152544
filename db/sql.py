"""The few pieces of SQL that differ between SQLite and PostgreSQL."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class Now(FunctionElement[float]):
    """The database's clock, in seconds since 1970. No worker's clock is ever trusted."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "postgresql")
def _now_in_postgresql(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


@compiles(Now, "sqlite")
def _now_in_sqlite(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"({column} IN (SELECT value FROM json_each({ids})))"
    return f"({column} = ANY({ids}))"


_ID_LIST = sa.JSON().with_variant(sa.ARRAY(sa.Text), "postgresql")


def among(
    column: sa.ColumnElement[str], ids: Iterable[str] | None = None
) -> sa.ColumnElement[bool]:
    """`column IN ids` with one parameter, since both databases limit how many there may be.

    Without `ids`, the statement takes them as its parameter of that name.
    """
    given = sa.bindparam("ids", type_=_ID_LIST) if ids is None else sa.literal(list(ids), _ID_LIST)
    return _Among(column, given).as_comparison(1, 2)


class Prose(sa.TypeDecorator[str]):
    """Text from anywhere. NUL and lone surrogates, which PostgreSQL refuses, are spelled out."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", r"\0").encode(errors="backslashreplace").decode()


class _Within(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Within)
def _within(element: _Within, compiler: SQLCompiler, **options: Any) -> str:
    text, part = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({'instr' if compiler.dialect.name == 'sqlite' else 'strpos'}({text}, {part}) > 0)"


def listed(column: sa.ColumnElement[str], lines: Iterable[str]) -> sa.ColumnElement[bool]:
    """As `among`, but with no index. One string costs far less to send than an array of them."""
    return _Within("\n".join(["", *lines, ""]), "\n" + column + "\n")
