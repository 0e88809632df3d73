"""What the queue form suggests for a run, and how that follows when another run is chosen."""

from typing import NamedTuple

from flask import request

from secondread.app.models import Run
from secondread.app.runs.criterion_defaults import people_scale, usual_criterion
from secondread.app.web.shared.forms import forget_typed, text_of

USUAL_SAMPLE = 100
FIRST_QUESTION = ("criterion", "question", "scale_low", "scale_high")


def usual_sample(run: Run) -> str:
    return str(min(USUAL_SAMPLE, run.answered_count) or "")


class Suggestion(NamedTuple):
    """What a question's fields start as, unless the address or the sent form has them."""

    type: str
    name: str
    scale: tuple[float, float]


def first_question(run: Run) -> Suggestion:
    usual = usual_criterion(run)
    named = request.form.get("criterion") or request.args.get("criterion")
    criterion = run.criterion(named) or run.criterion(usual)
    if request.args.get("baseline"):
        kind = "preference"
    elif not run.answered_count:
        kind = "choice"
    else:
        kind = criterion.question_type if criterion else "verdict"
    return Suggestion(kind, usual, people_scale(criterion))


def further_question(run: Run) -> Suggestion:
    """A further criterion is asked as the first is, on the next of the run's own."""
    scale = first_question(run).scale
    if request.form.get("kind") != "measurement":
        return Suggestion("choice", "", scale)
    typed = set(request.form.values())
    unused = (one.name for one in run.criteria if one.name not in typed)
    return Suggestion(request.form.get("question", "verdict"), next(unused, ""), scale)


def follow_run(previous: Run, run: Run) -> set[str]:
    """Take out of the sent form what suited only the previous run, so that it shows afresh.

    What was typed by hand stays. Returns the names of the fields that will change.
    """
    criterion = text_of("criterion")
    stale: set[str] = set()
    before, after = previous.criterion(criterion), run.criterion(criterion)
    suggested = before is not None or criterion == usual_criterion(previous)
    if before and after:
        if (before.numeric, before.scale) != (after.numeric, after.scale):
            stale |= set(FIRST_QUESTION) - {"criterion"}
    elif suggested and not after and criterion != usual_criterion(run):
        stale |= set(FIRST_QUESTION)
    if text_of("question") not in ("verdict", "score"):
        stale -= {"question"}
    if text_of("sample") == usual_sample(previous) != usual_sample(run):
        stale.add("sample")
    forget_typed(stale)
    return stale
