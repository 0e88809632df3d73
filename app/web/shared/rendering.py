"""What a page may spend on laying content out. Past that, the rest is plain text, and whole."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from markupsafe import Markup

from secondread.app.content.plain import in_a_line, indented
from secondread.app.files.image_marks import with_images_named
from secondread.app.web.shared.markdown import MARKUP, rendered

# A mark is a line, a table's cell or a character that the Markdown parser stops at.
PAGE_MARKS = 9_000
# Turns, passages, steps and images.
PAGE_ROWS = 1_500
LETTERS_PER_MARK = 40
MARKS_PER_TEXT = 5
# The parser's time on a run of brackets grows faster than its length.
MARKS_PER_BRACKET = 4
FOLD_LETTERS = 900
FOLD_LINES = 14

_MARK = re.compile(r"[\n*`|<>~_#&!\\+-]")


class Prose(NamedTuple):
    html: Markup | None
    # Why there is no HTML: "plain" text, "verbatim" as Markdown would lose something, or "costly".
    reason: str = ""


@dataclass
class Budget:
    """A page makes one, and hands it to all that it shows."""

    marks: int = PAGE_MARKS
    rows: int = PAGE_ROWS

    def shares(self, count: int) -> list["Budget"]:
        """Equal parts, so that a long input or a long answer A leaves answer B no worse off."""
        return [Budget(self.marks // count, self.rows // count) for _ in range(count)]

    def afford(self, rows: Sequence[Any]) -> int:
        """How many of them may be laid out one by one."""
        count = min(len(rows), self.rows)
        self.rows -= count
        return count

    def prose(self, text: str) -> Prose:
        if not MARKUP.search(text):
            return Prose(None, "plain")
        cost = MARKS_PER_TEXT + len(text) // LETTERS_PER_MARK
        if cost <= self.marks:
            cost += len(_MARK.findall(text)) + MARKS_PER_BRACKET * text.count("[") + _cells(text)
        if cost > self.marks:
            return Prose(None, "costly")
        self.marks -= cost
        return Prose(rendered(text), "verbatim")


def _cells(text: str) -> int:
    """Markdown fills short rows out to the width of their table."""
    blocks = [block.split("\n") for block in text.split("\n\n") if "|" in block]
    return sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)


@lru_cache(maxsize=64)
def rubric(text: str) -> Markup:
    return Budget().prose(text).html or Markup('<p class="plain">{}</p>').format(text)


def is_long(text: str) -> bool:
    return len(text) > FOLD_LETTERS or text.count("\n") > FOLD_LINES


def gist(value: Any, length: int = 120) -> str:
    """For the line that opens to all of it."""
    if isinstance(value, dict):
        text = ", ".join([f"{key}: {in_a_line(inner)}" for key, inner in value.items()])
    else:
        text = "" if value is None else in_a_line(value)
    if "](image:" in text:
        text = with_images_named(text)
    return text if len(text) <= length else text[:length] + "…"


def json_text(value: Any) -> str:
    return with_images_named(indented(value))
