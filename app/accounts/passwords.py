"""Changing a password, and resetting a forgotten one."""

from sqlalchemy.orm import Session

from secondread.app.accounts.links import Purpose, end_links, find_link, make_link
from secondread.app.accounts.lock import lock_accounts
from secondread.app.accounts.queries import hash_password, lookup_account
from secondread.app.accounts.sessions import end_sessions
from secondread.app.background import enqueue
from secondread.app.models import Account, AccountLink


def change_password(session: Session, account: Account, password: str) -> None:
    """Set a new password. Also ends the account's sessions and reset links."""
    _replace_hash(session, account, hash_password(password))


def ask_for_reset(session: Session, name_or_email: str) -> None:
    """An unknown name gets a job too, so that timing tells no names."""
    account = lookup_account(session, name_or_email)
    enqueue(session, "send_reset", account_id=account.id if account else None)


def reset_token(session: Session, account: Account) -> str:
    return make_link(session, Purpose.RESET, account_id=account.id)[1]


def account_to_reset(session: Session, token: str) -> Account:
    return session.get_one(Account, find_link(session, token, Purpose.RESET).account_id)


def reset_password(session: Session, token: str, password: str) -> None:
    # Hashing is slow, so it comes before the lock.
    password_hash = hash_password(password)
    lock_accounts(session)
    _replace_hash(session, account_to_reset(session, token), password_hash)


def _replace_hash(session: Session, account: Account, password_hash: str) -> None:
    account.password_hash = password_hash
    end_sessions(session, account)
    end_links(session, AccountLink.account_id == account.id)
