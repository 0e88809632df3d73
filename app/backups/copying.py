"""Rows streamed between databases. Tables are read from the database, so any version's will do."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Date,
    DateTime,
    LargeBinary,
    MetaData,
    Table,
    func,
    select,
)
from sqlalchemy.schema import AddConstraint, DropConstraint

from app.models.engine import is_sqlite

# The driver keeps what PostgreSQL has yet to read of one COPY in memory.
ROWS_PER_COPY = 20_000
FILE_PIECES_PER_COPY = 20

Rows = Iterator[tuple[Any, ...]]


def tables_of(connection: Connection) -> MetaData:
    metadata = MetaData()
    metadata.reflect(connection)
    return metadata


def copy_out(source: Connection, target: Connection) -> None:
    """From PostgreSQL, as of one moment, into SQLite tables with no constraints or indexes."""
    source.rollback()
    source.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
    for table in tables_of(source).tables.values():
        columns = (Column(column.name, column.type.as_generic()) for column in table.columns)
        Table(table.name, MetaData(), *columns).create(target)
        query = select(*map(_as_sqlite_keeps_it, table.columns)).order_by(*table.primary_key)
        sql = str(query.compile(source, compile_kwargs={"literal_binds": True}))
        _insert(target, table, _cursor(source).stream(sql))
    source.rollback()


def copy_in(source: Connection, target: Connection) -> None:
    """From SQLite into empty tables of the same format, in the target's transaction."""
    tables = [one for one in tables_of(target).tables.values() if one.name != "alembic_version"]
    # Checked once at the end, they cost a join and not a look-up for each row.
    links = [] if is_sqlite(target) else [k for t in tables for k in t.foreign_key_constraints]
    for link in links:
        target.execute(DropConstraint(link))
    for table in tables:
        rows = _cursor(source).execute(str(select(table).compile(source)))
        (_insert if is_sqlite(target) else _copy)(target, table, rows)
    for link in links:
        target.execute(AddConstraint(link))


def _as_sqlite_keeps_it(column: Column[Any]) -> ColumnElement[Any]:
    if isinstance(column.type, DateTime):
        return func.to_char(column, "YYYY-MM-DD HH24:MI:SS.US")
    return func.to_char(column, "YYYY-MM-DD") if isinstance(column.type, Date) else column


def _cursor(connection: Connection) -> Any:
    return connection.connection.cursor()


def _name_and_columns(connection: Connection, table: Table) -> tuple[str, str]:
    quote = connection.dialect.identifier_preparer.quote
    return quote(table.name), ", ".join(quote(column.name) for column in table.columns)


def _insert(target: Connection, table: Table, rows: Rows) -> None:
    name, columns = _name_and_columns(target, table)
    marks = ", ".join("?" * len(table.columns))
    _cursor(target).executemany(f"INSERT INTO {name} ({columns}) VALUES ({marks})", rows)


def _copy(target: Connection, table: Table, rows: Rows) -> None:
    name, columns = _name_and_columns(target, table)
    holds_files = any(isinstance(column.type, LargeBinary) for column in table.columns)
    size = FILE_PIECES_PER_COPY if holds_files else ROWS_PER_COPY
    for first in rows:
        with _cursor(target).copy(f"COPY {name} ({columns}) FROM STDIN") as copy:
            for row in chain([first], islice(rows, size - 1)):
                copy.write_row(row)
    if (numbered := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(name, numbered.name)
        target.execute(select(func.setval(sequence, func.max(numbered))))
    target.exec_driver_sql(f"ANALYZE {name}")
