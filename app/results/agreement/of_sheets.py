"""The agreement report of a sheet of ratings, which needs no workspace."""

from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.ratings import Ratings
from secondread.app.questions import CANT_TELL, Question
from secondread.app.questions.multi_choice import MultiChoice
from secondread.app.questions.score import Score
from secondread.app.questions.span import Span
from secondread.app.results.agreement.measures import Rated, full_figures


def report_ratings(ratings: Ratings, level: str | None = None) -> dict[str, Any]:
    """Report how far the raters of a file agree.

    With no level given: nominal for labels, ordinal for a few whole numbers, else interval.
    """
    rated = _values(ratings, level) if ratings.shape == "value" else _lists(ratings, level)
    cant_tell = len(ratings.given) - len(rated.cases)
    return {**full_figures(rated), "cant_tell": cant_tell, "read": ratings.notes}


def _lists(ratings: Ratings, level: str | None) -> Rated:
    if level not in (None, "nominal"):
        raise Refusal(f"--level {level} needs ratings that are numbers, and these are lists.")
    # The file's labels are taken as they come, so the question lists none.
    if ratings.shape == "spans":
        rated = Rated(Span.model_construct(labels=[]), "characters", texts=ratings.texts)
    else:
        rated = Rated(MultiChoice.model_construct(labels=[]), level or "masi")
    for rating in ratings.given:
        rated.add(*rating)
    return rated


def _values(ratings: Ratings, level: str | None) -> Rated:
    given = {rating.value for rating in ratings.given} - {CANT_TELL}
    numbers = _numbers(given)
    if numbers is None and level not in (None, "nominal"):
        raise Refusal(f"--level {level} needs ratings that are numbers, and these are labels.")
    question = Question(type="choice")
    answers = {value: value for value in given}
    if numbers and level != "nominal":
        low, high = min(numbers.values()), max(numbers.values())
        if level == "ratio" and low < 0:
            raise Refusal(f"--level ratio needs ratings of 0 or more, and one is {low:g}.")
        whole = all(number.is_integer() for number in numbers.values())
        question = Score(scale=(low, high if high > low else low + 1), step=float(whole))
    rated = Rated(question, level or question.level or "nominal")
    values: dict[str, Any] = numbers if numbers and isinstance(question, Score) else answers
    for case, rater, value in ratings.given:
        rated.add(case, rater, values.get(value))
    return rated


def _numbers(values: set[str]) -> dict[str, float] | None:
    try:
        numbers = {value: float(value) for value in values}
    except ValueError:
        return None
    return numbers if all(abs(number) < 1e100 for number in numbers.values()) else None
