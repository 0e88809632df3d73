import re
from functools import cache
from secrets import token_urlsafe

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Account, Role
from secondread.app.names import clean_name, folded

MIN_PASSWORD_LENGTH = 8
_EMAIL = re.compile(r"[^\s@,;:<>()\"\\\x00-\x1f\x7f]{1,64}@[\w.-]{1,255}")


def add_account(
    session: Session, name: str, email: str, role: Role, password: str | None
) -> Account:
    name = clean_name(name, "account")
    email = clean_email(email)
    for taken in (name, email):
        if lookup_account(session, taken):
            raise Refusal(f"There is already an account for '{taken}'.")
    account = Account(name=name, folded_name=folded(name), email=email, role=role)
    if password is not None:
        account.password_hash = hash_password(password)
    session.add(account)
    session.flush()
    return account


def clean_email(email: str) -> str:
    email = email.strip().lower()
    if not _EMAIL.fullmatch(email):
        raise Refusal(f"'{email}' is not an email address.")
    return email


def hash_password(password: str) -> str:
    # This loads all of Werkzeug, which a command that only finds accounts should not wait for.
    from werkzeug.security import generate_password_hash

    if len(password) < MIN_PASSWORD_LENGTH:
        raise Refusal(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    return generate_password_hash(password)


def lookup_account(session: Session, name_or_email: str) -> Account | None:
    given = folded(name_or_email)
    matches = or_(Account.folded_name == given, Account.email == given)
    return session.scalar(select(Account).where(matches))


def find_account(session: Session, name_or_email: str, even_deactivated: bool = False) -> Account:
    account = lookup_account(session, name_or_email)
    if account is None:
        raise NotFound(f"There is no account named '{name_or_email}'.")
    if not (account.active or even_deactivated):
        raise Refusal(f"The account '{account.name}' is deactivated.")
    return account


def active_accounts(session: Session) -> list[Account]:
    return list(
        session.scalars(select(Account).where(Account.active).order_by(Account.folded_name))
    )


def all_accounts(session: Session) -> list[Account]:
    everyone = select(Account).order_by(Account.active.desc(), Account.folded_name)
    return list(session.scalars(everyone))


def authenticate(session: Session, name_or_email: str, password: str) -> Account | None:
    from werkzeug.security import check_password_hash

    account = lookup_account(session, name_or_email)
    # An unknown name takes as long as a wrong password, so timing tells no names.
    stored = account.password_hash if account and account.password_hash else _decoy_hash()
    matches = check_password_hash(stored, password)
    return account if matches and account and account.active else None


@cache
def _decoy_hash() -> str:
    return hash_password(token_urlsafe())
