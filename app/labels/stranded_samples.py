"""Samples that cannot go on, because reviewers who are part of them were deactivated."""

from dataclasses import dataclass

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from secondread.app.labels.shortage import unfillable
from secondread.app.models import Account, Queue, QueueStatus, Reviewer, Source
from secondread.app.queues.settings import settings_of
from secondread.app.wording import counted, examples

_DEACTIVATED = (
    select(Reviewer)
    .join(Account)
    .where(Reviewer.queue_id == bindparam("queue_id"), ~Account.active)
    .order_by(Reviewer.id)
)


@dataclass(frozen=True)
class Stranding:
    """A stranded sample draws no further round."""

    sentence: str
    # False if the cases already drawn can still get all their labels.
    unfinishable: bool


def deactivated_reviewers(session: Session, queue: Queue) -> list[Reviewer]:
    return list(session.scalars(_DEACTIVATED, {"queue_id": queue.id}))


def stranding_of(session: Session, queue: Queue) -> Stranding | None:
    if not (queue.is_open and queue.is_measurement and queue.source == Source.MEMBERS):
        return None
    gone = deactivated_reviewers(session, queue)
    if not gone:
        return None
    settings = settings_of(queue)
    short = unfillable(session, queue)
    left = [one for one in queue.reviewers if one not in gone]
    has_quotas = any(one.quota is not None for one in left)
    # Otherwise only cases that all who are left could not tell go short, which stops nothing.
    too_few = len(left) < settings.most_due or has_quotas
    if len(left) >= settings.due and not (short and too_few):
        return None
    names = examples([one.name for one in gone])
    cause = f"{names} {'is' if len(gone) == 1 else 'are'} deactivated"
    effect = "can draw no more cases"
    if short:
        effect += f", and at least {counted(short, 'label')} due in it cannot be given"
    ways = f"Open a new queue with other reviewers, or reactivate {names}"
    if has_quotas and len(left) >= settings.most_due:
        ways += ", or raise a quota"
    return Stranding(
        f"{cause}, so the sample “{queue.name}” (queue {queue.id}) {effect}. {ways}.", bool(short)
    )


def stranded_samples(session: Session, account: Account) -> dict[Queue, Stranding]:
    """Those of which this account is a reviewer."""
    theirs = select(Queue).join(Reviewer).where(Reviewer.account_id == account.id)
    queues = session.scalars(theirs.where(Queue.status == QueueStatus.OPEN).order_by(Queue.id))
    return {queue: found for queue in queues.all() if (found := stranding_of(session, queue))}
