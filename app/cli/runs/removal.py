"""Renaming and deleting runs and projects, and erasing a text."""

import click
from sqlalchemy.orm import Session

from secondread.app.cli.context import acting_admin, local_session
from secondread.app.cli.options import project_option, yes_option
from secondread.app.cli.output import say
from secondread.app.cli.removal_text import NOTHING_CHANGED, say_backups, say_list
from secondread.app.config import Config
from secondread.app.models import Account, Project, Run
from secondread.app.projects import find_project
from secondread.app.removal import deletion, erasure, renames
from secondread.app.runs.queries import find_run

whole_project_option = click.option(
    "--whole-project", is_flag=True, help="NAME is a project, and not a run."
)
as_option = click.option("--as", "admin", metavar="NAME", help="The admin that the history names.")


@click.command()
@click.argument("name")
@click.argument("new_name")
@project_option
@whole_project_option
@as_option
def rename(name: str, new_name: str, project: str, whole_project: bool, admin: str | None) -> None:
    """Give a run or a project a new name. Its labels and decisions follow it."""
    with local_session() as session:
        named = _find(session, name, project, whole_project)
        renames.rename(session, named, new_name, _acting(session, admin))
    say(f"Renamed '{name}' to '{named.name}'.")


@click.command()
@click.argument("name")
@project_option
@whole_project_option
@yes_option
@as_option
def delete(name: str, project: str, whole_project: bool, yes: bool, admin: str | None) -> None:
    """Delete a run or a project, with its cases and queues."""
    config = Config.from_environment()
    with local_session() as session:
        by = _acting(session, admin)
        plan = deletion.plan_deletion(session, config, _find(session, name, project, whole_project))
        say_list(f"Deleting {plan.title} removes:", plan.goes)
        say(deletion.WHAT_STAYS)
        if not yes:
            say(NOTHING_CHANGED)
            return
        deletion.carry_out(session, plan, by)
        say("Deleted. If this is stopped now, the worker clears the rest.")
        deletion.purge_deleted(session, config, plan.runs)
    say_backups(plan.backups)


@click.command()
@click.option("--matching", metavar="TEXT", required=True, help="In any letter case.")
@yes_option
@as_option
def erase(matching: str, yes: bool, admin: str | None) -> None:
    """Remove every case's content, note and file that holds a text, in all projects.

    Verdicts and decisions stay.
    """
    with local_session() as session:
        by = _acting(session, admin)
        plan = erasure.plan_erasure(session, Config.from_environment(), matching)
        if goes := erasure.describe_goes(session, plan):
            say_list("Erasing it removes:", goes)
        else:
            say("No case, note or file holds that text.")
        if yes:
            erasure.erase(session, plan, by)
            say("Erased." if goes else "Cleared the database's free space.")
    if plan.stays:
        say_list("It stays in:", plan.stays)
    say_backups(plan.backups)
    if goes and not yes:
        say(NOTHING_CHANGED)


def _find(session: Session, name: str, project: str, whole_project: bool) -> Run | Project:
    if whole_project:
        return find_project(session, name)
    return find_run(session, find_project(session, project), name)


def _acting(session: Session, admin: str | None) -> Account | None:
    return acting_admin(session, admin) if admin else None
