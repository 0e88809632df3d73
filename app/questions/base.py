"""What every question type provides. An answer is JSON, and None is can't tell."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar, Literal

from pydantic import Field

from secondread.app.files.settings import Settings

Level = Literal["nominal", "ordinal", "interval", "masi"]

MAX_RUBRIC_LENGTH = 100_000
CANT_TELL = "cant_tell"
_CANT_TELL_SPELLINGS = {CANT_TELL, "can't tell", "can’t tell", "cant tell", "cannot tell"}


@dataclass(frozen=True)
class Shown:
    """What the reviewer saw: which run was A, and the text that spans point into."""

    candidate_first: bool = False
    text: str = ""


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    key: str | None = None
    hint: str = ""


class Question(Settings):
    type: str
    name: str = Field(default="", max_length=120)
    description: str = ""
    # Shown beside the queue's own rubric, which is for all its questions.
    rubric: str = Field(default="", max_length=MAX_RUBRIC_LENGTH)

    # Shows two runs' answers side by side.
    paired: ClassVar[bool] = False
    # Gives a number, and so can be asked of a measurement sample.
    measurable: ClassVar[bool] = False
    # One name for each input of the form. `parse` gets their values in this order.
    parts: ClassVar[tuple[str, ...]] = ("",)
    needs_text: ClassVar[bool] = False
    optional: ClassVar[bool] = False

    def parse(self, given: Sequence[str], shown: Shown) -> Any:
        """The answer in what was pressed or typed. A ValueError says what is wrong with it."""
        raise NotImplementedError

    def as_given(self, answer: Any, shown: Shown) -> list[str]:
        """The inverse of `parse`, to fill a form in again."""
        return [CANT_TELL if answer is None else str(answer)]

    def describe(self, answer: Any) -> str:
        """The answer in words, against the runs: not for a reviewer who is still blind."""
        return "can't tell" if answer is None else str(answer)

    def describe_side(self, answer: Any, run: str) -> str:
        """What the answer to a paired question says of the "baseline" or the "candidate"."""
        raise NotImplementedError

    @property
    def options(self) -> list[Option]:
        return []

    @property
    def template(self) -> str:
        """Its inputs, in `templates/questions`. With `options`, one press gives the answer."""
        return "options" if self.options else self.type

    @property
    def prompt(self) -> str:
        return self.description or self.name

    @property
    def level(self) -> Level | None:
        """The level of measurement for Krippendorff's alpha, if answers can be compared."""
        return "nominal"

    @property
    def bounds(self) -> tuple[float, float]:
        raise NotImplementedError

    def is_answer(self, answer: Any) -> bool:
        return answer is not None

    def value(self, answer: Any) -> float:
        raise NotImplementedError

    def category(self, answer: Any) -> Hashable:
        """The answer as agreement measures compare it."""
        category: Hashable = answer
        return category

    def similarity(self, one: Any, other: Any) -> float | None:
        return float(one == other)

    def consensus(self, answers: Sequence[Any]) -> Any:
        """What several answers come to, or None if they come to nothing."""
        if self.measurable:
            return fmean(map(self.value, answers))
        return commonest(answers)


def commonest(answers: Sequence[Hashable]) -> Any:
    (first, most), *others = Counter(answers).most_common(2)
    return None if others and others[0][1] == most else first


def most_gave_none(answers: Sequence[Sequence[Any]]) -> bool:
    """An empty list is an answer, so it is the final one only where most reviewers gave it."""
    return 2 * sum(not answer for answer in answers) > len(answers)


def only(given: Sequence[str]) -> str:
    filled = [text.strip() for text in given if text.strip()]
    if len(filled) != 1:
        raise ValueError("give one answer" if filled else "an answer is needed")
    return filled[0]


def says_cant_tell(text: str, *, by_letter: bool = True) -> bool:
    text = text.strip().lower()
    return text in _CANT_TELL_SPELLINGS or (by_letter and text in ("c", "?"))
