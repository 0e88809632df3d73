"""The cells of an XLSX workbook as text.

openpyxl reads the workbook's structure and number formats. The cells are read here, because it
cannot tell a formula that has no stored result from an empty cell, and its read-only mode took five
times as long over 30,000 rows of text.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, NamedTuple
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils.cell import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS
from openpyxl.xml.functions import fromstring

from secondread.app.errors import Refusal
from secondread.app.files.cells import quoted
from secondread.app.files.number_formats import BUILT_IN, shown_moment, shown_number
from secondread.app.files.rows import MAX_COLUMNS, NumberedCells, Styled, Unreadable
from secondread.app.files.sources import (
    MAX_RECORD_CHARACTERS,
    archive_faults,
    damaged,
    open_archive,
)

MAX_STRUCTURE_BYTES = 10_000_000
MAX_XML_DEPTH = 50
STRINGS_AT_A_TIME = 1_000
# One cell in the last column stands for 16,383 blanks, and so swells as a bomb does.
MAX_BLANKS_PER_CHUNK = 2_000_000

# The day after 31 December 9999.
END_OF_DATES = 2_958_466

_ESCAPED = re.compile("_x((?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})_")
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}[0-9]+:[A-Z]{1,3}[0-9]+)["']""")
_ROW_END = re.compile(rb"</(?:\w+:)?row>")
_VALUE_END = re.compile(rb"</(?:\w+:)?[vt]>(?<!<v></v>)(?<!<t></t>)")
_NO_RESULT = Unreadable(
    "holds a formula with no stored result. Open the file in a spreadsheet and save it again"
)


class _Format(NamedTuple):
    code: str
    is_date: bool
    is_duration: bool


class _Merge(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class Workbook:
    def __init__(self, stream: BinaryIO, filename: str) -> None:
        self.filename = filename
        self._archive = open_archive(stream, filename)
        if "xl/workbook.xml" not in self._archive.namelist():
            raise Refusal(f"{filename} is not an XLSX workbook. Save it as .xlsx or .csv.")
        for member in self._archive.infolist():
            # openpyxl holds these parts in memory whole, at many times their size.
            is_structure = re.search(r"(styles|workbook|_Types\])\.xml$|\.rels$", member.filename)
            if is_structure and member.file_size > MAX_STRUCTURE_BYTES:
                raise Refusal(f"{filename} has over 10 MB of formatting. Save it as .csv.")
        try:
            strings_part = self._read_structure(stream)
        # openpyxl raises whatever a malformed part happens to cause.
        except Exception as error:
            raise damaged(filename) from error
        self._strings: list[str] = []
        # Read as cells need them, so that a header can be judged without a million strings.
        self._unread_strings = self.rows(strings_part) if strings_part else iter(())
        self._strings += self._more_strings(STRINGS_AT_A_TIME)

    def _read_structure(self, stream: BinaryIO) -> str | None:
        with warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(stream, read_only=True, keep_links=False)
            reader.read_manifest()
            reader.read_workbook()
            self._formats = self._read_formats()
            self.sheets: dict[str, str] = {
                sheet.name: part.target
                for sheet, part in reader.parser.find_sheets()
                if sheet.state == "visible" and part.Type.endswith("worksheet")
            }
        self._epoch = reader.wb.epoch
        strings = reader.package.find(SHARED_STRINGS)
        return str(strings.PartName[1:]) if strings else None

    def _read_formats(self) -> dict[int, _Format]:
        """The number format of each style that has one."""
        if ARC_STYLE not in self._archive.namelist():
            return {}
        styles = Stylesheet.from_tree(fromstring(self._archive.read(ARC_STYLE)))
        codes = BUILT_IN | styles.custom_formats
        formats = {}
        for index, style in enumerate(styles.cellXfs.xf):
            code = codes.get(style.numFmtId, f"[number {style.numFmtId}]")
            if code.lower() not in ("general", "@", ""):
                formats[index] = _Format(code, is_date_format(code), is_timedelta_format(code))
        return formats

    def body(self, part: str, header: NumberedCells) -> Iterator[NumberedCells]:
        """The rows under a header, with a merged cell's value in each row that it spans."""
        header_row, names = header
        starting: dict[int, list[_Merge]] = {}
        for merge in self._merges(part):
            if merge.left <= len(names):
                starting.setdefault(merge.top, []).append(merge)
        # By column: the last row that is covered, and what stands there.
        covered: dict[int, tuple[int, str]] = {}
        for number, cells in self.rows(part):
            if number <= header_row:
                continue
            for merge in starting.get(number, ()):
                covered |= _covered_by(merge, cells, len(names))
            if covered and cells:
                covered = {column: one for column, one in covered.items() if one[0] >= number}
                cells += [""] * (len(names) - len(cells))
                for column, (_, value) in covered.items():
                    cells[column - 1] = value
            yield number, cells

    def has_more_rows(self, part: str, most: int, header_row: int) -> bool:
        """Counts rows that hold a value without parsing them. Rows of formatting alone are many."""
        if self._archive.getinfo(part).file_size < most * len("<row><c><v>1</v></c></row>"):
            return False
        count = 0
        rest = b""
        with archive_faults(self.filename), self._archive.open(part) as xml:
            while chunk := xml.read(2**20):
                *rows, rest = _ROW_END.split(rest[-(2**20) :] + chunk)
                count += sum(map(bool, map(_VALUE_END.search, rows)))
        return count - header_row > most

    def _merges(self, part: str) -> set[_Merge]:
        """They are listed after the rows, so they take a quick pass of their own."""
        ranges: set[bytes] = set()
        text = b""
        with archive_faults(self.filename), self._archive.open(part) as xml:
            while chunk := xml.read(2**20):
                text = text[-100:] + chunk
                ranges.update(_MERGED.findall(text))
        return {_Merge(*range_boundaries(one.decode())) for one in ranges}

    def rows(self, part: str) -> Iterator[NumberedCells]:
        reader = _CellReader(self)
        try:
            with archive_faults(self.filename), self._archive.open(part) as xml:
                while chunk := xml.read(65_536):
                    yield from reader.feed(chunk)
                yield from reader.feed(b"")
        except (expat.ExpatError, ValueError, LookupError, OverflowError) as error:
            raise damaged(self.filename) from error

    def cell_text(self, stored: str, attributes: dict[str, str], is_formula: bool) -> str:
        kind = attributes.get("t", "n")
        if not stored:
            return _NO_RESULT if is_formula and kind != "str" else ""
        if kind == "s":
            return self._shared_string(int(stored))
        if kind == "b":
            return "true" if stored == "1" else "false"
        if kind == "e":
            return Unreadable(f"holds the spreadsheet error {stored[:20]!r}")
        if kind == "n":
            return self._number_text(stored, int(attributes.get("s", 0)))
        return _unescaped(stored)

    def _shared_string(self, index: int) -> str:
        if index >= len(self._strings):
            self._strings += self._more_strings(index + STRINGS_AT_A_TIME - len(self._strings))
        return self._strings[index]

    def _more_strings(self, count: int) -> list[str]:
        return [cells[0] for _, cells in islice(self._unread_strings, count)]

    def _number_text(self, stored: str, style: int) -> str:
        number = float(stored)
        # Spreadsheets keep 15 digits, so 0.1 + 0.2 is the 0.3 that the user saw.
        value = stored if stored.isdigit() else f"{number:.15g}"
        if style not in self._formats:
            return value
        code, is_date, is_duration = self._formats[style]
        if re.fullmatch("00+", code):
            return value.zfill(len(code))
        try:
            if not is_date:
                shown = shown_number(number, code)
            elif 0 <= number < END_OF_DATES:
                value = str(from_excel(number, self._epoch, is_duration)).removesuffix(" 00:00:00")
                shown = shown_moment(number, self._epoch, code)
            else:
                raise ValueError("no such date")
        except (ValueError, ArithmeticError):
            shown = Unreadable(
                f"holds {value} in the format {quoted(code)}, so what it shows is not known. "
                "Format the cell as text, and type it again"
            )
        return Styled.of(value, shown)


def _covered_by(merge: _Merge, cells: list[str], width: int) -> dict[int, tuple[int, str]]:
    value = cells[merge.left - 1] if merge.left <= len(cells) else ""
    covered = {merge.left: (merge.bottom, value)}
    # From the first column, a merge across is a caption. Further in, it hides cells of a record.
    if value and merge.left > 1:
        hidden = Unreadable(
            f"is merged with the cell {get_column_letter(merge.left)}{merge.top}. Unmerge them"
        )
        columns = range(merge.left + 1, min(merge.right, width) + 1)
        covered |= dict.fromkeys(columns, (merge.bottom, hidden))
    return covered


def _unescaped(text: str) -> str:
    if "_x" in text:
        text = _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)
    return text.replace("\r\n", "\n")


class _CellReader:
    """Reads a sheet's rows, or the shared strings as rows of one cell, a chunk at a time."""

    def __init__(self, workbook: Workbook) -> None:
        self._cell_text = workbook.cell_text
        self._filename = workbook.filename
        self._finished: list[NumberedCells] = []
        self._number = 0
        self._depth = 0
        self._bytes_in_row = 0
        self._blanks = 0
        self._cells: list[str] = []
        self._attributes: dict[str, str] = {}
        self._pieces: list[str] = []
        self._is_formula = False
        self._is_phonetic = False
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: bytes) -> list[NumberedCells]:
        self._blanks = 0
        self._parser.Parse(chunk, not chunk)
        finished = self._finished
        self._finished = []
        self._bytes_in_row = 0 if finished else self._bytes_in_row + len(chunk)
        if self._bytes_in_row > MAX_RECORD_CHARACTERS:
            raise ValueError("a row is too long")
        return finished

    def _refuse_doctype(self, *_: Any) -> None:
        raise ValueError("entities can swell without bound")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_XML_DEPTH:
            raise ValueError("nested too deeply")
        tag = tag.rpartition(":")[2]
        if tag == "c" or tag == "si":
            self._attributes = attributes
            self._pieces = []
            self._is_formula = False
        elif tag == "v" or (tag == "t" and not self._is_phonetic):
            self._parser.CharacterDataHandler = self._pieces.append
        elif tag == "row":
            self._number = int(attributes.get("r", self._number + 1))
            self._cells = []
        elif tag == "f":
            self._is_formula = True
        elif tag == "rPh":
            self._is_phonetic = True

    def _end(self, tag: str) -> None:
        self._depth -= 1
        tag = tag.rpartition(":")[2]
        if tag == "v" or tag == "t":
            self._parser.CharacterDataHandler = None
        elif tag == "c":
            text = self._cell_text("".join(self._pieces), self._attributes, self._is_formula)
            if text or "r" not in self._attributes:
                self._place(text)
        elif tag == "row":
            self._finished.append((self._number, self._cells))
        elif tag == "si":
            self._finished.append((0, [_unescaped("".join(self._pieces))]))
        elif tag == "rPh":
            self._is_phonetic = False

    def _place(self, text: str) -> None:
        letters = self._attributes.get("r", "").rstrip("0123456789")
        column = column_index_from_string(letters) if letters else len(self._cells) + 1
        if not len(self._cells) < column <= MAX_COLUMNS:
            raise ValueError("a cell is out of place")
        if blanks := column - 1 - len(self._cells):
            self._blanks += blanks
            if self._blanks > MAX_BLANKS_PER_CHUNK:
                raise Refusal(
                    f"{self._filename}, row {self._number}: many rows have a cell thousands of "
                    f"columns to the right, in column {letters}. Delete that column."
                )
            self._cells += [""] * blanks
        self._cells.append(text)
