"""Turning a project's due notices into emails and webhook messages, each exactly once."""

from datetime import datetime, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.accounts.queries import active_accounts
from secondread.app.background import enqueue
from secondread.app.models import Notice, NoticeKind, Project
from secondread.app.notices.pending import drop_pending, due_notices
from secondread.app.notices.splits import may_tell_of_splits
from secondread.app.notices.webhooks import add_delivery, webhooks_of
from secondread.app.projects import lock_project

MAIL_EVERY = timedelta(minutes=10)
# An email that is due sooner than this could be written before our commit.
JOIN_MARGIN = timedelta(seconds=30)


def announce_due(session: Session, project: Project) -> None:
    """In the caller's transaction, so a worker that is killed has announced all or nothing."""
    due = due_notices().filter_by(project_id=project.id).order_by(Notice.id)
    notices = session.scalars(due).all()
    passed = [notice for notice in notices if not _still_holds(session, notice)]
    # One announcer at a time, so that they agree on the next email.
    lock_project(session, project)
    for notice in passed:
        drop_pending(session, notice.subject)
    claim = update(Notice).where(
        Notice.id.in_(notice.id for notice in notices), Notice.due_at.is_not(None)
    )
    claimed = sorted(session.scalars(claim.values(due_at=None).returning(Notice.id)))
    if not claimed:
        return
    for webhook in webhooks_of(session, project):
        for notice_id in claimed:
            add_delivery(session, webhook, notice_id)
    mail_at = _next_email(session, project)
    session.execute(update(Notice).where(Notice.id.in_(claimed)).values(mail_at=mail_at))


def _still_holds(session: Session, notice: Notice) -> bool:
    queue = notice.queue
    runs = filter(None, [notice.run, notice.baseline])
    if any(run.deleted_at for run in runs) or (queue and queue.deleted):
        return False
    if queue and notice.kind == NoticeKind.STOPPED:
        return queue.is_open
    if queue and notice.kind == NoticeKind.SPLITS:
        return may_tell_of_splits(session, queue)
    return True


def _next_email(session: Session, project: Project) -> datetime:
    """The time of the email that is waiting to leave, or of a new one."""
    now = clock.now()
    last = session.scalar(select(func.max(Notice.mail_at)).filter_by(project_id=project.id))
    if last and last > now + JOIN_MARGIN:
        return last
    mail_at = max(now, last + MAIL_EVERY) if last else now
    about = {"project_id": project.id, "mail_at": mail_at.isoformat()}
    for account in active_accounts(session):
        if account.is_admin and account.notice_emails:
            enqueue(session, "send_notices", account_id=account.id, **about).run_after = mail_at
    return mail_at
