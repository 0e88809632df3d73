"""The ratings that a tracing tool holds of a trace, as its case's scores."""

from typing import Any, Literal, NamedTuple

from secondread.app.files.exports.remarks import Remark
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.files.run_columns import criterion_name
from secondread.app.files.score_values import score_value


class Rating(NamedTuple):
    name: str
    value: Any
    # Who gave it, where the tool says.
    by: Literal["code", "model", "person"] | None = None
    reason: str | None = None
    # It rates the whole trace, whichever span carries it.
    is_of_the_trace: bool = False


_JUDGES = {"model": "LLM evaluator", "person": "annotators"}


def add_scores(case: CaseRecord, ratings: list[tuple[str | None, Rating]]) -> set[Remark]:
    """Each rating comes with the name of the step that it rates, or None for the answer."""
    remarks = set()
    given: dict[str, list[ScoreRecord]] = {}
    for part, rating in ratings:
        name = criterion_name(rating.name) or "score"
        if part and not rating.is_of_the_trace:
            name = f"{criterion_name(part)}.{name}"
        # People rate the traces that they pick, so theirs is neither a sample nor a model's score.
        if rating.by == "person":
            name += "_human"
            remarks.add(Remark.BY_PEOPLE)
        try:
            value = score_value(rating.value)
        except ValueError:
            case.metadata[name] = rating.value
            remarks.add(Remark.NOT_A_SCORE)
            continue
        score = ScoreRecord(value, _JUDGES.get(rating.by or ""), reason=rating.reason)
        score.deterministic = rating.by == "code"
        given.setdefault(name, []).append(score)
    for name, scores in given.items():
        case.scores[name] = next((one for one in scores if not one.deterministic), scores[0])
        if len({score.value for score in scores}) > 1:
            case.scores[name].value = None
            remarks.add(Remark.SCORES_DIFFER)
    return remarks
