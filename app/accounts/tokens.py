"""API tokens. A token acts as its account, and only its digest and first characters are stored."""

from hashlib import sha256
from secrets import token_urlsafe

from sqlalchemy import bindparam, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.models import Account, ApiToken
from secondread.app.names import clean_name

PREFIX_LENGTH = 9

_LIVE = (
    select(Account, ApiToken.id, ApiToken.last_used_at)
    .join(ApiToken)
    .where(ApiToken.digest == bindparam("digest"), ApiToken.revoked_at.is_(None), Account.active)
)


def token_digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def issue_token(session: Session, account: Account, name: str) -> str:
    token = f"sr_{token_urlsafe(32)}"
    name = clean_name(name, "token")
    prefix = token[:PREFIX_LENGTH]
    session.add(ApiToken(account=account, name=name, digest=token_digest(token), prefix=prefix))
    return token


def account_for_token(session: Session, token: str) -> Account | None:
    """The account that a live token acts as. It commits the day's first use of the token."""
    found = session.execute(_LIVE, {"digest": token_digest(token)}).first()
    if found is None:
        return None
    account, token_id, last_used_at = found
    if last_used_at is None or last_used_at.date() < clock.now().date():
        _note_use(session, token_id)
    return account


def _note_use(session: Session, token_id: int) -> None:
    try:
        session.execute(update(ApiToken).filter_by(id=token_id).values(last_used_at=clock.now()))
        session.commit()
    except OperationalError:
        # A full disk must not stop a gate, which only reads. The next request tries again.
        session.rollback()


def live_tokens(session: Session, account: Account) -> list[ApiToken]:
    live = select(ApiToken).filter_by(account_id=account.id, revoked_at=None)
    return list(session.scalars(live.order_by(ApiToken.id)))


def revoke_tokens(session: Session, account: Account, only: int | None = None) -> None:
    for token in live_tokens(session, account):
        if only in (None, token.id):
            token.revoked_at = clock.now()
