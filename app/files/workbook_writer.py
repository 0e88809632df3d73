"""Writing XLSX. openpyxl lays the workbook out, and the rows are streamed into its first sheet.

Making an openpyxl cell for each value would take most of the time.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from secondread.app.errors import Refusal
from secondread.app.files.safe_cells import cell_text
from secondread.app.files.sheet_layout import Layout

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_UNITS = 32_767
TEXT_SHEET_WIDTH = 120
LINE_POINTS = 15
MAX_ROW_POINTS = 409
CUT_MARK = " […cut: too long for a spreadsheet cell]"

_FIRST_SHEET = "xl/worksheets/sheet1.xml"
# Spreadsheets read _x0041_ as "A" unless its underscore is itself escaped.
_LOOKS_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(
    stream: BinaryIO, columns: Sequence[str], rows: Iterable[Sequence[Any]], layout: Layout
) -> None:
    book, styles = _laid_out(columns, layout)
    wrapped = {at: _width(name, layout) for at, name in enumerate(columns) if name in layout.wrap}
    saved = io.BytesIO()
    book.save(saved)
    with (
        zipfile.ZipFile(saved) as frame,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        for name in frame.namelist():
            if name != _FIRST_SHEET:
                archive.writestr(name, frame.read(name))
        # The stated dimension would cover the header alone, and some readers stop there.
        sheet = re.sub(rb"<dimension [^>]*>", b"", frame.read(_FIRST_SHEET))
        before, end_of_rows, after = sheet.partition(b"</sheetData>")
        with archive.open(_FIRST_SHEET, "w") as part:
            part.write(before)
            for row in _rows_xml(rows, styles, wrapped):
                part.write(row.encode())
            part.write(end_of_rows + after)


def _laid_out(columns: Sequence[str], layout: Layout) -> tuple[Any, list[int]]:
    book = Workbook()
    sheet = book.active
    sheet.title = layout.title
    sheet.freeze_panes = "A2"
    styles = []
    for position, name in enumerate(columns, 1):
        letter = get_column_letter(position)
        wraps = name in layout.wrap
        column = sheet.column_dimensions[letter]
        column.width = _width(name, layout)
        column.alignment = Alignment(wrap_text=wraps, vertical="top")
        # In a text cell, a typed 3-4 does not become a date, nor "- too long" a formula.
        column.number_format = "@"
        styles.append(column.style_id)
        _put_text(sheet, 1, position, name).font = Font(bold=True)
    for title, text in layout.text_sheets.items():
        page = book.create_sheet(title)
        page.column_dimensions["A"].width = TEXT_SHEET_WIDTH
        for number, line in enumerate(text.splitlines(), 1):
            _put_text(page, number, 1, line).alignment = Alignment(wrap_text=True, vertical="top")
            page.row_dimensions[number].height = _height(line, TEXT_SHEET_WIDTH)
    for name, choices in layout.drop_downs.items():
        letter = get_column_letter(columns.index(name) + 1)
        drop_down = DataValidation(
            "list", _choices_formula(book, choices), allow_blank=True, showErrorMessage=True
        )
        drop_down.add(f"{letter}2:{letter}{MAX_SHEET_ROWS}")
        sheet.add_data_validation(drop_down)
    return book, styles


def _width(column: str, layout: Layout) -> float:
    return layout.widths.get(column, 60 if column in layout.wrap else max(14, len(column) + 2))


def _height(text: str, width: float) -> int:
    """In points, erring high. LibreOffice shows one line of a row that has no height."""
    # Bytes allow for wide letters, and lines that break at words are not full.
    lines = 1 + text.count("\n") + int(len(text.encode(errors="replace")) / (0.9 * width))
    return min(lines * LINE_POINTS, MAX_ROW_POINTS)


def _choices_formula(book: Any, choices: Sequence[str]) -> str:
    """A list written in place holds 255 characters and no comma, so others get a hidden sheet."""
    joined = ",".join(choices)
    if len(joined) <= 255 and all(re.fullmatch(r"\w[\w .'-]*", choice) for choice in choices):
        return f'"{joined}"'
    hidden = book.create_sheet("Choices")
    hidden.sheet_state = "hidden"
    for number, choice in enumerate(choices, 1):
        _put_text(hidden, number, 1, choice)
    return f"{hidden.title}!$A$1:$A${len(choices)}"


def _put_text(sheet: Any, row: int, column: int, text: str) -> Any:
    cell = sheet.cell(row, column, _fitted(text))
    cell.data_type = "s"
    return cell


def _fitted(value: Any) -> str:
    text = cell_text(value)
    # The limit counts UTF-16 units, of which an emoji takes two.
    units = text.encode("utf-16-le") if len(text) > MAX_CELL_UNITS // 2 else b""
    if len(units) > 2 * MAX_CELL_UNITS:
        text = units[: 2 * (MAX_CELL_UNITS - len(CUT_MARK))].decode("utf-16-le", "ignore")
        text += CUT_MARK
    return _LOOKS_ESCAPED.sub("_x005F_", text) if "_x" in text else text


def _rows_xml(
    rows: Iterable[Sequence[Any]], styles: list[int], wrapped: dict[int, float]
) -> Iterator[str]:
    """`wrapped` has the widths of the columns whose text wraps, by position."""
    letters = [get_column_letter(position + 1) for position in range(len(styles))]
    for number, row in enumerate(rows, 2):
        if number > MAX_SHEET_ROWS:
            raise Refusal(f"An XLSX sheet holds {MAX_SHEET_ROWS:,} rows. Use CSV or JSONL.")
        cells = (
            _cell_xml(f"{letter}{number}", style, value)
            for letter, style, value in zip(letters, styles, row, strict=True)
        )
        heights = (_height(str(row[at]), width) for at, width in wrapped.items() if row[at])
        height = f' ht="{max(heights, default=LINE_POINTS)}"' if wrapped else ""
        yield f'<row r="{number}"{height}>{"".join(cells)}</row>'


def _cell_xml(reference: str, style: int, value: Any) -> str:
    if type(value) in (int, float) and math.isfinite(value) and abs(value) < 1e15:
        return f'<c r="{reference}"><v>{value}</v></c>'
    if value is None or value == "":
        return f'<c r="{reference}" s="{style}"/>'
    text = f'<t xml:space="preserve">{escape(_fitted(value))}</t>'
    return f'<c r="{reference}" s="{style}" t="inlineStr"><is>{text}</is></c>'
