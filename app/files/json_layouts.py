"""The records inside a JSON file that is one object: under a key, by column, or by id."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from secondread.app.errors import Refusal
from secondread.app.files.ambiguity import Ambiguity
from secondread.app.files.cells import name_key, quoted
from secondread.app.files.rows import listing

USUAL_KEYS = ("cases", "data", "items", "records", "rows")


class Inner(NamedTuple):
    records: list[dict[str, Any]]
    # What was left out, if anything was.
    note: str | None = None


def inner_records(
    document: dict[str, Any], filename: str, expected: set[str], key: str | None
) -> Inner | None:
    """The records inside a JSON object.

    None if the object is itself a record. `expected` has the name keys of known columns.
    """

    def known(names: Iterable[str]) -> int:
        return len(expected.intersection(map(name_key, names)))

    lists = {name: value for name, value in document.items() if _is_records(value)}
    if key is not None:
        if key not in lists:
            has = listing(lists) or "none"
            raise Refusal(f"{filename} has no list of records named {quoted(key)}. It has: {has}.")
        return _chosen(lists, key)
    if records := _split(document) or _by_column(document):
        return Inner(records)
    if "id" in document or "input" in document:
        return None
    if all(isinstance(value, dict) and known(value) >= 2 for value in document.values()):
        return Inner([{"id": name} | value for name, value in document.items()])
    own_fields = known(name for name in document if name not in lists)
    likely = [name for name, value in lists.items() if value and known(value[0]) >= 2]
    if not likely or own_fields >= 2:
        likely = [name for name in lists if name in USUAL_KEYS]
    if not likely and not own_fields:
        likely = [name for name in lists if lists[name] and not _is_chat(lists[name])]
    if len(likely) > 1:
        raise Ambiguity(
            f"{filename} has several lists of records: {listing(likely)}.",
            "sheet",
            {name: f"The {len(lists[name]):,} under {quoted(name)}" for name in likely[:30]},
        )
    return _chosen(lists, likely[0]) if likely else None


def _chosen(lists: dict[str, list[dict[str, Any]]], key: str) -> Inner:
    others = listing(name for name in lists if name != key and lists[name])
    return Inner(lists[key], f"Read the list {quoted(key)}, and not {others}." if others else None)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_chat(items: Iterable[Any]) -> bool:
    return any(isinstance(item, dict) and "role" in item for item in items)


def _split(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """{"columns": […], "data": [[…], …]}, as pandas and Weights & Biases write a table."""
    columns = document.get("columns")
    rows = document.get("data")
    if not (isinstance(columns, list) and isinstance(rows, list)):
        return None
    if not all(isinstance(row, list) and len(row) == len(columns) for row in rows):
        return None
    return [dict(zip(map(str, columns), row, strict=True)) for row in rows]


def _by_column(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """{"id": [1, 2], …}, or {"id": {"0": 1, "1": 2}, …} as pandas writes by default."""
    columns = list(document.values())
    if len(columns) < 2:
        return None
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        if not all(map(str.isdigit, columns[0])):
            return None
        columns = [[column[index] for index in columns[0]] for column in columns]
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return None
    if all(map(_is_records, columns)) or any(map(_is_chat, columns)):
        return None
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
