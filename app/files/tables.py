"""The one reader of CSV, TSV and XLSX: it finds the separator or worksheet, and the header."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice, pairwise
from pathlib import PurePath
from typing import BinaryIO

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.ambiguity import Ambiguity
from secondread.app.files.cells import name_key, quoted
from secondread.app.files.rows import MAX_COLUMNS, NumberedCells, Row, Table, listing
from secondread.app.files.text_rows import Quotes, text_rows

__all__ = ["Row", "Table", "read_table"]

SEPARATORS = ",;\t|"
ROWS_SEARCHED = 50

_OTHER_FORMATS = {
    ".xlsb": "a binary Excel workbook",
    ".ods": "an OpenDocument spreadsheet",
    ".numbers": "a Numbers document",
    ".parquet": "a Parquet file",
    ".pdf": "a PDF",
    ".gz": "compressed",
}


@dataclass
class _Reading:
    """One way to read a file (a worksheet, or a separator), and how like a table it looks."""

    name: str
    # The rows under a given header.
    body: Callable[[NumberedCells], Iterator[NumberedCells]]
    header: NumberedCells
    matches: int
    rows_that_fit: int
    stray_row: int | None
    # Whether a worksheet has more than so many filled rows under a given row.
    has_more_rows: Callable[[int, int], bool] | None = None

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.matches, self.rows_that_fit, _filled(self.header[1])


def read_table(
    stream: BinaryIO,
    filename: str,
    *,
    expect: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    quotes: Quotes | None = None,
    are_cases: bool = False,
) -> Table:
    """Read a CSV, TSV or XLSX file.

    `expect` names columns that mark the header. None is required: see `Table.require`.

    The stream must be seekable, and stay open while the rows are read. Where the rows `are_cases`,
    a worksheet of too many is refused at once.
    """
    sources.checked_size(stream, filename)
    _refuse_other_formats(stream, filename)
    keys = {name_key(name) for name in expect}
    is_text = not sources.is_archive(stream)
    if is_text and sheet is not None:
        raise Refusal(f"{filename} is not a workbook, so it has no worksheet {quoted(sheet)}.")
    if is_text:
        readings = _text_readings(stream, filename, encoding, quotes, keys)
    else:
        readings = _sheet_readings(stream, filename, sheet, keys)
    if not readings:
        raise Refusal(f"{filename} has no rows.")
    best = max(readings, key=lambda reading: reading.rank)
    if len(best.header[1]) > MAX_COLUMNS:
        raise Refusal(f"{filename} has more than the limit of {MAX_COLUMNS:,} columns.")
    if best.stray_row:
        raise Refusal(
            f"{filename}, row {best.stray_row} looks like data, but the header is under it, as "
            "after sorting. Move the header to the top, or leave a blank row under a title."
        )
    if are_cases and best.has_more_rows and best.has_more_rows(sources.MAX_CASES, best.header[0]):
        raise sources.too_many_cases(filename)
    table = Table(filename, best.header, best.body(best.header), is_text)
    others = [one.name for one in readings if one is not best and one.rows_that_fit > 1]
    if others and not is_text:
        table.notes.append(f"Read the worksheet {quoted(best.name)}, and not {listing(others)}.")
    if are_cases and not is_text and _has_pictures(stream, filename):
        table.notes.append(
            "Pictures that are pasted into a workbook are left out. To show them, save them as "
            "files, and name each in a column called image."
        )
    return table


def _has_pictures(stream: BinaryIO, filename: str) -> bool:
    parts = sources.open_archive(stream, filename).namelist()
    return any(part.startswith("xl/media/") for part in parts)


def _refuse_other_formats(stream: BinaryIO, filename: str) -> None:
    kind = _OTHER_FORMATS.get(PurePath(filename).suffix.lower())
    if sources.starts_with(stream, b"\xd0\xcf\x11\xe0"):
        kind = "an old Excel workbook (.xls), or is locked with a password"
    if kind:
        raise Refusal(f"{filename} is {kind}. Save it as a plain .xlsx or .csv file.")


def _sheet_readings(
    stream: BinaryIO, filename: str, sheet: str | None, keys: set[str]
) -> list[_Reading]:
    # openpyxl is slow to import, and most files do not need it.
    from secondread.app.files.workbooks import Workbook

    book = Workbook(stream, filename)
    names = [name for name in book.sheets if sheet is None or name.casefold() == sheet.casefold()]
    if sheet is not None and not names:
        has = listing(book.sheets)
        raise Refusal(f"{filename} has no worksheet {quoted(sheet)}. It has: {has}.")
    readings = []
    for name in names:
        part = book.sheets[name]
        for one in _assess(name, partial(book.body, part), book.rows(part), keys, is_text=False):
            one.has_more_rows = partial(book.has_more_rows, part)
            readings.append(one)
    if readings:
        best = max(readings, key=lambda reading: reading.rank)
        twins = [
            reading.name
            for reading in readings
            if reading.rows_that_fit > 1
            and (reading.header[1] == best.header[1] or reading.matches == best.matches > 0)
        ]
        if len(twins) > 1:
            raise Ambiguity(
                f"{filename} has the same kind of table on the worksheets {listing(twins)}.",
                "sheet",
                {name: f"Only {quoted(name)}" for name in twins[:30]},
            )
    return readings


def _text_readings(
    stream: BinaryIO, filename: str, encoding: str | None, quotes: Quotes | None, keys: set[str]
) -> list[_Reading]:
    lines = partial(sources.text_lines, stream, filename, encoding)
    readings = []
    for separator in SEPARATORS:
        rows = partial(text_rows, lines, filename, separator, quotes)
        # Broken quotes are reported later, once the separator is known.
        sample = rows(strict=False)
        readings += _assess(separator, partial(_under, rows), sample, keys, is_text=True)
    return readings


def _under(
    rows: Callable[[], Iterator[NumberedCells]], header: NumberedCells
) -> Iterator[NumberedCells]:
    return dropwhile(lambda row: row[0] <= header[0], rows())


def _assess(
    name: str,
    body: Callable[[NumberedCells], Iterator[NumberedCells]],
    sample: Iterator[NumberedCells],
    keys: set[str],
    is_text: bool,
) -> list[_Reading]:
    filled = (row for row in islice(sample, 100 * ROWS_SEARCHED) if _filled(row[1]))
    head = sources.first_few(filled, ROWS_SEARCHED)
    if not head:
        return []

    def matches(row: NumberedCells) -> int:
        found = len(keys.intersection(name_key(cell[:200]) for cell in row[1]))
        # One word alone, such as "error", may as well be a value as a column's name.
        return found if found >= min(2, len(keys)) else 0

    header = max(head, key=matches)
    if not matches(header):
        header = _header_by_shape(head)
    width = len(header[1])
    fitting = (
        len(cells) == width if is_text else _filled(cells) > 1
        for number, cells in head
        if number >= header[0] and width > 1
    )
    return [
        _Reading(
            name=name,
            body=body,
            header=header,
            matches=matches(header),
            rows_that_fit=sum(fitting),
            stray_row=_stray(head, header[0]),
        )
    ]


def _stray(head: list[NumberedCells], header_row: int) -> int | None:
    """The row just above the header, if it fills the cells that data does: a title does not."""
    shapes = {
        number: {position for position, cell in enumerate(cells) if cell.strip()}
        for number, cells in head
        if _filled(cells) > 2
    }
    above = shapes.pop(header_row - 1, None)
    below = [shape for number, shape in shapes.items() if number > header_row]
    is_data = above and any(shape <= above for shape in below or shapes.values())
    return header_row - 1 if is_data else None


def _header_by_shape(head: list[NumberedCells]) -> NumberedCells:
    """The first row that is not a title. A title is narrower than the table under it."""
    widths = sorted(_filled(cells) for _, cells in head)
    usual = widths[len(widths) // 2]
    for (number, cells), (next_number, _) in pairwise(head):
        width = _filled(cells)
        stands_apart = next_number > number + 1 and width < widths[-1]
        if not stands_apart and (width > 1 or widths[-1] == 1) and width * 2 > usual:
            return number, cells
    return head[0] if _filled(head[0][1]) >= _filled(head[-1][1]) else head[-1]


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())
