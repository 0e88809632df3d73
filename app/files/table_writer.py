"""Rows written as CSV, XLSX or JSONL, one at a time, so that users' text stays text."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any, BinaryIO

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.safe_cells import cell_text, guarded
from secondread.app.files.sheet_layout import Layout

__all__ = ["MEDIA_TYPES", "Layout", "cell_text", "format_of", "write_rows"]

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
}


def format_of(filename: str) -> str:
    file_format = PurePath(filename).suffix.lower().removeprefix(".")
    if file_format not in MEDIA_TYPES:
        raise Refusal(f"{filename} must end in .csv, .xlsx or .jsonl.")
    return file_format


def write_rows(
    stream: BinaryIO,
    file_format: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    layout: Layout | None = None,
) -> None:
    """A row has a value for each column: text, a number, a time, None, or anything JSON holds."""
    if file_format == "csv":
        _write_csv(stream, columns, rows)
    elif file_format == "xlsx":
        # openpyxl is slow to import, and most commands never need it.
        from secondread.app.files.workbook_writer import write_workbook

        write_workbook(stream, columns, rows, layout or Layout())
    elif file_format == "jsonl":
        for row in rows:
            record = dict(zip(columns, row, strict=True))
            stream.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    else:
        raise Refusal(f"The format must be csv, xlsx or jsonl, not {file_format!r}.")


def _write_csv(stream: BinaryIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(stream))
    writer.writerow([guarded(cell_text(name)) for name in columns])
    writer.writerows([guarded(cell_text(value)) for value in row] for row in rows)
