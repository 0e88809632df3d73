"""API tokens. A token acts as its account, and only its digest is stored."""

from hashlib import sha256
from secrets import token_urlsafe

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import clock
from app.models import Account, ApiToken
from app.names import clean_name


def token_digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def issue_token(session: Session, account: Account, name: str) -> str:
    token = f"sr_{token_urlsafe(32)}"
    session.add(
        ApiToken(account=account, name=clean_name(name, "token"), digest=token_digest(token))
    )
    return token


def account_for_token(session: Session, token: str) -> Account | None:
    return session.scalar(
        select(Account)
        .join(ApiToken)
        .where(
            ApiToken.digest == token_digest(token), ApiToken.revoked_at.is_(None), Account.active
        )
    )


def live_tokens(session: Session, account: Account) -> list[ApiToken]:
    live = select(ApiToken).filter_by(account_id=account.id, revoked_at=None)
    return list(session.scalars(live.order_by(ApiToken.id)))


def revoke_tokens(session: Session, account: Account, only: int | None = None) -> None:
    for token in live_tokens(session, account):
        if only in (None, token.id):
            token.revoked_at = clock.now()
