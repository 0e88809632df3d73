from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from secondread.app.models.base import Base, Json

# Below this, even the worst plan is quick.
ROWS_WORTH_TELLING = 1_000

T = TypeVar("T")


def in_chunks(things: Iterable[T], size: int = 2_000) -> Iterator[list[T]]:
    remaining = iter(things)
    while chunk := list(islice(remaining, size)):
        yield chunk


def insert_rows(
    session: Session, model: type[Base], columns: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    """Plain tuples, with no defaults or type conversion: several times faster than `insert`."""
    if not rows:
        return
    connection = session.connection()
    # SQLite's driver takes several times as long over a null as over a number or a text.
    given = [at for at in range(len(columns)) if any(row[at] is not None for row in rows)]
    if 1 < len(given) < len(columns):
        columns = [columns[at] for at in given]
        rows = list(map(itemgetter(*given), rows))
    names = ", ".join(map(connection.dialect.identifier_preparer.quote, columns))
    marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(columns))
    statement = f"INSERT INTO {model.__tablename__} ({names}) VALUES ({marks})"
    connection.exec_driver_sql(statement, list(rows))


def put_row(session: Session, model: type[Base], **values: Any) -> None:
    """Insert or replace by primary key. Unlike `merge`, two processes can do it at once."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    key = list(model.__table__.primary_key)
    session.execute(
        insert(model).values(values).on_conflict_do_update(index_elements=key, set_=values)
    )


def tell_planner(session: Session, added: int, *models: type[Base]) -> None:
    """PostgreSQL takes a run or queue that it has not counted for one row, and then joins its
    rows each with each. Autovacuum counts late, and not at all until a table has grown by a tenth.
    """
    connection = session.connection()
    if added >= ROWS_WORTH_TELLING and connection.dialect.name != "sqlite":
        quote = connection.dialect.identifier_preparer.quote
        for model in models:
            narrow = (
                quote(one.name) for one in model.__table__.c if not isinstance(one.type, Json)
            )
            connection.exec_driver_sql(f"ANALYZE {model.__tablename__} ({', '.join(narrow)})")
