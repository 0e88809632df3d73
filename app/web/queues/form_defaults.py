"""What the queue form suggests for a run, and how that follows when another run is chosen."""

from secondread.app.models import Run
from secondread.app.runs.criterion_defaults import usual_criterion
from secondread.app.web.shared.forms import forget_typed, text_of

USUAL_SAMPLE = 100
FIRST_QUESTION = ("criterion", "question", "scale_low", "scale_high")


def usual_sample(run: Run) -> str:
    return str(min(USUAL_SAMPLE, run.answered_count) or "")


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
