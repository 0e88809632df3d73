from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, Literal

from secondread import stats
from secondread.app.questions.base import CANT_TELL, Level, Shown, most_gave_none, says_cant_tell
from secondread.app.questions.choice import WithLabels


class MultiChoice(WithLabels):
    """An answer is a sorted list of label names. An empty one says that none applies."""

    type: Literal["multi_choice"] = "multi_choice"

    def parse(self, given: Sequence[str], shown: Shown) -> list[str] | None:
        if any(says_cant_tell(text, by_letter=False) for text in given):
            return None
        return sorted({self.label_named(text) for text in given if text.strip()})

    def as_given(self, answer: Any, shown: Shown) -> list[str]:
        return [CANT_TELL] if answer is None else list(answer)

    def describe(self, answer: Any) -> str:
        return super().describe(answer if answer is None else "; ".join(answer) or "none")

    @property
    def template(self) -> str:
        return self.type

    @property
    def level(self) -> Level:
        return "masi"

    def category(self, answer: Any) -> Hashable:
        return frozenset(answer)

    def similarity(self, one: Any, other: Any) -> float:
        return stats.jaccard(frozenset(one), frozenset(other))

    def consensus(self, answers: Sequence[Any]) -> list[str] | None:
        chosen = Counter(name for answer in answers for name in answer)
        alike = sorted(name for name, times in chosen.items() if 2 * times > len(answers))
        return alike if alike or most_gave_none(answers) else None
