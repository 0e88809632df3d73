"""A table or a JSON file as records with named fields, so that readers need not care which."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.cells import Problems, name_key
from secondread.app.files.json_layouts import inner_records
from secondread.app.files.json_records import is_json, json_records
from secondread.app.files.tables import read_table
from secondread.app.files.text_rows import Quotes

FIRST_RECORDS = 100

Record = tuple[int, dict[str, Any]]


@dataclass
class Records:
    """A file's records, with named fields.

    `rows` holds every record with its row or line, `first` too. The caller raises `problems`.
    """

    columns: list[str]
    first: list[dict[str, Any]]
    rows: Iterator[Record]
    problems: Problems
    is_table: bool
    # Sentences on what was left out in reading.
    notes: list[str] = field(default_factory=list)


def read_records(
    stream: BinaryIO,
    filename: str,
    *,
    expect: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    quotes: Quotes | None = None,
    are_cases: bool = False,
    is_export: Callable[[dict[str, Any]], object] = lambda _: False,
) -> Records:
    """Read a table or a JSON file as records.

    `sheet` names a worksheet, or the key of a list in JSON.

    A JSON file that is one object is searched for its records, unless `is_export` knows it.
    """
    sources.checked_size(stream, filename)
    notes = []
    is_table = not is_json(stream, filename, encoding)
    if is_table:
        table = read_table(
            stream,
            filename,
            expect=expect,
            encoding=encoding,
            sheet=sheet,
            quotes=quotes,
            are_cases=are_cases,
        )
        table.require(*table.columns)
        table.raises_at_end = False
        problems = table.problems
        notes = table.notes
        rows: Iterator[Record] = ((row.number, row.record) for row in table.rows)
        head = sources.first_few(rows, FIRST_RECORDS)
        columns = table.columns
    else:
        problems = Problems(filename, "line")
        rows = json_records(stream, problems, encoding)
        head = sources.first_few(rows, FIRST_RECORDS)
        if len(head) == 1 and not problems and not is_export(head[0][1]):
            if inner := inner_records(head[0][1], filename, set(map(name_key, expect)), sheet):
                problems.unit = "record"
                head = list(enumerate(inner.records, 1))
                notes = [inner.note] if inner.note else []
        elif sheet is not None:
            raise Refusal(f"{filename} is one list of records, so there is no other to choose.")
        columns = list(dict.fromkeys(key for _, record in head for key in record))
    if not (head and columns):
        problems.raise_if_any()
        raise Refusal(f"{filename} has no rows of data, so there is nothing to import.")
    first = [record for _, record in head[:FIRST_RECORDS]]
    return Records(
        columns=columns,
        first=first,
        rows=chain(head, rows),
        problems=problems,
        is_table=is_table,
        notes=notes,
    )
