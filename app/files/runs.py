"""Run files, in our own format or another's, as runs that are ready to store."""

import shlex
from collections.abc import Container, Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

from secondread.app.errors import Refusal
from secondread.app.files import exports, sources
from secondread.app.files.case_checks import CaseChecker
from secondread.app.files.case_ids import InputIds, id_columns
from secondread.app.files.cells import Problems, quoted
from secondread.app.files.documents import FIRST_RECORDS, Records, read_records
from secondread.app.files.grades import LetterGrades
from secondread.app.files.import_options import TOOLS, ImportOptions
from secondread.app.files.records import CaseRecord, RunRecord
from secondread.app.files.rows import listing
from secondread.app.files.run_cases import CaseBuilder, case_error
from secondread.app.files.run_columns import (
    USUAL_NAMES,
    Field,
    UnmappedColumns,
    field_of,
    guess_mapping,
    is_unknown,
    mapped_fields,
    with_inner_keys,
)
from secondread.app.remedies import on_a_page, remedy

__all__ = ["TOOLS", "ImportOptions", "UnmappedColumns", "read_runs"]

NEEDED = ("id", "input", "output")

_PROMPTFOO_CELL = ("[PASS]", "[FAIL]", "[ERROR]")


class _Columns(NamedTuple):
    mapped: dict[str, Field]
    # The columns of an id that has several.
    id_parts: list[str]
    has_ids: bool
    # Those that become metadata because nothing says what they are.
    unknown: list[str]
    # The one among them that is named like a column of errors.
    likely_errors: str | None
    # Those among them that are named like the context or the steps, by field.
    likely_parts: dict[str, str]


def read_runs(
    stream: BinaryIO,
    filename: str,
    options: ImportOptions | None = None,
    *,
    as_metadata: Container[str] = (),
) -> list[RunRecord]:
    """Cases are read as they are asked for, so the stream must stay open until then.

    When the last has been read, one Refusal lists every problem. A column that is named like
    a field in `as_metadata` is that field only if it is mapped.
    """
    options = options or ImportOptions()
    sources.checked_size(stream, filename)
    tool = options.tool or exports.tool_of_archive(stream, filename)
    if tool is None:
        records = run_records(stream, filename, options)
        tool = None if options.mapping else tool_of(records)
        if tool is None and options.merge:
            raise Refusal(f"Only Inspect's epochs can be merged, and {filename} is not its log.")
        if tool is None:
            columns = _checked_columns(records, options, as_metadata)
            _refuse_too_many(stream, records, options)
            return [RunRecord(_cases(records, columns, options), notes=records.notes)]
    if options.mapping:
        raise Refusal("A tool's export has fixed fields, so its columns cannot be mapped.")
    runs = exports.read_export(tool, stream, filename, options)
    for run in runs:
        run.from_tool = True
    return runs


def run_records(stream: BinaryIO, filename: str, options: ImportOptions) -> Records:
    usual = " ".join(USUAL_NAMES.values()).split()
    return read_records(
        stream,
        filename,
        expect=[*usual, *options.mapping.values()],
        encoding=options.encoding,
        sheet=options.sheet,
        quotes=options.quotes,
        are_cases=True,
        is_export=lambda document: not options.mapping and exports.tool_of(document),
    )


def tool_of(records: Records) -> str | None:
    return exports.tool_of(records.first[0], records.is_table)


def all_columns(records: Records) -> list[str]:
    return records.columns if records.is_table else with_inner_keys(records.first)


def _refuse_too_many(stream: BinaryIO, records: Records, options: ImportOptions) -> None:
    """Count the records first, where the file has enough lines or braces to hold too many."""
    filename = records.problems.filename
    mark = b"\n" if records.is_table or filename.lower().endswith((".jsonl", ".ndjson")) else b"{"
    position = stream.tell()
    if not sources.is_archive(stream) and sources.occurrences(stream, mark) >= sources.MAX_CASES:
        rows = run_records(stream, filename, options).rows
        if next(islice(rows, sources.MAX_CASES, None), None):
            raise sources.too_many_cases(filename)
    # `records` goes on from where it stopped.
    stream.seek(position)


def _checked_columns(
    records: Records, options: ImportOptions, as_metadata: Container[str]
) -> _Columns:
    columns = all_columns(records)
    mapping = dict(options.mapping)
    if options.make_ids and "id" in mapping:
        raise Refusal("Ids are either made from the inputs or read from a column, not both.")
    id_parts = id_columns(mapping.get("id", ""), columns) if "+" in mapping.get("id", "") else []
    if id_parts:
        del mapping["id"]
    mapped = mapped_fields(mapping, columns, records.problems.filename)
    fields = {column: field_of(column) for column in records.columns} | mapped
    for column, (field, _) in fields.items():
        if field in as_metadata and column not in mapped:
            mapped[column] = ("metadata", column)
    if id_parts or options.make_ids:
        mapped |= {column: ("metadata", column) for column in fields if fields[column][0] == "id"}
    present = {field for field, _ in (fields | mapped).values()}
    guess = guess_mapping(columns, records.first)
    unknown = [
        column
        for column in records.columns
        if is_unknown(column) and column not in mapped and column not in id_parts
    ]
    optional = set()
    # Ids are made unasked only where no column looks like them.
    if id_parts or options.make_ids or guess.get("id", "") in ("", *mapped):
        optional.add("id")
    # In JSON, a case that errored has no output, and an outage can fill the first lines.
    if options.dataset or ("error" in present and not records.is_table and "output" not in guess):
        optional.add("output")
    if absent := [field for field in NEEDED if field not in present | optional]:
        raise _unmapped(records, absent, guess)
    likely_errors = guess.get("error") if "error" not in present else None
    return _Columns(
        mapped=mapped,
        id_parts=id_parts,
        has_ids="id" in present or bool(id_parts),
        unknown=unknown,
        likely_errors=likely_errors if likely_errors in unknown else None,
        likely_parts={
            field: guess[field]
            for field in ("context", "steps")
            if field not in present and guess.get(field) in unknown
        },
    )


def _unmapped(records: Records, absent: list[str], guess: dict[str, str]) -> Refusal:
    filename = records.problems.filename
    first = records.first[0]
    if records.is_table and any(cell.startswith(_PROMPTFOO_CELL) for cell in first.values()):
        return Refusal(
            f"{filename} looks like promptfoo's table of results, which mixes each verdict into "
            "its answer. Import the JSON that `promptfoo eval -o results.json` writes."
        )
    message = f"{filename} has no column for {' or '.join(absent)}. It has: "
    message += f"{listing(all_columns(records))}."
    flags = (f"--map {one}={shlex.quote(guess.get(one, 'COLUMN'))}" for one in absent)
    advice = [f"Say which column holds what, such as: {' '.join(flags)}"]
    if "id" in absent:
        advice.append("If no column holds ids, add --make-ids.")
    if "output" in absent and guess.get("input", "").lower() == "messages":
        advice.append("If each chat's last reply is its answer, add --from chat.")
    elif "output" in absent and "input" not in absent:
        advice.append("For a data set with no answers, add --dataset.")
    elif not records.is_table:
        if len(records.first) == 1 and any(isinstance(value, list) for value in first.values()):
            advice.append("If the cases are a list under one of these keys, add --sheet KEY.")
        advice.append(f"For a tool's export, add --from {'|'.join(TOOLS)}.")
    return UnmappedColumns(message, ["Choose the columns below."] if on_a_page.get() else advice)


def _cases(records: Records, columns: _Columns, options: ImportOptions) -> Iterator[CaseRecord]:
    problems = records.problems
    grades = LetterGrades(problems.filename, options.grades)
    made_ids = None if columns.has_ids else InputIds()
    builder = CaseBuilder(
        columns.mapped, problems, records.is_table, grades, columns.id_parts, made_ids
    )
    checker = CaseChecker(options, problems)
    for row, record in records.rows:
        case = builder.build(row, record)
        checker.check(row, case)
        if columns.likely_errors and not case.output and not options.dataset:
            _refuse_an_error_as_answer(case, columns.likely_errors, problems, row)
        # After the first problem nothing will be kept, and reading goes on only to list the rest.
        if not problems:
            yield case
        elif len(problems) >= FIRST_RECORDS:
            grades.ask_if_unclear()
    grades.ask_if_unclear()
    checker.finish()
    records.notes += checker.notes
    if made_ids:
        records.notes.append(made_ids.note)
    if columns.unknown:
        records.notes.append(f"Kept as metadata: {listing(columns.unknown)}.")
    for field, column in columns.likely_parts.items():
        how = remedy(
            command=f"import with --map {field}={shlex.quote(column)}",
            page=f"choose it as the {field} in the preview",
        )
        records.notes.append(f"Reviewers will not see {quoted(column)}. To show it, {how}.")


def _refuse_an_error_as_answer(case: CaseRecord, column: str, problems: Problems, row: int) -> None:
    """A blank is an answer, so an outage that is taken for metadata would be judged a failure."""
    if case_error(case.metadata.get(column)):
        as_metadata = shlex.quote(f"metadata.{column}={column}")
        raise UnmappedColumns(
            f"{problems.filename}, {problems.unit} {row} has no answer, and {quoted(column)} "
            "looks like its error.",
            [
                remedy(
                    command=f"If it is: --map error={shlex.quote(column)}",
                    page="If it is, preview the file and choose that column as the error.",
                ),
                remedy(
                    command=f"If the blank is the answer: --map {as_metadata}",
                    page="If the blank is the answer, preview the file and choose no error column.",
                ),
            ],
        )
