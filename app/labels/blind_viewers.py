"""The one place that says what a viewer may not see.

While someone could still be given a case of a blind queue, all of that queue's cases are hidden
from them, in every run that holds the same answer, and so are the figures of those runs. While
a queue can still grow by itself, so is every case that it could draw.
"""

from sqlalchemy import Select, exists, select, update
from sqlalchemy.orm import Session, contains_eager

from secondread.app.labels.availability import can_undo, has_work
from secondread.app.models import (
    Account,
    Label,
    Queue,
    QueueKind,
    QueueStatus,
    Reviewer,
)
from secondread.app.queues.blindfold import Blindfold


def blindfold_of(session: Session, viewer: Account) -> Blindfold:
    """Ask before showing anything but a blind case, and commit afterwards.

    A reviewer who has finished, and now looks, gives up the undo of their last label. So does an
    admin whose last label met someone else's, because a decision's counts say if the two agree.
    """
    assignments = session.scalars(_assignments().where(Reviewer.account_id == viewer.id)).all()
    blind = []
    for reviewer in assignments:
        if working := has_work(session, reviewer):
            blind.append(reviewer.queue)
        if can_undo(reviewer) and (not working or (viewer.is_admin and _met(session, reviewer))):
            session.execute(
                update(Reviewer).filter_by(id=reviewer.id).values(undoable_item_id=None)
            )
    growing = [reviewer.queue for reviewer in assignments if reviewer.queue.grows_by_itself]
    return Blindfold(tuple(blind), tuple(growing))


def everyones_blindfold(session: Session) -> Blindfold:
    """What is hidden from anyone at all, for words whose readers are not known."""
    assignments = session.scalars(_assignments().join(Reviewer.account).where(Account.active)).all()
    blind = {reviewer.queue for reviewer in assignments if has_work(session, reviewer)}
    growing = {reviewer.queue for reviewer in assignments if reviewer.queue.grows_by_itself}
    return Blindfold(tuple(blind), tuple(growing))


def _assignments() -> Select[Reviewer]:
    """To queues that are open and blind."""
    return (
        select(Reviewer)
        .join(Queue)
        .options(contains_eager(Reviewer.queue))
        .where(Reviewer.active, Queue.status == QueueStatus.OPEN, Queue.kind != QueueKind.FLAGGED)
    )


def _met(session: Session, reviewer: Reviewer) -> bool:
    """Whether someone else has labelled their last case of a measurement sample too."""
    others = (Label.item_id == reviewer.undoable_item_id, Label.reviewer_id != reviewer.id)
    shared = select(exists().where(*others, Label.standing))
    return reviewer.queue.is_measurement and bool(session.scalar(shared))
