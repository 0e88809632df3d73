"""Loading and writing a session's few rows through `Prepared` statements.

The rows are the session's ordinary objects. Only its query and flush machinery is passed by, which
plans afresh on every call and took half of a reviewer's round.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, insert, inspect, update
from sqlalchemy.orm import Session, make_transient, make_transient_to_detached
from sqlalchemy.orm.attributes import instance_state, set_committed_value

from secondread.app.models.base import Base
from secondread.app.models.bulk import in_chunks
from secondread.app.models.engine import is_sqlite
from secondread.app.models.prepared import Prepared

# A round changes its queue, its reviewer and two items.
_UPDATES_AT_ONCE = 4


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


class _Change(NamedTuple):
    model: type[Base]
    columns: frozenset[str]

    @property
    def is_plain(self) -> bool:
        loaded = _loaded(self.model)
        return bool(self.columns) and "id" in loaded and self.columns.issubset(loaded)


def write_changes(session: Session) -> None:
    """Write the objects in which nothing but columns has changed. Others wait for the flush."""
    changed = [
        (_Change(type(row), frozenset(instance_state(row).committed_state)), row)
        for row in session.dirty
    ]
    plain = [(change, row) for change, row in changed if change.is_plain]
    # PostgreSQL takes several updates in one statement, and each round trip holds the lock longer.
    at_once = 1 if is_sqlite(session.connection()) else _UPDATES_AT_ONCE
    plain.sort(key=lambda one: (one[0].model.__name__, sorted(one[0].columns)))
    for chunk in in_chunks(plain, at_once):
        values = {
            f"{name}_{number}": getattr(row, name)
            for number, (change, row) in enumerate(chunk)
            for name in ("id", *change.columns)
        }
        _updates(*(change for change, _ in chunk)).run(session, **values)
    for _, row in plain:
        # Which leaves it as it is, with no change to flush.
        make_transient(row)
        make_transient_to_detached(row)
        _attach(session, row)


@lru_cache(maxsize=512)
def _updates(*changes: _Change) -> Prepared:
    first, *others = (
        update(model)
        .filter_by(id=bindparam(f"id_{number}"))
        .values({name: bindparam(f"{name}_{number}") for name in sorted(columns)})
        for number, (model, columns) in enumerate(changes)
    )
    return Prepared(first.add_cte(*(other.cte() for other in others)))


def add_now(session: Session, model: type[Base], /, **values: Any) -> Any:
    """Insert a row and give its object. `values` must name every column that has a default."""
    ((row_id,),) = _insert(model, tuple(values)).run(session, **values)
    return _object(session, model, values | {"id": row_id})


@cache
def _insert(model: type[Base], names: tuple[str, ...]) -> Prepared:
    values: dict[str, Any] = {name: bindparam(name) for name in names}
    return Prepared(insert(model).values(values).returning(*model.__table__.primary_key))
