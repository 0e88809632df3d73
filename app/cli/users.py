import sys

import click

from app.accounts.people import add_account, find_account
from app.accounts.tokens import issue_token
from app.cli.context import local_session
from app.cli.output import say
from app.models import Role


@click.group()
def user() -> None:
    """Manage accounts and their API tokens."""


@user.command()
@click.argument("name")
@click.option("--email", required=True)
@click.option("--role", type=click.Choice([role.value for role in Role]), default="member")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add(name: str, email: str, role: str, password_stdin: bool) -> None:
    """Add an account."""
    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    with local_session() as session:
        account = add_account(session, name, email, Role(role), password)
    say(f"Added {account.name} as {role}.")


@user.command()
@click.argument("name")
@click.option("--label", default="command line", help="What the token is for.")
def token(name: str, label: str) -> None:
    """Print a new API token that acts as this account."""
    with local_session() as session:
        issued = issue_token(session, find_account(session, name), label)
    say(issued)
