"""Noticing that cases wait for a resolver.

A split tells a reviewer what a colleague said. Anyone may read a webhook's channel, and every
admin reads its log and the Mail page, so nothing is said while anyone is blind to the queue.
"""

from datetime import timedelta

from sqlalchemy import Select, exists, func, or_, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.labels.blind_viewers import everyones_blindfold
from secondread.app.models import (
    AWAITS_RESOLVER,
    Item,
    NoticeKind,
    Queue,
    QueueStatus,
    Reviewer,
    Source,
)
from secondread.app.models.queues import Stop
from secondread.app.notices.pending import (
    add_notice,
    last_notice,
    news_since,
    queue_notice,
    subject_of,
)
from secondread.app.queues.lock import lock_queue

AT_MOST_EVERY = timedelta(hours=4)


def sweep_splits(session: Session) -> None:
    """Add a notice for each queue whose splits have not been told of. Commits."""
    labelled = exists().where(
        Reviewer.queue_id == Queue.id, Reviewer.last_label_at > news_since(session)
    )
    for queue in session.scalars(_with_splits().where(labelled)).all():
        if _is_untold(session, queue) and may_tell_of_splits(session, queue):
            # Of several workers, one adds it.
            lock_queue(session, queue.id)
            if _is_untold(session, queue):
                add_notice(session, queue_notice(queue, NoticeKind.SPLITS))
            session.commit()


def may_tell_of_splits(session: Session, queue: Queue) -> bool:
    if session.scalar(_with_splits().where(Queue.id == queue.id)) is None:
        return False
    return not everyones_blindfold(session).hides_queue(queue)


def _with_splits() -> Select[Queue]:
    return select(Queue).where(
        Queue.status.in_([QueueStatus.OPEN, QueueStatus.CLOSED]),
        Queue.source != Source.LOCAL,
        ~Queue.deleted,
        # The notice of the one stop has said it, and after the other no rule needs them.
        or_(Queue.stopped.is_(None), Queue.stopped.not_in([Stop.SPLITS, Stop.DECIDED])),
        exists().where(Item.queue_id == Queue.id, AWAITS_RESOLVER),
    )


def _is_untold(session: Session, queue: Queue) -> bool:
    """It is said again only after further labels."""
    told = last_notice(session, subject_of(queue, NoticeKind.SPLITS))
    if told is None:
        return True
    last_label = session.scalar(
        select(func.max(Reviewer.last_label_at)).filter_by(queue_id=queue.id)
    )
    has_rested = told.created_at < clock.now() - AT_MOST_EVERY
    return has_rested and last_label is not None and last_label > told.created_at
