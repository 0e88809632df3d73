from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Literal

from secondread.app.questions.base import CANT_TELL, Option, Question, Shown
from secondread.app.questions.preference import runs_as_shown
from secondread.app.questions.verdict import OPTIONS, read_verdict

RUNS = ("baseline", "candidate")


class PairedVerdict(Question):
    """An answer is {"baseline": verdict, "candidate": verdict}, and counts only with both."""

    type: Literal["paired_verdict"] = "paired_verdict"
    paired: ClassVar[bool] = True
    measurable: ClassVar[bool] = True
    parts: ClassVar[tuple[str, ...]] = ("A", "B")

    def parse(self, given: Sequence[str], shown: Shown) -> dict[str, str | None]:
        if len(given) != 2 or not all(text.strip() for text in given):
            raise ValueError("A and B each need a verdict")
        return dict(zip(runs_as_shown(shown), map(read_verdict, given), strict=True))

    def as_given(self, answer: Any, shown: Shown) -> list[str]:
        return [(answer or {}).get(run) or CANT_TELL for run in runs_as_shown(shown)]

    def describe(self, answer: Any) -> str:
        return ", ".join(f"{run} {self.describe_side(answer, run)}" for run in RUNS)

    def describe_side(self, answer: Any, run: str) -> str:
        return super().describe((answer or {}).get(run))

    @property
    def options(self) -> list[Option]:
        return OPTIONS

    @property
    def template(self) -> str:
        return self.type

    @property
    def prompt(self) -> str:
        return self.description or f"Does each answer pass on “{self.name}”?"

    @property
    def bounds(self) -> tuple[float, float]:
        return (-1.0, 1.0)

    def is_answer(self, answer: Any) -> bool:
        return answer is not None and None not in answer.values()

    def value(self, answer: Any) -> float:
        return float(answer["candidate"] == "pass") - float(answer["baseline"] == "pass")

    def category(self, answer: Any) -> Hashable:
        return self.describe(answer)
