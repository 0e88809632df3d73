"""Local samples: drawn and labelled on the command line, and never the workspace's evidence."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict
from secondread.app.labels import leases
from secondread.app.labels.case_state import Answers
from secondread.app.models import (
    CaseState,
    Item,
    Label,
    Queue,
    QueueKind,
    QueueStatus,
    Resolution,
    Reviewer,
    Source,
)
from secondread.app.names import clean_name
from secondread.app.queues.lock import lock_queue
from secondread.app.review.resolutions import add_resolution
from secondread.app.runs.suite import Suite


def flagged_queue(session: Session, suite: Suite, question_type: str) -> Queue | None:
    """Of this very run: what is flagged depends on its scores, and not only on its answers."""
    return session.scalar(
        select(Queue)
        .filter_by(source=Source.LOCAL, kind=QueueKind.FLAGGED, status=QueueStatus.OPEN)
        .filter_by(run=suite.run, baseline=suite.baseline, criterion=suite.criterion)
        .filter_by(question_type=question_type)
    )


def items_to_label(
    session: Session, queue: Queue, reviewer: Reviewer | None, *, second_opinion: bool
) -> list[int]:
    """The cases that nobody has labelled, or for a second opinion, that this reviewer has not."""
    if queue.stopped and not second_opinion:
        return []
    query = select(Item.id).filter_by(queue_id=queue.id, erased=False).order_by(Item.id)
    if not second_opinion:
        query = query.where(Item.wanted > 0)
    if reviewer:
        own = select(Label.id).filter_by(item_id=Item.id, reviewer_id=reviewer.id, standing=True)
        query = query.where(~own.exists())
    return list(session.scalars(query))


def take(session: Session, reviewer: Reviewer, item_id: int | None) -> Item | None:
    """Hold that case, which times its label, or with None let go. Commits."""
    lock_queue(session, reviewer.queue_id)
    leases.release(session, reviewer)
    item = session.get(Item, item_id) if item_id else None
    if item:
        leases.hold(reviewer, item)
    session.commit()
    return item


def settle(
    session: Session, queue: Queue, item: Item, answers: Answers, name: str, note: str
) -> None:
    """Resolve a split. Names prove nothing here, so one of its reviewers may do it."""
    lock_queue(session, queue.id)
    if queue.source != Source.LOCAL or item.state != CaseState.SPLIT:
        raise Conflict("That case does not wait for a resolution.")
    name = clean_name(name, "resolver")
    add_resolution(session, queue, item, Resolution(local_name=name, answers=answers, note=note))
