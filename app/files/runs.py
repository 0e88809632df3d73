"""Run files, in our own format or another's, as runs that are ready to store."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from app.errors import Refusal
from app.files import exports, sources
from app.files.case_checks import CaseChecker
from app.files.documents import Records, read_records
from app.files.import_options import TOOLS, ImportOptions
from app.files.records import CaseRecord, RunRecord
from app.files.rows import listing
from app.files.run_cases import CaseBuilder
from app.files.run_columns import (
    USUAL_NAMES,
    Field,
    UnmappedColumns,
    field_of,
    guess_mapping,
    mapped_fields,
    value_at,
    with_inner_keys,
)

__all__ = [
    "TOOLS",
    "ImportOptions",
    "Preview",
    "UnmappedColumns",
    "preview",
    "read_runs",
    "wants_preview",
]

PREVIEW_ROWS = 5


@dataclass(frozen=True)
class Preview:
    columns: list[str]
    rows: list[list[Any]]
    # Our field to their column, as in ImportOptions.
    guess: dict[str, str]


def read_runs(
    stream: BinaryIO, filename: str, options: ImportOptions | None = None
) -> list[RunRecord]:
    """Cases are read as they are asked for, so the stream must stay open until then.

    When the last has been read, one Refusal lists every problem.
    """
    options = options or ImportOptions()
    sources.checked_size(stream, filename)
    tool = options.tool or exports.tool_of_archive(stream, filename)
    if tool is None:
        records = _records(stream, filename, options)
        tool = None if records.is_table or options.mapping else exports.tool_of(records.first[0])
        if tool is None and options.merge:
            raise Refusal(f"Only Inspect's epochs can be merged, and {filename} is not its log.")
        if tool is None:
            mapped = _checked_mapping(records, options)
            return [RunRecord(_cases(records, mapped, options))]
    if options.mapping:
        raise Refusal("A tool's export has fixed fields, so its columns cannot be mapped.")
    return exports.read_export(tool, stream, filename, options)


def wants_preview(stream: BinaryIO, filename: str, options: ImportOptions, always: bool) -> bool:
    """Whether someone should say which column is which. A tool's export never needs it."""
    if options.tool or exports.tool_of_archive(stream, filename):
        return False
    records = _records(stream, filename, options)
    if not records.is_table and exports.tool_of(records.first[0]):
        return False
    try:
        _checked_mapping(records, options)
    except UnmappedColumns:
        return True
    guess = guess_mapping(_columns(records), records.first)
    has_unnamed_scores = any(
        field_of(field)[0] == "score" and field_of(column)[0] != "score" and "." not in column
        for field, column in guess.items()
    )
    return always or has_unnamed_scores


def preview(stream: BinaryIO, filename: str, options: ImportOptions) -> Preview:
    records = _records(stream, filename, options)
    columns = _columns(records)
    rows = [[value_at(row, column) for column in columns] for row in records.first[:PREVIEW_ROWS]]
    return Preview(columns, rows, guess_mapping(columns, records.first))


def _records(stream: BinaryIO, filename: str, options: ImportOptions) -> Records:
    expect = [*USUAL_NAMES, *options.mapping.values()]
    return read_records(stream, filename, expect=expect, encoding=options.encoding)


def _columns(records: Records) -> list[str]:
    return records.columns if records.is_table else with_inner_keys(records.first)


def _checked_mapping(records: Records, options: ImportOptions) -> dict[str, Field]:
    filename, columns = records.problems.filename, _columns(records)
    mapped = mapped_fields(options.mapping, columns, filename)
    unmapped = (column for column in records.columns if column not in mapped)
    present = {field for field, _ in (*mapped.values(), *map(field_of, unmapped))}
    guess = guess_mapping(columns, records.first)
    # In JSON, a case that errored has no output, and an outage can fill the first lines.
    all_errors = "error" in present and not records.is_table and "output" not in guess
    needed = ("id", "input") if options.dataset or all_errors else ("id", "input", "output")
    if absent := [field for field in needed if field not in present]:
        flags = (f"--map {one}={shlex.quote(guess.get(one, 'COLUMN'))}" for one in absent)
        advice = [f"Say which column holds what, such as: {' '.join(flags)}"]
        if absent == ["output"]:
            advice.append("For a data set with no answers, add --dataset.")
        elif not records.is_table:
            advice.append(f"For a tool's export, add --from {'|'.join(TOOLS)}.")
        raise UnmappedColumns(
            f"{filename} has no column for {' or '.join(absent)}. It has: {listing(columns)}.",
            advice,
        )
    return mapped


def _cases(
    records: Records, mapped: dict[str, Field], options: ImportOptions
) -> Iterator[CaseRecord]:
    problems = records.problems
    builder = CaseBuilder(mapped, problems, records.is_table)
    checker = CaseChecker(options, problems)
    for row, record in records.rows:
        case = builder.build(row, record)
        checker.check(row, case)
        # After the first problem nothing will be kept, and reading goes on only to list the rest.
        if not problems:
            yield case
    checker.finish()
