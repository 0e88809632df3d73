"""Deactivating an account, which touches its queues too."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.accounts.authority import end_access
from secondread.app.labels import leases
from secondread.app.models import Account, Reviewer
from secondread.app.queues.lock import lock_queue


def deactivate_account(session: Session, account: Account, by: Account | None) -> None:
    """Their labels stay. Every way in ends, and the cases that they hold go to others."""
    end_access(session, account, by)
    holding = select(Reviewer).filter_by(account_id=account.id).order_by(Reviewer.queue_id)
    for reviewer in session.scalars(holding.where(Reviewer.held_item_id.is_not(None))).all():
        lock_queue(session, reviewer.queue_id)
        leases.release(session, reviewer)
