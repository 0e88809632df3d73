"""What is left for a reviewer. Nothing here writes."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, bindparam, literal_column, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.limits import UNDO_WINDOW
from secondread.app.models import IS_FREE, Item, Label, Lane, Reviewer
from secondread.app.models.quick_rows import QuickSelect

_UNLABELLED = ~(
    select(Label.id)
    .where(Label.item_id == Item.id, Label.reviewer_id == bindparam("reviewer_id"), Label.standing)
    .exists()
)
_NEXT = (
    select(Item)
    .where(Item.queue_id == bindparam("queue_id"), IS_FREE, Item.lane == bindparam("lane"))
    .where(Item.turn > bindparam("after"), Item.id != bindparam("last_labelled"), _UNLABELLED)
    .order_by(Item.turn)
    # PostgreSQL would plan it anew each time for a limit that is a parameter.
    .limit(literal_column("1"))
)
_NEXT_OF_ANY = QuickSelect(_NEXT)
_HELD = (
    select(Item.id)
    .join(Reviewer, Reviewer.held_item_id == Item.id)
    .where(Reviewer.queue_id == bindparam("queue_id"), Item.wanted > 0, _UNLABELLED)
    .limit(1)
)


def first_free(
    session: Session,
    reviewer: Reviewer,
    lanes: Iterable[Lane],
    allowed: ColumnElement[bool] | None = None,
) -> tuple[Item | None, list[int]]:
    """The reviewer's next case in these lanes, and where their cursors stand once they take it."""
    cursors = list(reviewer.cursors)
    last_turn = reviewer.queue.turns
    last = reviewer.undoable_item_id or 0
    who = {"queue_id": reviewer.queue_id, "reviewer_id": reviewer.id, "last_labelled": last}
    # The case just labelled is never the next, so its changes can wait for the commit.
    if any(isinstance(row, Item) and row.id != last for row in session.dirty):
        session.flush()
    for lane in lanes:
        if cursors[lane] < last_turn:
            place = {**who, "lane": lane.value, "after": cursors[lane]}
            if allowed is None:
                item = _NEXT_OF_ANY.first(session, **place)
            else:
                item = session.scalar(_NEXT.where(allowed), place)
            cursors[lane] = item.turn if item else last_turn
            if item:
                return item, cursors
    return None, cursors


def has_work(session: Session, reviewer: Reviewer) -> bool:
    """Whether a case could still be theirs, counting those that others hold and may abandon."""
    if not (reviewer.active and reviewer.queue.is_open and reviewer.queue.wanted):
        return False
    if reviewer.at_quota:
        return False
    if reviewer.queue.stopped:
        return reviewer.held_item_id is not None
    who = {"queue_id": reviewer.queue_id, "reviewer_id": reviewer.id}
    return bool(first_free(session, reviewer, Lane)[0] or session.scalar(_HELD, who))


def cases_left(reviewer: Reviewer) -> int:
    """The most that could still come to them, boosts and later steps aside."""
    queue = reviewer.queue
    if queue.stopped:
        return int(queue.is_open and reviewer.held_item_id is not None)
    return min(queue.wanted, reviewer.room_among(queue.item_count)) if queue.is_open else 0


def can_undo(reviewer: Reviewer) -> bool:
    recent = reviewer.last_label_at and clock.now() - reviewer.last_label_at <= UNDO_WINDOW
    return bool(reviewer.undoable_item_id and recent and reviewer.queue.is_open)
