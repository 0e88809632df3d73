"""A lease keeps a place on one case for one reviewer. The caller holds the queue's lock."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Conflict
from secondread.app.labels.lanes import set_places
from secondread.app.models import Item, Queue, QueueStatus, Reviewer
from secondread.app.queues.lock import lock_queue

LEASE = timedelta(minutes=10)


def hold(reviewer: Reviewer, item: Item) -> None:
    queue = reviewer.queue
    reviewer.held_item_id = item.id
    reviewer.held_since = clock.now()
    set_places(queue, item, wanted=item.wanted, leases=item.leases + 1)
    mark_shown(queue)


def release(session: Session, reviewer: Reviewer) -> None:
    if reviewer.held_item_id is not None:
        item = session.get_one(Item, reviewer.held_item_id)
        reviewer.held_item_id = reviewer.held_since = None
        set_places(reviewer.queue, item, wanted=item.wanted, leases=item.leases - 1)


def release_expired(session: Session, queue: Queue) -> None:
    """Called only when someone needs the cases, so a slow reviewer keeps theirs until then."""
    overdue = (Reviewer.queue_id == queue.id, Reviewer.held_since < clock.now() - LEASE)
    for reviewer in session.scalars(select(Reviewer).where(*overdue)).all():
        release(session, reviewer)


def someone_is_at_work(queue: Queue) -> bool:
    return any(one.held_since and one.held_since >= clock.now() - LEASE for one in queue.reviewers)


def mark_shown(queue: Queue) -> None:
    """For wherever a queue's cases are shown or exported: from then on it cannot be voided."""
    if queue.shown_at is None:
        queue.shown_at = clock.now()


def commit_as_shown(session: Session, queue: Queue) -> None:
    """Before a long read of its cases, which must not hold the lock. This takes it itself."""
    if queue.shown_at is None:
        lock_queue(session, queue.id)
        if queue.status == QueueStatus.VOID:
            raise Conflict("This queue is void, so its cases are shown nowhere.")
        mark_shown(queue)
    session.commit()
