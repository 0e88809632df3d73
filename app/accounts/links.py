"""One-time links. Only a digest of each token is stored."""

from datetime import timedelta
from enum import StrEnum
from secrets import token_urlsafe
from typing import Any

from sqlalchemy import ColumnElement, and_, or_, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.accounts.tokens import token_digest
from secondread.app.config import Config
from secondread.app.errors import NotFound
from secondread.app.models import AccountLink
from secondread.app.models.workspace_settings import read_setting, write_setting


class Purpose(StrEnum):
    FIRST_OWNER = "first_owner"
    INVITATION = "invitation"
    RESET = "reset"
    SIGN_IN = "sign_in"
    NEW_EMAIL = "new_email"


LIFETIMES = {
    Purpose.FIRST_OWNER: timedelta(days=1),
    Purpose.INVITATION: timedelta(days=7),
    Purpose.RESET: timedelta(hours=1),
    Purpose.SIGN_IN: timedelta(minutes=15),
    Purpose.NEW_EMAIL: timedelta(days=1),
}
_PAGES = {
    Purpose.FIRST_OWNER: "/join",
    Purpose.INVITATION: "/join",
    Purpose.RESET: "/reset",
    Purpose.SIGN_IN: "/login/link",
    Purpose.NEW_EMAIL: "/account/email/confirm",
}


def make_link(session: Session, purpose: Purpose, **details: Any) -> tuple[AccountLink, str]:
    """The link, and its token."""
    token = token_urlsafe()
    expiry = clock.now() + LIFETIMES[purpose]
    link = AccountLink(
        purpose=purpose, token_digest=token_digest(token), expires_at=expiry, **details
    )
    session.add(link)
    session.flush()
    return link, token


def is_live(*purposes: Purpose) -> ColumnElement[bool]:
    unspent = and_(AccountLink.used_at.is_(None), AccountLink.expires_at > clock.now())
    return and_(AccountLink.purpose.in_(purposes), unspent)


def find_link(session: Session, token: str, *purposes: Purpose) -> AccountLink:
    digest = token_digest(token)
    named = or_(AccountLink.token_digest == digest, AccountLink.mailed_digest == digest)
    link = session.scalar(select(AccountLink).where(named, is_live(*purposes)))
    if link is None:
        raise NotFound("This link has been used, has expired or was withdrawn. Ask for a new one.")
    return link


def end_links(session: Session, *which: ColumnElement[bool]) -> None:
    unspent = update(AccountLink).where(AccountLink.used_at.is_(None), *which)
    session.execute(unspent.values(used_at=clock.now()))


def link_path(purpose: str, token: str) -> str:
    # In the query, because Flask's log of an error names the path.
    return f"{_PAGES[Purpose(purpose)]}?token={token}"


def site_address(session: Session, config: Config) -> str:
    """What links start with. Never a request's Host header, which the sender chooses."""
    address = config.base_url or read_setting(session, "served_at") or "http://127.0.0.1:8000"
    return address.rstrip("/")


def remember_address(session: Session, address: str) -> None:
    """For workers and commands, which do not know where the server listens."""
    write_setting(session, "served_at", address)
