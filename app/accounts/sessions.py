"""Signed-in browsers. Each has a row, so that signing out ends a copied cookie too."""

from datetime import timedelta
from secrets import token_urlsafe

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.accounts.tokens import token_digest
from secondread.app.models import Account, SignIn
from secondread.app.models.quick_rows import QuickSelect

LIFETIME = timedelta(days=30)

_BY_TOKEN = QuickSelect(
    select(Account)
    .join(SignIn)
    .where(SignIn.digest == bindparam("digest"), SignIn.expires_at > bindparam("now"))
    .where(Account.active)
)


def open_session(session: Session, account: Account) -> str:
    """The token for the browser's cookie."""
    token = token_urlsafe()
    expiry = clock.now() + LIFETIME
    session.add(SignIn(digest=token_digest(token), account_id=account.id, expires_at=expiry))
    return token


def account_for_session(session: Session, token: str) -> Account | None:
    account: Account | None = _BY_TOKEN.first(session, digest=token_digest(token), now=clock.now())
    return account


def end_session(session: Session, token: str) -> None:
    session.execute(delete(SignIn).where(SignIn.digest == token_digest(token)))


def end_sessions(session: Session, account: Account) -> None:
    session.execute(delete(SignIn).where(SignIn.account_id == account.id))
