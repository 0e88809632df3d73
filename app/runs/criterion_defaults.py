"""What a draft policy and a new queue both start from, so that the one reads the other."""

from secondread.app.models import Criterion, Run


def usual_criterion(run: Run) -> str:
    """The run's first pass/fail criterion, or else its first."""
    if run.criteria:
        return min(run.criteria, key=lambda criterion: criterion.numeric).name
    return "correct" if run.answered_count else "label"


def people_scale(criterion: Criterion | None) -> tuple[float, float]:
    """The judge's own scale, unless it has too few whole points for people to choose among."""
    scale = criterion.scale if criterion else None
    return (scale[0], scale[1]) if scale and scale[1] - scale[0] > 1 else (1, 5)
