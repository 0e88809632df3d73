"""A run file's first rows and a guess at its columns, for someone to check before importing."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

from secondread.app.files import exports
from secondread.app.files.bundles import RunFile, unpacked
from secondread.app.files.documents import Records
from secondread.app.files.import_options import ImportOptions
from secondread.app.files.rows import as_shown
from secondread.app.files.run_columns import field_of, guess_mapping, is_unknown, value_at
from secondread.app.files.runs import NEEDED, all_columns, run_records, tool_of
from secondread.app.files.score_values import score_value

PREVIEW_ROWS = 5


@dataclass(frozen=True)
class Preview:
    columns: list[str]
    rows: list[list[Any]]
    # Our field to their column, as in ImportOptions.
    guess: dict[str, str]
    # The columns of numeric scores that state no scale.
    unscaled: set[str]
    # False where every column says what it is, and nothing is lacking.
    needs_checking: bool
    notes: list[str]


def preview(stream: BinaryIO, filename: str, options: ImportOptions) -> Preview | None:
    """A file's first rows, and a guess at its columns.

    None for a tool's export, whose fields are fixed.
    """
    with unpacked(RunFile(stream, filename)) as file:
        return _preview(file.stream, file.filename, options)


def _preview(stream: BinaryIO, filename: str, options: ImportOptions) -> Preview | None:
    if options.tool or exports.tool_of_archive(stream, filename):
        return None
    records = run_records(stream, filename, options)
    if tool_of(records):
        return None
    columns = all_columns(records)
    guess = guess_mapping(columns, records.first)
    scores = (column for field, column in guess.items() if field_of(field)[0] == "score")
    unscaled = {column for column in scores if _lacks_a_scale(records, column)}
    absent = set(NEEDED) - {field_of(column)[0] for column in records.columns}
    return Preview(
        columns=columns,
        rows=[
            [as_shown(value_at(row, column)) for column in columns]
            for row in records.first[:PREVIEW_ROWS]
        ],
        guess=guess,
        unscaled=unscaled,
        needs_checking=bool(absent or unscaled or any(map(is_unknown, records.columns))),
        notes=records.notes,
    )


def _lacks_a_scale(records: Records, column: str) -> bool:
    has_numbers = False
    for row in records.first:
        score = value_at(row, column)
        if isinstance(score, dict):
            if score.get("scale"):
                return False
            score = score.get("value")
        with suppress(ValueError):
            has_numbers |= score_value(score) not in (None, 0, 1)
    return has_numbers
