"""Roles and deactivation. `by` is None on the server's own command line, which may do anything."""

from sqlalchemy import or_
from sqlalchemy.orm import Session

from secondread.app.accounts.links import end_links
from secondread.app.accounts.lock import lock_accounts
from secondread.app.accounts.queries import active_accounts
from secondread.app.accounts.sessions import end_sessions
from secondread.app.accounts.tokens import revoke_tokens
from secondread.app.errors import Conflict, Forbidden
from secondread.app.models import Account, AccountLink, Role


def check_authority(by: Account | None, *roles: str | None) -> None:
    """Whether `by` may give, take or touch these roles. The caller holds the lock."""
    if by and not (by.active and by.is_admin):
        raise Forbidden("This is only for admins.")
    if by and Role.OWNER in roles and by.role != Role.OWNER:
        raise Forbidden("Only an Owner can make, change or remove an Owner.")


def change_role(session: Session, account: Account, role: Role, by: Account | None) -> None:
    lock_accounts(session)
    check_authority(by, account.role, role)
    if role != Role.OWNER:
        _keep_an_owner(session, account)
        # An invitation that they could no longer give would be a way back to their old role.
        beyond = [AccountLink.role == Role.OWNER] if role == Role.ADMIN else []
        end_links(session, AccountLink.created_by_id == account.id, *beyond)
    account.role = role


def end_access(session: Session, account: Account, by: Account | None) -> None:
    """End every way in. `review.deactivation` also frees the cases that they hold."""
    lock_accounts(session)
    check_authority(by, account.role)
    _keep_an_owner(session, account)
    account.active = False
    end_sessions(session, account)
    revoke_tokens(session, account)
    end_links(
        session, or_(AccountLink.account_id == account.id, AccountLink.created_by_id == account.id)
    )


def reactivate(session: Session, account: Account, by: Account | None) -> None:
    lock_accounts(session)
    check_authority(by, account.role)
    if account.is_anonymised:
        raise Conflict("An anonymised account cannot come back. Invite the person again.")
    account.active = True


def _keep_an_owner(session: Session, leaving: Account) -> None:
    if [one for one in active_accounts(session) if one.role == Role.OWNER] == [leaving]:
        raise Conflict(f"{leaving.name} is the last Owner. Make someone else an Owner first.")
