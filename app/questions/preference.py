from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from secondread.app.questions.base import CANT_TELL, Option, Question, Shown, only, says_cant_tell

_VALUES = {"candidate": 1.0, "tie": 0.0, "baseline": -1.0}


def runs_as_shown(shown: Shown) -> tuple[str, str]:
    """The runs behind A and B."""
    return ("candidate", "baseline") if shown.candidate_first else ("baseline", "candidate")


class Preference(Question):
    type: Literal["preference"] = "preference"
    paired: ClassVar[bool] = True
    measurable: ClassVar[bool] = True

    def parse(self, given: Sequence[str], shown: Shown) -> str | None:
        text = only(given)
        if says_cant_tell(text):
            return None
        first, second = runs_as_shown(shown)
        meanings = {"a": first, "b": second, "tie": "tie", "t": "tie", "=": "tie"}
        if text.lower() not in meanings:
            raise ValueError(f"'{text}' is not A, B, tie or can't tell")
        return meanings[text.lower()]

    def as_given(self, answer: Any, shown: Shown) -> list[str]:
        first, second = runs_as_shown(shown)
        return [{first: "a", second: "b", "tie": "tie", None: CANT_TELL}[answer]]

    def describe_side(self, answer: Any, run: str) -> str:
        if answer in runs_as_shown(Shown()):
            return "preferred" if answer == run else ""
        return self.describe(answer)

    @property
    def options(self) -> list[Option]:
        return [Option("a", "A", "a"), Option("b", "B", "b"), Option("tie", "Tie", "t")]

    @property
    def prompt(self) -> str:
        return self.description or f"Which answer is better on “{self.name}”?"

    @property
    def bounds(self) -> tuple[float, float]:
        return (-1.0, 1.0)

    def value(self, answer: Any) -> float:
        return _VALUES[answer]
