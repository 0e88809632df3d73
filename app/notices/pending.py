"""Notices that wait to be announced. Each is written in the transaction of its cause."""

from datetime import datetime, timedelta

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.limits import UNDO_WINDOW
from secondread.app.models import Notice, NoticeKind, Queue, Reviewer, Source
from secondread.app.models.workspace_settings import read_setting
from secondread.app.queues.stops import stop_sentence

NEWS_FOR = timedelta(days=7)


def add_notice(session: Session, notice: Notice) -> None:
    """It is due once no label given so far can be undone by someone who reads it."""
    undoable = select(func.max(Reviewer.last_label_at)).join(Queue)
    undoable = undoable.where(
        Queue.project_id == notice.project_id, Reviewer.undoable_item_id.is_not(None)
    )
    last_label = session.scalar(undoable)
    notice.due_at = last_label + UNDO_WINDOW if last_label else clock.now()
    session.add(notice)


def drop_pending(session: Session, subject: str) -> None:
    session.execute(delete(Notice).where(Notice.subject == subject, Notice.due_at.is_not(None)))


def last_notice(session: Session, subject: str) -> Notice | None:
    return session.scalar(
        select(Notice).filter_by(subject=subject).order_by(Notice.id.desc()).limit(1)
    )


def due_notices() -> Select[Notice]:
    return select(Notice).where(Notice.due_at <= clock.now())


def news_since(session: Session) -> datetime:
    """What happened before this is old: a week ago, or the upgrade that brought notices."""
    upgraded = read_setting(session, "notices_since")
    a_while_ago = clock.now() - NEWS_FOR
    return max(a_while_ago, datetime.fromisoformat(upgraded)) if upgraded else a_while_ago


def queue_notice(queue: Queue, kind: NoticeKind) -> Notice:
    return Notice(
        project_id=queue.project_id,
        run_id=queue.run_id,
        baseline_id=queue.baseline_id,
        queue_id=queue.id,
        subject=subject_of(queue, kind),
        kind=kind,
    )


def subject_of(queue: Queue, kind: NoticeKind) -> str:
    return f"{kind}:{queue.id}"


def notice_stop(session: Session, queue: Queue) -> None:
    """For a queue that has just stopped or gone on. The caller holds the lock."""
    if queue.source == Source.LOCAL:
        return
    drop_pending(session, subject_of(queue, NoticeKind.STOPPED))
    if queue.stopped:
        notice = queue_notice(queue, NoticeKind.STOPPED)
        notice.outcome = queue.stopped
        notice.advice = stop_sentence(queue)
        add_notice(session, notice)
