"""Writing many rows at once, and rows that two processes may write at the same time."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import Connection, Insert
from sqlalchemy.dialects import sqlite
from sqlalchemy.orm import Session

from secondread.app.models.base import Base, Json
from secondread.app.models.engine import is_sqlite

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

# Below this, even the worst plan is quick.
ROWS_WORTH_TELLING = 1_000

T = TypeVar("T")


def in_chunks(things: Iterable[T], size: int = 2_000) -> Iterator[list[T]]:
    remaining = iter(things)
    while chunk := list(islice(remaining, size)):
        yield chunk


def insert_rows(
    session: Session,
    model: type[Base],
    columns: Sequence[str],
    rows: Sequence[tuple[Any, ...]],
    *,
    replace: bool = False,
) -> None:
    """Insert plain tuples, with no defaults or type conversion: several times faster than `insert`.

    With `replace`, a row takes the place of one that has its primary key.
    """
    if not rows:
        return
    connection = session.connection()
    if not replace:
        columns, rows = _without_empty_columns(columns, rows)
    names = list(map(connection.dialect.identifier_preparer.quote, columns))
    marks = ", ".join([_mark(connection)] * len(columns))
    statement = f"INSERT INTO {model.__tablename__} ({', '.join(names)}) VALUES ({marks})"
    if replace:
        key = ", ".join(column.name for column in model.__table__.primary_key)
        changes = ", ".join(f"{name} = excluded.{name}" for name in names)
        statement += f" ON CONFLICT ({key}) DO UPDATE SET {changes}"
    connection.exec_driver_sql(statement, list(rows))


def update_rows(
    session: Session, model: type[Base], columns: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    """As plainly as `insert_rows`. Each row has a value for each column, and then its id."""
    connection = session.connection()
    quote = connection.dialect.identifier_preparer.quote
    mark = _mark(connection)
    changes = ", ".join(f"{quote(name)} = {mark}" for name in columns)
    statement = f"UPDATE {model.__tablename__} SET {changes} WHERE id = {mark}"
    connection.exec_driver_sql(statement, list(rows))


def as_plain_rows(
    session: Session, model: type[Base], columns: Sequence[str], rows: Sequence[Mapping[str, Any]]
) -> list[tuple[Any, ...]]:
    """With their types converted, so that this can be done before a lock is taken."""
    dialect = session.get_bind().dialect
    by_column = []
    for name in columns:
        convert = model.__table__.c[name].type.dialect_impl(dialect).bind_processor(dialect)
        values = map(itemgetter(name), rows)
        by_column.append(map(convert, values) if convert else values)
    return list(zip(*by_column, strict=True))


def _mark(connection: Connection) -> str:
    return "?" if is_sqlite(connection) else "%s"


def _without_empty_columns(
    columns: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> tuple[Sequence[str], Sequence[tuple[Any, ...]]]:
    """SQLite's driver takes several times as long over a null as over a number or a text."""
    given = [
        at for at, cells in enumerate(zip(*rows, strict=True)) if cells.count(None) < len(rows)
    ]
    if not 1 < len(given) < len(columns):
        return columns, rows
    return [columns[at] for at in given], list(map(itemgetter(*given), rows))


def upsert(session: Session, model: type[Base]) -> "sqlite.Insert | postgresql.Insert":
    """An insert that can be told what to do on a conflict."""
    return _upsert_in(session.get_bind().dialect.name, model)


def _upsert_in(database: str, model: type[Base]) -> "sqlite.Insert | postgresql.Insert":
    if database == "sqlite":
        return sqlite.insert(model)
    # Slow to import, and most workspaces never need it.
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(model)


def replacing_insert(database: str, model: type[Base], columns: Iterable[str]) -> Insert:
    """An insert that, where the primary key is taken, changes these columns of that row."""
    adding = _upsert_in(database, model)
    changes = {name: adding.excluded[name] for name in columns}
    key = list(model.__table__.primary_key)
    return adding.on_conflict_do_update(index_elements=key, set_=changes)


def put_row(session: Session, model: type[Base], **values: Any) -> None:
    """Insert or replace by primary key. Unlike `merge`, two processes can do it at once."""
    _put_rows(session, model, [values])


def _put_rows(session: Session, model: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    session.execute(replacing_insert(session.get_bind().dialect.name, model, rows[0]), rows)


def add_row_if_new(session: Session, model: type[Base], **values: Any) -> bool:
    """Whether it was added. Of two processes that try at once, one is told so."""
    adding = upsert(session, model).values(values).on_conflict_do_nothing()
    return session.execute(adding.returning(*model.__table__.primary_key)).first() is not None


def put_row_aside(session: Session, model: type[Base], **values: Any) -> None:
    put_rows_aside(session, model, [values])


def put_rows_aside(session: Session, model: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    """Store rows for other processes, and neither commit nor start the caller's transaction."""
    if not rows:
        return
    driver = session.connection().connection.driver_connection
    if isinstance(driver, sqlite3.Connection) and driver.in_transaction:
        # SQLite has one writer, and it is the caller. They are stored if the caller commits.
        _put_rows(session, model, rows)
        return
    with Session(session.get_bind()) as own, own.begin():
        _put_rows(own, model, rows)


def tell_planner(session: Session, added: int, *models: type[Base]) -> None:
    """Update the query planner's counts after many rows were added.

    PostgreSQL takes a run or queue that it has not counted for one row, and then joins its rows
    each with each. Autovacuum counts late, and not at all until a table has grown by a tenth.
    """
    connection = session.connection()
    if added >= ROWS_WORTH_TELLING and not is_sqlite(connection):
        quote = connection.dialect.identifier_preparer.quote
        for model in models:
            narrow = (
                quote(one.name) for one in model.__table__.c if not isinstance(one.type, Json)
            )
            connection.exec_driver_sql(f"ANALYZE {model.__tablename__} ({', '.join(narrow)})")
