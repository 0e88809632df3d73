"""What the readers of ratings are given, and what they hand back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from secondread.app.files.text_rows import Quotes

# A rating is one value, a list of labels, or a list of spans as the span question has them.
Shape = Literal["value", "set", "spans"]


@dataclass(frozen=True)
class RatingOptions:
    """What a user can say about the file. Each is needed only where the file is ambiguous."""

    # One column, or several as doc+system.
    case_column: str | None = None
    rater_column: str | None = None
    value_column: str | None = None
    # Only these raters are read: columns of a wide sheet, and otherwise names.
    raters: Sequence[str] = ()
    question: str | None = None
    # Each row is a rater, and each column a case.
    transpose: bool = False
    # Words that are ratings, and words that stand for none, whatever they usually mean.
    labels: Sequence[str] = ()
    missing: Sequence[str] = ()
    sheet: str | None = None
    quotes: Quotes | None = None
    encoding: str | None = None


class Answer(NamedTuple):
    """A rating as it was written."""

    row: int
    case: str
    rater: str
    value: Any


@dataclass
class Answers:
    answers: list[Answer] = field(default_factory=list)
    shape: Shape = "value"
    # For spans: the text of each case.
    texts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
