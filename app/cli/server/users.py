import sys

import click
from sqlalchemy.orm import Session

from secondread.app.accounts import authority, identities
from secondread.app.accounts.emails import change_email
from secondread.app.accounts.links import Purpose, link_path, make_link, site_address
from secondread.app.accounts.passwords import change_password, reset_token
from secondread.app.accounts.queries import add_account, all_accounts, find_account
from secondread.app.accounts.sign_in_settings import SignInSettings, sign_in_settings
from secondread.app.accounts.tokens import issue_token
from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, yes_option
from secondread.app.cli.output import say, say_json, warn
from secondread.app.cli.removal_text import NOTHING_CHANGED, say_backups
from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.labels.stranded_samples import stranded_samples
from secondread.app.models import Account, Role
from secondread.app.removal import anonymity
from secondread.app.review.deactivation import deactivate_account

ROLES = click.Choice([role.value for role in Role])
password_option = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input."
)


@click.group()
def user() -> None:
    """Manage accounts and their API tokens."""


@user.command()
@click.argument("name")
@click.option("--email", required=True)
@click.option("--role", type=ROLES, default="member")
@password_option
def add(name: str, email: str, role: str, password_stdin: bool) -> None:
    """Add an account. With no terminal to ask on, it gets a link to choose its password."""
    passwords = _ways_in().passwords
    asks = password_stdin or (passwords and sys.stdin.isatty())
    password = _read_password(password_stdin) if asks else None
    with local_session() as session:
        account = add_account(session, name, email, Role(role), password)
        link = _reset_link(session, account) if passwords and password is None else None
    say(f"Added {account.name} as {role}.")
    if link:
        say(f"They choose a password, within an hour, at {link}")


@user.command()
@click.argument("name")
@click.option("--label", default="command line", help="What the token is for.")
def token(name: str, label: str) -> None:
    """Print a new API token that acts as this account."""
    with local_session() as session:
        issued = issue_token(session, find_account(session, name), label)
    say(issued)


@user.command("list")
@json_option
def list_accounts(as_json: bool) -> None:
    """List the accounts."""
    with local_session() as session:
        rows = [
            {"name": one.name, "email": one.email, "role": one.role, "active": one.active}
            for one in all_accounts(session)
        ]
    if as_json:
        say_json(rows)
        return
    if not rows:
        say("There are no accounts yet. Add one with `secondread user add`.")
    name_width, email_width = (
        max((len(str(row[column])) for row in rows), default=0) for column in ("name", "email")
    )
    for row in rows:
        state = "" if row["active"] else ", deactivated"
        say(f"{row['name']:{name_width}}  {row['email']:{email_width}}  {row['role']}{state}")


@user.command()
@click.argument("name")
@password_option
def password(name: str, password_stdin: bool) -> None:
    """Set an account's password, and sign it out everywhere."""
    with local_session() as session:
        account = find_account(session, name)
        change_password(session, account, _read_password(password_stdin))
    say(f"Changed the password of {account.name}.")


@user.command("reset-link")
@click.argument("name")
def reset_link(name: str) -> None:
    """Print a one-time link, good for an hour, at which someone chooses a new password."""
    with local_session() as session:
        link = _reset_link(session, find_account(session, name))
    say(link)


@user.command("sign-in-link")
@click.argument("name")
def sign_in_link(name: str) -> None:
    """Print a one-time link, good for 15 minutes, that signs in with no password or provider."""
    with local_session() as session:
        account = find_account(session, name)
        _link, secret = make_link(session, Purpose.SIGN_IN, account_id=account.id)
        link = site_address(session, Config.from_environment()) + link_path(Purpose.SIGN_IN, secret)
    say(link)


@user.command()
@click.argument("name")
@click.argument("address")
def email(name: str, address: str) -> None:
    """Change an account's email, at once. Whoever reads the new address can take the account."""
    with local_session() as session:
        account = find_account(session, name, even_deactivated=True)
        change_email(session, account, address)
    say(f"{account.name}'s email is now {account.email}.")


@user.command()
@click.argument("name")
def unlink(name: str) -> None:
    """Forget who an account is at the single sign-on provider, and sign it out everywhere."""
    with local_session() as session:
        account = find_account(session, name, even_deactivated=True)
        identities.unlink(session, account)
    say(f"The next to use single sign-on as {account.email} gets the account {account.name}.")


@user.command()
@click.argument("name")
@click.argument("role", type=ROLES)
def role(name: str, role: str) -> None:
    """Change an account's role."""
    with local_session() as session:
        account = find_account(session, name)
        authority.change_role(session, account, Role(role), None)
    say(f"{account.name}'s role is now {role}.")


@user.command()
@click.argument("name")
def deactivate(name: str) -> None:
    """End an account's access. Its labels stay."""
    with local_session() as session:
        account = find_account(session, name)
        deactivate_account(session, account, None)
        stranded = stranded_samples(session, account)
    say(f"Deactivated {account.name}.")
    for stranding in stranded.values():
        warn(f"Note: {stranding.sentence}")


@user.command()
@click.argument("name")
def reactivate(name: str) -> None:
    """Let a deactivated account sign in again."""
    with local_session() as session:
        account = find_account(session, name, even_deactivated=True)
        authority.reactivate(session, account, None)
    say(f"{account.name} can sign in again.")


def _ways_in() -> SignInSettings:
    return sign_in_settings(Config.from_environment())


def _need_passwords() -> None:
    if not _ways_in().passwords:
        raise Refusal("Passwords are turned off. `secondread user sign-in-link` needs none.")


@user.command()
@click.argument("name")
@yes_option
def anonymise(name: str, yes: bool) -> None:
    """Take a person's name and address off their account, for good. Their labels stay."""
    with local_session() as session:
        account = find_account(session, name, even_deactivated=True)
        say("\n".join(anonymity.EFFECTS))
        if not yes:
            say(NOTHING_CHANGED)
            return
        backups = anonymity.anonymise(session, Config.from_environment(), account, None)
    say(f"The account is now {account.name}.")
    say_backups(backups)


def _reset_link(session: Session, account: Account) -> str:
    _need_passwords()
    path = link_path(Purpose.RESET, reset_token(session, account))
    return site_address(session, Config.from_environment()) + path


def _read_password(from_stdin: bool) -> str:
    _need_passwords()
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise Refusal("There is no terminal to ask for the password on. Use --password-stdin.")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
