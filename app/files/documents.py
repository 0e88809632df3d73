"""A table or a JSON file as records with named fields, so that readers need not care which."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO

from app.errors import Refusal
from app.files import sources
from app.files.cells import Problems
from app.files.json_records import is_json, json_records
from app.files.tables import read_table

FIRST_RECORDS = 100
_WRAPPERS = ("cases", "data", "items", "records", "rows")

Record = tuple[int, dict[str, Any]]


@dataclass
class Records:
    """`rows` holds every record with its row or line, `first` too. The caller raises `problems`."""

    columns: list[str]
    first: list[dict[str, Any]]
    rows: Iterator[Record]
    problems: Problems
    is_table: bool


def read_records(
    stream: BinaryIO, filename: str, *, expect: Collection[str] = (), encoding: str | None = None
) -> Records:
    sources.checked_size(stream, filename)
    if is_json(stream, filename, encoding):
        problems = Problems(filename, "line")
        rows = json_records(stream, problems, encoding)
        head = _unwrapped(list(islice(rows, FIRST_RECORDS)))
        columns = list(dict.fromkeys(key for _, record in head for key in record))
        is_table = False
    else:
        table = read_table(stream, filename, expect=expect, encoding=encoding)
        table.require(*table.columns)
        problems, columns, is_table = table.problems, table.columns, True
        table.raises_at_end = False
        rows = ((row.number, row.record) for row in table.rows)
        head = list(islice(rows, FIRST_RECORDS))
    if not (head and columns):
        problems.raise_if_any()
        raise Refusal(f"{filename} has no rows of data, so there is nothing to import.")
    first = [record for _, record in head[:FIRST_RECORDS]]
    return Records(columns, first, chain(head, rows), problems, is_table)


def _unwrapped(head: list[Record]) -> list[Record]:
    """{"cases": [...]} is read as its array."""
    if len(head) == 1 and "id" not in head[0][1]:
        line, record = head[0]
        for key in _WRAPPERS:
            inner = record.get(key)
            if isinstance(inner, list) and all(isinstance(item, dict) for item in inner):
                return [(line, item) for item in inner]
    return head
