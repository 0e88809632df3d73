"""How people get an account: the first Owner's link, and invitations."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.accounts.authority import check_authority
from secondread.app.accounts.links import Purpose, end_links, find_link, is_live, make_link
from secondread.app.accounts.lock import lock_accounts
from secondread.app.accounts.queries import add_account, clean_email, hash_password, lookup_account
from secondread.app.accounts.tokens import token_digest
from secondread.app.background import enqueue
from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Account, AccountLink, Role


def has_owner(session: Session) -> bool:
    owners = select(Account.id).where(Account.role == Role.OWNER, Account.active)
    return session.scalar(owners.limit(1)) is not None


def first_owner_token(session: Session) -> str | None:
    """A token for the link that makes the first Owner. None once the workspace has an Owner."""
    if has_owner(session):
        return None
    return make_link(session, Purpose.FIRST_OWNER, role=Role.OWNER)[1]


def invite(session: Session, email: str, role: Role, by: Account) -> str:
    """Email an invitation, in place of any earlier one, and return a token to pass on by hand."""
    email = clean_email(email)
    lock_accounts(session)
    earlier = [one for one in open_invitations(session) if one.email == email]
    check_authority(by, role, *(one.role for one in earlier))
    if account := lookup_account(session, email):
        remedy = "" if account.active else " Reactivate it instead."
        raise Refusal(f"{email} already has the account '{account.name}'.{remedy}")
    end_links(session, AccountLink.email == email, AccountLink.purpose == Purpose.INVITATION)
    link, token = make_link(session, Purpose.INVITATION, email=email, role=role, created_by=by)
    enqueue(session, "send_invitation", link_id=link.id)
    return token


def open_invitations(session: Session) -> list[AccountLink]:
    live = select(AccountLink).where(is_live(Purpose.INVITATION))
    return list(session.scalars(live.order_by(AccountLink.email)))


def open_invitation(session: Session, link_id: int) -> AccountLink | None:
    named = select(AccountLink).where(AccountLink.id == link_id, is_live(Purpose.INVITATION))
    return session.scalar(named)


def revoke_invitation(session: Session, link_id: int, by: Account) -> None:
    lock_accounts(session)
    link = open_invitation(session, link_id)
    if link is None:
        raise NotFound("That invitation has been accepted, has expired or was already revoked.")
    check_authority(by, link.role)
    end_links(session, AccountLink.id == link_id)


def joining_link(session: Session, token: str) -> AccountLink:
    link = find_link(session, token, Purpose.INVITATION, Purpose.FIRST_OWNER)
    if link.purpose == Purpose.FIRST_OWNER and has_owner(session):
        raise NotFound("This workspace already has an Owner. Ask them for an invitation.")
    return link


def join(session: Session, token: str, name: str, email: str, password: str | None) -> Account:
    """An invitation settles the email address itself, whatever is given here."""
    # Hashing is slow, so it comes before the lock.
    password_hash = None if password is None else hash_password(password)
    lock_accounts(session)
    link = joining_link(session, token)
    account = add_account(session, name, link.email or email, Role(link.role or ""), None)
    account.password_hash = password_hash
    account.email_unproven = link.email is not None and link.mailed_digest != token_digest(token)
    end_links(session, AccountLink.id == link.id)
    return account
