import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from secondread.app.files.cells import parse_number
from secondread.app.questions.base import (
    CANT_TELL,
    Level,
    Option,
    Question,
    Shown,
    only,
    says_cant_tell,
)

MOST_BUTTONS = 11
# A scale that reaches this has no end on that side.
ENDLESS = 1e9


class Score(Question):
    type: Literal["score"] = "score"
    scale: tuple[float, float]
    # Whole points by default, and any number on a scale such as 0 to 1. Zero allows any number.
    step: float | None = Field(None, ge=0)
    min_label: str = ""
    max_label: str = ""

    measurable: ClassVar[bool] = True

    @model_validator(mode="after")
    def _settle_step(self) -> Self:
        low, high = self.scale
        if low >= high:
            raise ValueError("a scale is [lowest, highest], such as [1, 5]")
        if self.step is None:
            has_whole_points = low.is_integer() and high.is_integer() and high - low > 1
            self.step = 1.0 if has_whole_points else 0.0
        return self

    def parse(self, given: Sequence[str], shown: Shown) -> float | None:
        text = only(given)
        if says_cant_tell(text):
            return None
        point = parse_number(text)
        low, high = self.scale
        if not low <= point <= high:
            raise ValueError(f"{text} is off the scale of {self.range_in_words}")
        steps = (point - (low if low > -ENDLESS else 0)) / self.step if self.step else 0
        if not math.isclose(steps, round(steps), abs_tol=1e-6):
            raise ValueError(
                f"{text} is off the scale of {self.range_in_words} in steps of {self.step:g}"
            )
        return point

    def as_given(self, answer: Any, shown: Shown) -> list[str]:
        return [CANT_TELL if answer is None else f"{answer:.10g}"]

    def describe(self, answer: Any) -> str:
        return super().describe(answer if answer is None else f"{answer:.10g}")

    @property
    def has_few_points(self) -> bool:
        low, high = self.scale
        return self.step == 1 and high - low < MOST_BUTTONS

    @property
    def is_open_ended(self) -> bool:
        return max(map(abs, self.scale)) >= ENDLESS

    @property
    def range_in_words(self) -> str:
        low, high = self.scale
        if high >= ENDLESS:
            return f"{low:g} or more" if low > -ENDLESS else "any number"
        return f"{low:g} to {high:g}" if low > -ENDLESS else f"up to {high:g}"

    @property
    def options(self) -> list[Option]:
        """Buttons, where a digit can press each. Other scales are typed."""
        low, high = self.scale
        if not (self.has_few_points and low >= 0 and high <= 9 and low.is_integer()):
            return []
        ends = {low: self.min_label, high: self.max_label}
        points = range(int(low), int(high) + 1)
        return [Option(str(point), str(point), str(point), ends.get(point, "")) for point in points]

    @property
    def prompt(self) -> str:
        if self.is_open_ended:
            return super().prompt
        return self.description or f"Score “{self.name}” from {self.range_in_words}."

    @property
    def level(self) -> Level:
        return "ordinal" if self.has_few_points else "interval"

    @property
    def bounds(self) -> tuple[float, float]:
        return self.scale

    def value(self, answer: Any) -> float:
        return float(answer)

    def similarity(self, one: Any, other: Any) -> float:
        if self.is_open_ended:
            # There is no range to measure a difference against.
            return float(one == other)
        return 1 - abs(float(one - other)) / (self.scale[1] - self.scale[0])
