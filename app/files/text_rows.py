"""The rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, tee
from typing import Literal

from secondread.app.errors import Refusal
from secondread.app.files.ambiguity import Ambiguity
from secondread.app.files.rows import NumberedCells
from secondread.app.files.safe_cells import unguarded
from secondread.app.files.sources import MAX_RECORD_CHARACTERS

# Whether quotes enclose cells, as in CSV, or are text like any other, as in many TSV files.
Quotes = Literal["enclose", "text"]

_QUOTES = {"text": "Quotes are part of the text", "enclose": "Quotes enclose a cell"}

csv.field_size_limit(MAX_RECORD_CHARACTERS)


def text_rows(
    open_lines: Callable[[], Iterator[str]],
    filename: str,
    separator: str,
    quotes: Quotes | None,
    strict: bool = True,
) -> Iterator[NumberedCells]:
    """Unless `strict`, broken quotes are let through, to see whether the separator is right."""
    lines = open_lines()
    first = next(lines, "")
    # Excel takes such a line as a hint, and does not show it as a row.
    if not re.fullmatch(r'"?sep=."?\s*', first, re.IGNORECASE):
        lines = chain([first], lines)
    lines, copies = tee(lines)
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if quotes == "text" else csv.QUOTE_MINIMAL,
        skipinitialspace=quotes != "text",
        strict=strict,
    )
    number = lines_read = widest = 0
    try:
        for number, cells in enumerate(reader, 1):
            own_lines = list(islice(copies, reader.line_num - lines_read))
            lines_read = reader.line_num
            may_swallow = len(own_lines) > 1 and strict and not quotes
            if may_swallow and _are_rows(
                own_lines, separator, widest if len(cells) == widest else 0
            ):
                raise Ambiguity(
                    f"{filename}, row {number}: a quote opens here, and makes one cell of "
                    f"{len(own_lines):,} lines that each look like a row.",
                    "quotes",
                    _QUOTES,
                )
            widest = max(widest, len(cells))
            written = "".join(own_lines)
            if separator + "  " in written or written.startswith("  "):
                cells = _with_indents(cells, own_lines, separator)
            yield number, [unguarded(cell) for cell in cells] if "'" in written else cells
    except csv.Error as error:
        if not strict:
            return
        cause = f"{filename}, row {number + 1}: a quote is not closed where its cell ends."
        if separator == "\t" and not quotes:
            raise Ambiguity(cause, "quotes", {"text": _QUOTES["text"]}) from error
        raise Refusal(
            f'{cause} Put quotes around the whole cell, and write a quote inside it as "".'
        ) from error


def _are_rows(lines: list[str], separator: str, fills: int) -> bool:
    """Whether the lines of one quoted record would each be a row, were its quotes only text.

    `fills` is the table's width if the record has just that many cells. Narrower lines are then
    its parts.
    """
    first, *others = (line.split(separator) for line in lines if line.strip())
    if len(first) < fills:
        return False
    alike = [cells for cells in others if len(cells) == len(first) > 1 and cells[0].strip()]
    if separator == "\t":
        return bool(alike)
    # Prose has commas, so here the lines must also start with ids of one pattern.
    patterns = {re.sub("[0-9]+", "0", cells[0]) for cells in (first, *alike)}
    return len(alike) == len(others) > 0 and len(patterns) == 1 and "0" in patterns.pop()


def _with_indents(cells: list[str], lines: list[str], separator: str) -> list[str]:
    """Put back the spaces that were skipped in search of an opening quote, where none came."""
    spaced = next(csv.reader(lines, delimiter=separator))
    if len(spaced) != len(cells):
        return cells
    return [
        whole if whole.lstrip(" ") == cell else cell
        for whole, cell in zip(spaced, cells, strict=True)
    ]
