"""The cells of an XLSX workbook as text.

openpyxl reads the workbook's structure and number formats. The cells are read here, because it
cannot tell a formula that has no stored result from an empty cell, and is several times slower.
"""

import re
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import SHARED_STRINGS

from app.errors import Refusal
from app.files.rows import MAX_COLUMNS, NumberedCells, Unreadable
from app.files.sources import MAX_RECORD_CHARACTERS, archive_faults, damaged, open_archive

MAX_STRUCTURE_BYTES = 10_000_000
MAX_XML_DEPTH = 50
# One cell in the last column stands for 16,383 blanks, and so swells as a bomb does.
MAX_BLANKS_PER_CHUNK = 2_000_000

_ESCAPED = re.compile("_x(00[0-9A-Fa-f]{2}|FFF[EF])_")
_NO_RESULT = Unreadable(
    "holds a formula with no stored result. Open the file in a spreadsheet and save it again"
)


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
        if strings_part:
            self._strings = [cells[0] for _, cells in self.rows(strings_part)]

    def _read_structure(self, stream: BinaryIO) -> str | None:
        with warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(stream, read_only=True, keep_links=False)
            reader.read_manifest()
            reader.read_workbook()
            apply_stylesheet(reader.archive, reader.wb)
            self.sheets: dict[str, str] = {
                sheet.name: part.target
                for sheet, part in reader.parser.find_sheets()
                if sheet.state == "visible" and part.Type.endswith("worksheet")
            }
        self._book = reader.wb
        self._padding = {}
        for index, style in enumerate(reader.wb._cell_styles):
            custom = style.numFmtId - BUILTIN_FORMATS_MAX_SIZE
            code = reader.wb._number_formats[custom] if custom >= 0 else None
            code = code or BUILTIN_FORMATS.get(style.numFmtId, "")
            if re.fullmatch("00+", code):
                self._padding[index] = len(code)
        strings = reader.package.find(SHARED_STRINGS)
        return str(strings.PartName[1:]) if strings else None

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
            return self._strings[int(stored)]
        if kind == "b":
            return "true" if stored == "1" else "false"
        if kind == "e":
            return Unreadable(f"holds the spreadsheet error {stored[:20]!r}")
        if kind == "n":
            return self._number_text(stored, int(attributes.get("s", 0)))
        return _unescaped(stored)

    def _number_text(self, stored: str, style: int) -> str:
        number = float(stored)
        if style in self._book._date_formats and 0 <= number < 2_958_466:
            is_duration = style in self._book._timedelta_formats
            return str(from_excel(number, self._book.epoch, is_duration)).removesuffix(" 00:00:00")
        # Spreadsheets show 15 digits, so 0.1 + 0.2 is the 0.3 that the user saw.
        text = stored if stored.isdigit() else f"{number:.15g}"
        return text.zfill(self._padding.get(style, 0))


def _unescaped(text: str) -> str:
    if "_x" in text:
        text = _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)
    return text.replace("\r\n", "\n")


class _CellReader:
    """Reads a sheet's rows, or the shared strings as rows of one cell, a chunk at a time."""

    def __init__(self, workbook: Workbook) -> None:
        self._cell_text, self._filename = workbook.cell_text, workbook.filename
        self._finished: list[NumberedCells] = []
        self._number = self._depth = self._bytes_in_row = self._blanks = 0
        self._cells: list[str] = []
        self._attributes: dict[str, str] = {}
        self._pieces: list[str] = []
        self._is_formula = self._is_phonetic = False
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: bytes) -> list[NumberedCells]:
        self._blanks = 0
        self._parser.Parse(chunk, not chunk)
        finished, self._finished = self._finished, []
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
            self._attributes, self._pieces, self._is_formula = attributes, [], False
        elif tag == "v" or (tag == "t" and not self._is_phonetic):
            self._parser.CharacterDataHandler = self._pieces.append
        elif tag == "row":
            self._number, self._cells = int(attributes.get("r", self._number + 1)), []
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
