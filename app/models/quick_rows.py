"""Loading and writing a session's few rows through `Prepared` statements.

The rows are the session's ordinary objects. Only its query and flush machinery is passed by, which
plans afresh on every call and took half of a reviewer's round.
"""

from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, insert, inspect, update
from sqlalchemy.orm import Session, make_transient, make_transient_to_detached
from sqlalchemy.orm.attributes import instance_state, set_committed_value

from secondread.app.models.base import Base
from secondread.app.models.prepared import Prepared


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
        _add_as_stored(session, row)
    else:
        for name in columns.keys() - vars(row).keys():
            set_committed_value(row, name, columns[name])
    return row


def _add_as_stored(session: Session, row: Base) -> None:
    make_transient_to_detached(row)
    session.add(row)


def write_changes(session: Session) -> None:
    """Write the objects in which nothing but columns has changed. Others wait for the flush."""
    for row in session.dirty:
        state = instance_state(row)
        statement = _update(type(row), frozenset(state.committed_state))
        if statement is None or state.identity is None:
            continue
        values = {name: getattr(row, name) for name in state.committed_state}
        statement.run(session, row_id=state.identity[0], **values)
        make_transient(row)
        _add_as_stored(session, row)


@cache
def _update(model: type[Base], names: frozenset[str]) -> Prepared | None:
    key, *more_keys = model.__mapper__.primary_key
    if more_keys or not names or not names <= set(_loaded(model)):
        return None
    values = {getattr(model, name): bindparam(name) for name in sorted(names)}
    return Prepared(update(model).where(key == bindparam("row_id")).values(values))


def add_now(session: Session, model: type[Base], /, **values: Any) -> Any:
    """Insert a row and give its object. `values` must name every column that has a default."""
    ((row_id,),) = _insert(model, tuple(values)).run(session, **values)
    return _object(session, model, values | {"id": row_id})


@cache
def _insert(model: type[Base], names: tuple[str, ...]) -> Prepared:
    values = {name: bindparam(name) for name in names}
    return Prepared(insert(model).values(values).returning(*model.__table__.primary_key))
