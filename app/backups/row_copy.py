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
    inspect,
    select,
)
from sqlalchemy.schema import AddConstraint, DropConstraint

from secondread.app.models.engine import is_sqlite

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
    # SQLite makes its table of last ids along with the first table that needs it.
    target.exec_driver_sql("CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT)")
    target.exec_driver_sql("DROP TABLE counted")
    _count_on_from(target, _last_ids(source))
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
    _count_on_from(target, _last_ids(source))


def _last_ids(connection: Connection) -> dict[str, int]:
    """The last id that each table gave out, which may be that of a row deleted since."""
    if not is_sqlite(connection):
        query = (
            "SELECT substring(sequencename FROM '(.*)_id_seq'), last_value FROM pg_sequences"
            " WHERE schemaname = current_schema() AND last_value IS NOT NULL"
        )
    elif inspect(connection).has_table("sqlite_sequence"):
        query = "SELECT name, seq FROM sqlite_sequence WHERE seq > 0"
    else:
        return {}
    return dict(connection.exec_driver_sql(query).all())


def _count_on_from(target: Connection, last_ids: dict[str, int]) -> None:
    """So that no id is given out a second time."""
    if is_sqlite(target) and not inspect(target).has_table("sqlite_sequence"):
        return
    for table, last in last_ids.items():
        if is_sqlite(target):
            target.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
            target.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))
        else:
            target.execute(select(func.setval(func.pg_get_serial_sequence(table, "id"), last)))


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
