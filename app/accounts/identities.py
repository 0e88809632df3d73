"""Which account, if any, someone gets whom an OpenID Connect provider vouches for."""

from dataclasses import dataclass
from itertools import count

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from secondread.app.accounts.invitations import open_invitations
from secondread.app.accounts.links import end_links
from secondread.app.accounts.lock import lock_accounts
from secondread.app.accounts.queries import add_account, clean_email, lookup_account
from secondread.app.accounts.sessions import end_sessions
from secondread.app.accounts.tokens import revoke_tokens
from secondread.app.errors import Forbidden
from secondread.app.models import Account, AccountLink, ProviderIdentity, Role


@dataclass(frozen=True)
class Claims:
    issuer: str
    subject: str
    email: str | None
    email_verified: bool


def admit(session: Session, claims: Claims) -> Account:
    """Go by the verified email the first time, and after that by issuer and subject alone."""
    lock_accounts(session)
    known = session.get(ProviderIdentity, (claims.issuer, claims.subject))
    account = session.get_one(Account, known.account_id) if known else _link(session, claims)
    if not account.active:
        raise Forbidden("Your account is deactivated. Ask an admin to reactivate it.")
    return account


def unlink(session: Session, account: Account) -> None:
    """End its sessions, and have its next single sign-on go by the email again."""
    session.execute(delete(ProviderIdentity).filter_by(account_id=account.id))
    end_sessions(session, account)


def _link(session: Session, claims: Claims) -> Account:
    email = _verified_email(claims)
    # Not `lookup_account`: a name can look like an address, and anyone can choose one.
    account = session.scalar(select(Account).filter_by(email=email)) or _accept(session, email)
    own = {"issuer": claims.issuer, "account_id": account.id}
    # A company can give a leaver's address to someone new.
    if session.scalar(select(ProviderIdentity).filter_by(**own)):
        raise Forbidden(
            f"The account for {email} belongs to another user of the provider. If it is yours, "
            "ask whoever runs this server to run `secondread user unlink`."
        )
    session.add(ProviderIdentity(subject=claims.subject, **own))
    if account.email_unproven:
        _end_other_ways_in(session, account)
    return account


def _end_other_ways_in(session: Session, account: Account) -> None:
    """The address's owner has come, and whoever set the account up may have been someone else."""
    account.email_unproven = False
    account.password_hash = None
    end_sessions(session, account)
    end_links(session, AccountLink.account_id == account.id)
    revoke_tokens(session, account)


def _verified_email(claims: Claims) -> str:
    if not claims.email:
        raise Forbidden("The provider gave no email address for you, so your account is unknown.")
    # The lower case of the Kelvin sign is a plain k, which would make it someone else's address.
    if not claims.email_verified or claims.email.lower().isascii() != claims.email.isascii():
        raise Forbidden(f"The provider has not verified that {claims.email} is yours.")
    return clean_email(claims.email)


def _accept(session: Session, email: str) -> Account:
    invitation = next((one for one in open_invitations(session) if one.email == email), None)
    if invitation is None:
        raise Forbidden(f"{email} has no account or invitation here. Ask an admin to invite you.")
    stem = email.partition("@")[0]
    names = (stem if number == 1 else f"{stem}{number}" for number in count(1))
    name = next(name for name in names if not lookup_account(session, name))
    account = add_account(session, name, email, Role(invitation.role or ""), None)
    end_links(session, AccountLink.id == invitation.id)
    return account
