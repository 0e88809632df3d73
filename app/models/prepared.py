"""Statements that are compiled once and handed straight to the driver.

They are for a reviewer's round, whose dozen one-row statements take several times as long in
SQLAlchemy as in the database. Everything else uses the session's own methods.
"""

import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Dialect, Insert, Select, Update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

Statement = Select[*tuple[Any, ...]] | Insert | Update
Conversion = Callable[[Any], Any]
# libpq's PQTRANS_IDLE. Its driver is optional, and so is not imported for the name.
_IDLE = 0


class Prepared:
    """A statement whose values are all named by `bindparam`. Running it flushes nothing."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._compiled: dict[str, _Compiled] = {}

    def run(self, session: Session, /, **values: Any) -> list[list[Any]]:
        """The rows that it gives, if any, in the session's transaction."""
        connection = session.connection()
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = _Compiled(self._statement, dialect)
        try:
            return self._compiled[dialect.name].run(connection, values)
        except dialect.loaded_dbapi.Error as error:
            if dialect.is_disconnect(error, connection.connection, None):
                connection.invalidate(error)
            # Callers expect the errors that SQLAlchemy raises. The values may be case content.
            raise DBAPIError.instance(None, None, error, dialect.loaded_dbapi.Error) from error


def _is_idle_postgresql(driver: Any) -> bool:
    return not isinstance(driver, sqlite3.Connection) and driver.pgconn.transaction_status == _IDLE


class _Compiled:
    """A statement's text for one database, and the conversions that its columns' types ask for."""

    def __init__(self, statement: Statement, dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect)
        self._sql = compiled.string
        self._order = compiled.positiontup
        self._constants = {
            name: bind.value for bind, name in compiled.bind_names.items() if not bind.required
        }
        self._to_store: dict[str, Conversion] = {
            name: convert
            for bind, name in compiled.bind_names.items()
            if (convert := bind.type.dialect_impl(dialect).bind_processor(dialect))
        }
        # A SELECT that ends so takes a lock, which must last as long as the transaction.
        self._only_reads = statement.is_select and not self._sql.endswith(" UPDATE")
        self._columns = list(statement.exported_columns)
        self._to_read: dict[int, Conversion] | None = None

    def run(self, connection: Connection, given: dict[str, Any]) -> list[list[Any]]:
        values = self._constants | given
        for name, convert in self._to_store.items():
            values[name] = convert(values[name])
        # SQLite's driver takes the values in order, and PostgreSQL's by name.
        order = self._order
        driver: Any = connection.connection.driver_connection
        # A read needs no transaction, and on PostgreSQL one would cost two more round trips.
        alone = self._only_reads and _is_idle_postgresql(driver)
        cursor = self._cursor(connection)
        try:
            if alone:
                driver.autocommit = True
            cursor.execute(self._sql, [values[name] for name in order] if order else values)
            if not self._columns:
                return []
            if self._to_read is None:
                self._to_read = self._readers(connection.dialect, cursor.description)
            rows = list(map(list, cursor.fetchall()))
        finally:
            if alone and not driver.closed:
                driver.autocommit = False
        for row in rows:
            for at, convert in self._to_read.items():
                row[at] = convert(row[at])
        return rows

    def _cursor(self, connection: Connection) -> Any:
        """One of its own, in which PostgreSQL's driver keeps how to convert each value."""
        cursors = connection.info.setdefault("cursors", {})
        if self._sql not in cursors:
            cursors[self._sql] = connection.connection.cursor()
        return cursors[self._sql]

    def _readers(self, dialect: Dialect, described: Sequence[Any]) -> dict[int, Conversion]:
        """By the column's place. They depend on the type that the database says it has."""
        return {
            at: convert
            for at, (column, (_, code, *_)) in enumerate(zip(self._columns, described, strict=True))
            if (convert := column.type.dialect_impl(dialect).result_processor(dialect, code))
        }
