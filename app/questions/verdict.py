from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from secondread.app.files.cells import parse_verdict
from secondread.app.questions.base import CANT_TELL, Option, Question, Shown, commonest, only

OPTIONS = [Option("pass", "Pass", "p"), Option("fail", "Fail", "f")]


def read_verdict(text: str) -> str | None:
    verdict = parse_verdict(text)
    return None if verdict == CANT_TELL else verdict


class Verdict(Question):
    type: Literal["verdict"] = "verdict"
    measurable: ClassVar[bool] = True

    def parse(self, given: Sequence[str], shown: Shown) -> str | None:
        return read_verdict(only(given))

    @property
    def options(self) -> list[Option]:
        return OPTIONS

    @property
    def prompt(self) -> str:
        return self.description or f"Does this answer pass on “{self.name}”?"

    @property
    def bounds(self) -> tuple[float, float]:
        return (0.0, 1.0)

    def value(self, answer: Any) -> float:
        return float(answer == "pass")

    def consensus(self, answers: Sequence[Any]) -> Any:
        return commonest(answers)
