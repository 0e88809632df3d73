"""The agreement report of a sheet of ratings, which needs no workspace."""

from collections.abc import Sequence
from typing import Any

from app.errors import Refusal
from app.files.ratings import Rating
from app.questions import CANT_TELL, Question
from app.questions.score import Score
from app.results.reliability import Rated, full_figures


def report_ratings(ratings: Sequence[Rating], level: str | None = None) -> dict[str, Any]:
    """With no level given: nominal for labels, ordinal for a few whole numbers, else interval."""
    given = {rating.value for rating in ratings} - {CANT_TELL}
    numbers = _numbers(given)
    if numbers is None and level not in (None, "nominal"):
        raise Refusal(f"--level {level} needs ratings that are numbers, and these are labels.")
    question, answers = Question(type="choice"), {value: value for value in given}
    if numbers and level != "nominal":
        low, high = min(numbers.values()), max(numbers.values())
        if level == "ratio" and low < 0:
            raise Refusal(f"--level ratio needs ratings of 0 or more, and one is {low:g}.")
        whole = all(number.is_integer() for number in numbers.values())
        question = Score(scale=(low, high if high > low else low + 1), step=float(whole))
    rated = Rated(question, level or question.level or "nominal")
    values: dict[str, Any] = numbers if numbers and isinstance(question, Score) else answers
    for case, rater, value in ratings:
        rated.add(case, rater, values.get(value))
    return {**full_figures(rated), "cant_tell": len(ratings) - len(rated.cases)}


def _numbers(values: set[str]) -> dict[str, float] | None:
    try:
        numbers = {value: float(value) for value in values}
    except ValueError:
        return None
    return numbers if all(abs(number) < 1e100 for number in numbers.values()) else None
