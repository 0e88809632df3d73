"""How long the requests that the worker answers are kept, with their bodies."""

from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.models import LongRequest
from secondread.app.uploads import discard_upload

REPLY_LIFETIME = timedelta(hours=1)


def expire_replies(session: Session) -> None:
    """Any of them could be an export of what is being removed."""
    answered = update(LongRequest).where(LongRequest.reply.is_not(None))
    session.execute(answered.values(expires_at=clock.now()))


def discard_expired(session: Session) -> None:
    """Commits."""
    expired = select(LongRequest.id, LongRequest.body_id)
    for own_id, body_id in session.execute(
        expired.where(LongRequest.expires_at <= clock.now())
    ).all():
        if body_id:
            discard_upload(session, body_id)
        session.execute(delete(LongRequest).filter_by(id=own_id))
        session.commit()
