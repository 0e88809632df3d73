"""Rows written as CSV, XLSX or JSONL, one at a time, so that users' text stays text."""

import codecs
import csv
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePath
from typing import Any, BinaryIO

import orjson

from app.errors import Refusal

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
}

# Apostrophes that were already there count too, so that the guard can be taken off exactly.
_FORMULA = re.compile(r"(?![+-][0-9]+(\.[0-9]+)?\Z)'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Layout:
    """How an XLSX sheet looks. Columns are given by name, and the header is always frozen."""

    title: str = "Sheet1"
    widths: Mapping[str, float] = field(default_factory=dict)
    wrap: Collection[str] = ()
    drop_downs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Further worksheets by title, such as {"Rubric": text}.
    text_sheets: Mapping[str, str] = field(default_factory=dict)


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
        from app.files.workbook_writing import write_workbook

        write_workbook(stream, columns, rows, layout or Layout())
    elif file_format == "jsonl":
        for row in rows:
            record = dict(zip(columns, row, strict=True))
            stream.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    else:
        raise Refusal(f"The format must be csv, xlsx or jsonl, not {file_format!r}.")


def cell_text(value: Any) -> str:
    if not isinstance(value, str):
        if value is None:
            return ""
        value = value.isoformat() if isinstance(value, date) else orjson.dumps(value).decode()
    return _CONTROL.sub(_visible, value)


def _visible(control: re.Match[str]) -> str:
    """Unicode has a picture for each C0 control, such as ␛ for escape."""
    code = ord(control[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def guarded(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a CSV cell as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text


def _write_csv(stream: BinaryIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(stream))
    writer.writerow([guarded(cell_text(name)) for name in columns])
    writer.writerows([guarded(cell_text(value)) for value in row] for row in rows)
