"""Loading and writing a session's few rows through `Prepared` statements.

The rows are the session's ordinary objects. Only its query and flush machinery is passed by, which
plans afresh on every call and took half of a reviewer's round.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Insert, Select, Update, bindparam, insert, inspect, update
from sqlalchemy.orm import Session, make_transient, make_transient_to_detached
from sqlalchemy.orm.attributes import instance_state, set_committed_value

from secondread.app.models.base import Base
from secondread.app.models.bulk import in_chunks, replacing_insert
from secondread.app.models.prepared import Prepared

# A round changes its queue, its reviewer and two items.
_WRITES_AT_ONCE = 4


class QuickSelect:
    """A `select` of whole models that have an `id`, with no loader options."""

    def __init__(self, query: Select[*tuple[Any, ...]]) -> None:
        self._models = [one["entity"] for one in query.column_descriptions]
        columns = [getattr(model, name) for model in self._models for name in _loaded(model)]
        self._prepared = Prepared(query.with_only_columns(*columns, maintain_column_froms=True))

    def rows(self, session: Session, /, **values: Any) -> list[list[Any]]:
        """An object for each model, or None where an outer join found none. It flushes nothing."""
        rows = []
        for cells in map(iter, self._prepared.run(session, **values)):
            found = [(one, dict(zip(_loaded(one), cells, strict=False))) for one in self._models]
            rows.append([_object(session, model, columns) for model, columns in found])
        return rows

    def first(self, session: Session, /, **values: Any) -> Any:
        """The first model of the first row, or None."""
        rows = self.rows(session, **values)
        return rows[0][0] if rows else None


@cache
def _loaded(model: type[Base]) -> list[str]:
    return [column.key for column in inspect(model).column_attrs if not column.deferred]


def _object(session: Session, model: type[Base], columns: dict[str, Any]) -> Base | None:
    """As after a query, an object that the session has keeps all but its expired values."""
    if columns["id"] is None:
        return None
    mapper = model.__mapper__
    key = mapper.identity_key_from_primary_key((columns["id"],))
    row: Base | None = session.identity_map.get(key)
    if row is None:
        row = mapper.class_manager.new_instance()
        vars(row).update(columns)
        instance_state(row).key = key
        _attach(session, row)
    else:
        for name in columns.keys() - vars(row).keys():
            set_committed_value(row, name, columns[name])
    return row


def _attach(session: Session, row: Base) -> None:
    """What a query does with a new object. `session.add` also walks all that it refers to."""
    state = instance_state(row)
    state.session_id = session.hash_key
    session.identity_map.add(state)


class Row(NamedTuple):
    model: type[Base]
    values: Mapping[str, Any]


# Makes the statement that writes a row, from the database's name and a parameter for each column.
_Writer = Callable[[str, type[Base], dict[str, Any]], Insert | Update]


def write_changes(session: Session) -> None:
    """Write the objects in which nothing but columns has changed. Others wait for the flush."""
    plain = [row for row in session.dirty if _only_columns_changed(row)]
    changes = [
        Row(type(row), {name: getattr(row, name) for name in ("id", *_changed(row))})
        for row in plain
    ]
    changes.sort(key=lambda change: (change.model.__name__, *change.values))
    _write(session, [(_update, change) for change in changes])
    for row in plain:
        # Which leaves it as it is, with no change to flush.
        make_transient(row)
        make_transient_to_detached(row)
        _attach(session, row)


def _changed(row: Base) -> list[str]:
    return sorted(instance_state(row).committed_state)


def _only_columns_changed(row: Base) -> bool:
    changed = _changed(row)
    return bool(changed) and {"id", *changed}.issubset(_loaded(type(row)))


def add_now(session: Session, new: Row, *, put: Iterable[Row] = ()) -> Any:
    """Insert a row and give its object. It must name every column that has a default.

    The rows to `put` go in with it, each in the place of any that has its primary key.
    """
    ((row_id,),) = _write(session, [(_insert, new), *((_replace, row) for row in put)])
    return _object(session, new.model, {**new.values, "id": row_id})


def _write(session: Session, writes: list[tuple[_Writer, Row]]) -> list[list[Any]]:
    """No two may touch one row. Only the first may give rows back."""
    database = session.connection().dialect.name
    # PostgreSQL takes several writes in one statement, and each round trip holds the lock longer.
    at_once = 1 if database == "sqlite" else _WRITES_AT_ONCE
    returned = []
    for chunk in in_chunks(writes, at_once):
        shapes = [(writer, row.model, tuple(row.values)) for writer, row in chunk]
        values = {
            f"{name}_{number}": value
            for number, (_, row) in enumerate(chunk)
            for name, value in row.values.items()
        }
        returned += _as_one(database, *shapes).run(session, **values)
    return returned


@lru_cache(maxsize=512)
def _as_one(database: str, *shapes: tuple[_Writer, type[Base], tuple[str, ...]]) -> Prepared:
    first, *others = (
        writer(database, model, {name: bindparam(f"{name}_{number}") for name in names})
        for number, (writer, model, names) in enumerate(shapes)
    )
    return Prepared(first.add_cte(*(other.cte() for other in others)))


def _insert(_database: str, model: type[Base], values: dict[str, Any]) -> Insert:
    return insert(model).values(values).returning(*model.__table__.primary_key)


def _replace(database: str, model: type[Base], values: dict[str, Any]) -> Insert:
    return replacing_insert(database, model, values).values(values)


def _update(_database: str, model: type[Base], values: dict[str, Any]) -> Update:
    return update(model).filter_by(id=values.pop("id")).values(values)
