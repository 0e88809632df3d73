"""The labelled cases on which a judge and people differ."""

from dataclasses import dataclass

from sqlalchemy import func
from sqlalchemy.orm import Session

from secondread.app.models import Case, Criterion, Item, ItemValue, Queue, Score
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.settings import settings_of
from secondread.app.results.case_values import ReviewedCase, reviewed
from secondread.app.runs.suite import Suite

# Of the range. A point on a scale of 1 to 5 is a difference, and a few of 100 are not.
SMALLEST_GAP = 0.2
PAGE_SIZE = 25


@dataclass(frozen=True)
class Difference:
    case: Case
    score: Score
    review: ReviewedCase


def differences(
    session: Session, scored: Criterion, queue: Queue, blindfold: Blindfold, start: int = 0
) -> tuple[list[Difference], int]:
    """A page of them, and how many there are. The widest come first, then the fails it missed."""
    low, high = scored.bounds or (0, 1)
    bottom, top = settings_of(queue).question_named(scored.name).bounds
    gap = (Score.value - low) / (high - low) - (ItemValue.value - bottom) / (top - bottom)
    found = Suite(scored.run, None, scored.name).select_drawn(queue, Item.id, Case, Score)
    found = found.where(blindfold.shows_item(), func.abs(gap) >= SMALLEST_GAP - 1e-9)
    total = session.scalar(found.with_only_columns(func.count(Item.id))) or 0
    ordered = found.order_by(func.abs(gap).desc(), gap.desc(), Case.position)
    rows = session.execute(ordered.offset(start).limit(PAGE_SIZE)).all()
    reviews = {one.item.id: one for one in reviewed(session, [row[0] for row in rows])}
    return [Difference(case, score, reviews[item_id]) for item_id, case, score in rows], total
