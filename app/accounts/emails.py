"""Changing an account's email.

An address gets reset links and claims its account at single sign-on. So it is changed only by its
account's holder, who must show that they read it, or by whoever runs the server.
"""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from secondread.app.accounts.links import Purpose, end_links, find_link, is_live, make_link
from secondread.app.accounts.lock import lock_accounts
from secondread.app.accounts.queries import clean_email, lookup_account
from secondread.app.background import enqueue
from secondread.app.errors import Forbidden, Refusal
from secondread.app.models import Account, AccountLink


def ask_for_change(session: Session, account: Account, email: str) -> None:
    """Email a link to the new address, in place of any earlier one. Nothing changes yet."""
    lock_accounts(session)
    email = _free_address(session, account, email)
    end_links(session, is_live(Purpose.NEW_EMAIL), AccountLink.account_id == account.id)
    link, _token = make_link(session, Purpose.NEW_EMAIL, account_id=account.id, email=email)
    enqueue(session, "send_confirmation", link_id=link.id)


def pending_email(session: Session, account: Account) -> str | None:
    own = select(AccountLink.email).filter_by(account_id=account.id)
    return session.scalar(own.where(is_live(Purpose.NEW_EMAIL)))


def email_to_confirm(session: Session, account: Account, token: str) -> str:
    link = find_link(session, token, Purpose.NEW_EMAIL)
    # Or the address's real owner, by one click, would give it to whoever asked.
    if link.account_id != account.id:
        raise Forbidden("This link is for another account than the one you are signed in to.")
    return link.email or ""


def confirm_change(session: Session, account: Account, token: str) -> None:
    lock_accounts(session)
    change_email(session, account, email_to_confirm(session, account, token))
    account.email_unproven = False


def change_email(session: Session, account: Account, email: str) -> None:
    """Links sent to the old address end. So does an invitation to the new one, role and all."""
    lock_accounts(session)
    email = _free_address(session, account, email)
    account.email = email
    end_links(session, or_(AccountLink.account_id == account.id, AccountLink.email == email))


def _free_address(session: Session, account: Account, email: str) -> str:
    email = clean_email(email)
    if email == account.email:
        raise Refusal(f"{email} is already this account's address.")
    if lookup_account(session, email) not in (None, account):
        raise Refusal(f"There is already an account for '{email}'.")
    return email
