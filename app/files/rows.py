"""A table once its header is found: columns by name, and rows by their number."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.cells import Problems, name_key, quoted

MAX_COLUMNS = 16_384
MAX_ROWS = 5_000_000

NumberedCells = tuple[int, list[str]]

# An indent, and not stray spaces: the text has more lines, or is set well in and not padded out.
_INDENTED = re.compile(r"\n*+(?:(?:\t|  )[ \t]*+\S.*+\n\s*+\S|(?:\t|    )[ \t]*+\S.*+(?<! )$)")


class Unreadable(str):
    """Stands for a cell that has no usable value, and says why."""


class Styled(str):
    """A cell's plain value, where the person saw it otherwise: 0.25 as 25%, or code indented."""

    shown: str

    @classmethod
    def of(cls, value: str, shown: str) -> str:
        if shown == value:
            return value
        cell = cls(value)
        cell.shown = shown
        return cell


def as_shown(value: Any) -> Any:
    return value.shown if type(value) is Styled and type(value.shown) is str else value


class Row:
    """`row["case_id"]` is that cell's trimmed text: empty if the cell or its column is absent."""

    __slots__ = ("_cells", "_table", "number")

    def __init__(self, table: "Table", number: int, cells: list[str]) -> None:
        self._table = table
        self._cells = cells
        self.number = number

    def __getitem__(self, column: str | None) -> str:
        position = self._table.position(column)
        return "" if position is None else self._text(position)

    @property
    def cells(self) -> list[str]:
        """One for each of the table's columns."""
        return [self._text(position) for position in range(len(self._table.columns))]

    @property
    def record(self) -> dict[str, str]:
        """A line of text that stops early lacks its last cells, which is not the same as blanks."""
        columns = self._table.columns
        # Most lines have no indent, and cell by cell takes several times as long.
        if self._table.is_text and list(map(str.lstrip, self._cells)) == self._cells:
            return dict(zip(columns, map(str.rstrip, self._cells), strict=False))
        width = min(len(self._cells), len(columns)) if self._table.is_text else len(columns)
        return {columns[position]: self._text(position) for position in range(width)}

    def _text(self, position: int) -> str:
        cell = self._cells[position] if position < len(self._cells) else ""
        if type(cell) is str:
            text = cell.strip()
            return Styled.of(text, cell) if text != cell and _INDENTED.match(cell) else text
        if type(cell) is Unreadable:
            column = quoted(self._table.columns[position])
            self._table.problems.add(self.number, f"the column {column} {cell}")
            return ""
        return cell


class Table:
    """A file's columns and rows.

    `rows` can be read once, and leaves out blank rows.

    Add your own problems to `problems` as you read: when the rows end, one Refusal lists them
    together with the table's.
    """

    def __init__(
        self, filename: str, header: NumberedCells, body: Iterable[NumberedCells], is_text: bool
    ) -> None:
        self.filename = filename
        self.is_text = is_text
        # Sentences on what was left out in reading.
        self.notes: list[str] = []
        self.header_row, names = header
        self.problems = Problems(filename)
        self.raises_at_end = True
        width = max(position for position, name in enumerate(names, 1) if name.strip())
        self.columns = [
            name.strip() or unnamed_column(position) for position, name in enumerate(names[:width])
        ]
        self._by_key: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            self._by_key.setdefault(name_key(name), []).append(position)
        self._positions: dict[str | None, int | None] = {None: None}
        self.rows = self._read(names, body)

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, as it is written there."""
        positions = (self.position(name) for name in names)
        return next((self.columns[found] for found in positions if found is not None), None)

    def require(self, *names: str) -> None:
        if absent := [name for name in names if self.position(name) is None]:
            raise Refusal(
                f"{self.filename} has no column {' or '.join(map(quoted, absent))}. "
                f"Its header, in row {self.header_row}, has: {listing(self.columns)}."
            )

    def position(self, name: str | None) -> int | None:
        if name is not None and name not in self._positions:
            found = self._by_key.get(name_key(name), [])
            if len(found) > 1:
                raise Refusal(
                    f"{self.filename}, row {self.header_row}: columns {found[0] + 1} and "
                    f"{found[1] + 1} are both named {quoted(name)}. Rename or remove one."
                )
            self._positions[name] = found[0] if found else None
        return self._positions[name]

    def _read(self, header: list[str], body: Iterable[NumberedCells]) -> Iterator[Row]:
        width = len(self.columns)
        for number, cells in body:
            if number > MAX_ROWS:
                raise Refusal(f"{self.filename} has more than the limit of {MAX_ROWS:,} rows.")
            # Files that were joined end to end repeat their header.
            if cells == header or not (joined := "".join(cells)).strip():
                continue
            if "\0" in joined:
                self.problems.add(number, "holds a NUL character, which cannot be stored")
            elif joined == "```":
                self.problems.add(number, "is Markdown's code fence. Remove the ``` lines")
            elif self.is_text and "".join(cells[width:]).strip():
                self.problems.add(
                    number,
                    f"has {len(cells)} cells, but the header has {width}. "
                    "Put quotes around text that holds the separator",
                )
            else:
                yield Row(self, number, cells)
        if self.raises_at_end:
            self.problems.raise_if_any()


def unnamed_column(position: int) -> str:
    return f"column {position + 1}"


def listing(names: Iterable[str]) -> str:
    shown = [quoted(name) for name in names]
    return ", ".join(shown[:30]) + (f" and {len(shown) - 30} more" if len(shown) > 30 else "")
