"""The forms that browsers have sent, and what each was answered.

A form is known by a secret that only its browser can reproduce. Replies can hold a new token or
an invitation link, so each is encrypted with that secret, which is not stored.
"""

import hmac
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from datetime import timedelta

from cryptography.fernet import Fernet
from sqlalchemy import Engine, delete, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.accounts import sessions
from secondread.app.models import SentForm

REPLY_LIFETIME = timedelta(minutes=10)


@dataclass(frozen=True)
class Submission:
    """Each step commits on a connection of its own, apart from whatever the form does."""

    engine: Engine
    secret: bytes

    def claim(self) -> bool:
        """Whether this is the first request to send the form. Of many at once, only one is."""
        row = {"digest": self.digest, "expires_at": clock.now() + sessions.LIFETIME}
        try:
            with self.engine.begin() as connection:
                connection.execute(insert(SentForm).values(row))
        except IntegrityError:
            return False
        return True

    def release(self) -> None:
        with self.engine.begin() as connection:
            connection.execute(delete(SentForm).filter_by(digest=self.digest))

    def finish(self, reply: bytes) -> None:
        row = {"reply": self._cipher.encrypt(reply).decode(), "answered_at": clock.now()}
        with self.engine.begin() as connection:
            connection.execute(update(SentForm).filter_by(digest=self.digest).values(row))

    def is_under_way(self) -> bool:
        unanswered = select(SentForm.digest).filter_by(digest=self.digest, answered_at=None)
        with self.engine.connect() as connection:
            return connection.scalar(unanswered) is not None

    def is_claimed(self) -> bool:
        with self.engine.connect() as connection:
            return bool(connection.scalar(select(SentForm.digest).filter_by(digest=self.digest)))

    def recent_reply(self) -> bytes | None:
        own = select(SentForm.reply).filter_by(digest=self.digest)
        with self.engine.connect() as connection:
            reply = connection.scalar(
                own.where(SentForm.answered_at > clock.now() - REPLY_LIFETIME)
            )
        return self._cipher.decrypt(reply) if reply else None

    @property
    def digest(self) -> str:
        return hmac.digest(self.secret, b"digest", "sha256").hex()

    @property
    def _cipher(self) -> Fernet:
        return Fernet(urlsafe_b64encode(hmac.digest(self.secret, b"cipher", "sha256")))


def forget_old_replies(session: Session) -> None:
    old = update(SentForm).where(SentForm.answered_at < clock.now() - REPLY_LIFETIME)
    session.execute(old.where(SentForm.reply.is_not(None)).values(reply=None))
