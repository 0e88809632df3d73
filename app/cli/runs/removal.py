"""Renaming and deleting runs and projects, and erasing a text."""

from collections.abc import Sequence

import click
from sqlalchemy.orm import Session

from secondread.app.cli.context import acting_admin, local_session
from secondread.app.cli.options import project_option, yes_option
from secondread.app.cli.output import say
from secondread.app.cli.removal_text import NOTHING_CHANGED, say_backups, say_list
from secondread.app.cli.server_options import Server, actor_or_server
from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.models import Account, Project, Run
from secondread.app.projects import find_project
from secondread.app.removal import deletion, erasure, renames
from secondread.app.runs.queries import find_run

whole_project_option = click.option(
    "--whole-project", is_flag=True, help="NAME is a project, and not a run."
)


@click.command()
@click.argument("name")
@click.argument("new_name")
@project_option
@whole_project_option
@actor_or_server
def rename(
    name: str,
    new_name: str,
    project: str,
    whole_project: bool,
    actor: str | None,
    server: Server | None,
) -> None:
    """Give a run or a project a new name. Its labels and decisions follow it."""
    if server:
        path = _path(name, project, whole_project)
        renamed = server.api().call("PATCH", *path, json={"name": new_name})["name"]
    else:
        with local_session() as session:
            named = _find(session, name, project, whole_project)
            renames.rename(session, named, new_name, _acting(session, actor))
        renamed = named.name
    say(f"Renamed '{name}' to '{renamed}'.")


@click.command()
@click.argument("name")
@project_option
@whole_project_option
@yes_option
@actor_or_server
def delete(
    name: str,
    project: str,
    whole_project: bool,
    yes: bool,
    actor: str | None,
    server: Server | None,
) -> None:
    """Delete a run or a project, with its cases and queues."""

    def say_what_goes(goes: Sequence[str]) -> None:
        say_list(f"Deleting the {'project' if whole_project else 'run'} “{name}” removes:", goes)
        say(deletion.WHAT_STAYS)
        if not yes:
            say(NOTHING_CHANGED)

    if server:
        path = _path(name, project, whole_project)
        reply = server.api().call("DELETE", *path, params={"confirm": "true"} if yes else None)
        say_what_goes(reply["goes"])
        if yes:
            say("Deleted. The server's worker clears what is left of it.")
            say_backups(reply["backups"])
        return
    config = Config.from_environment()
    with local_session() as session:
        by = _acting(session, actor)
        plan = deletion.plan_deletion(session, config, _find(session, name, project, whole_project))
        say_what_goes(plan.goes)
        if not yes:
            return
        deletion.carry_out(session, plan, by)
        say("Deleted. If this is stopped now, the worker clears the rest.")
        if not deletion.purge_deleted(session, config, plan.runs):
            say("The workspace is in use, so the worker clears its free space once it is quiet.")
    say_backups(plan.backups)


@click.command()
@click.option("--matching", metavar="TEXT", required=True, help="In any letter case.")
@yes_option
@actor_or_server
def erase(matching: str, yes: bool, actor: str | None, server: Server | None) -> None:
    """Remove every case's content, note and file that holds a text, in all projects.

    Verdicts and decisions stay.
    """
    if server:
        reply = server.api().call("POST", "erase", json={"matching": matching, "confirm": yes})
        _say_what_holds_it(reply["goes"])
        _say_outcome(reply["goes"], reply["stays"], reply["backups"], done=yes)
        return
    with local_session() as session:
        by = _acting(session, actor)
        plan = erasure.plan_erasure(session, Config.from_environment(), matching)
        goes = erasure.describe_goes(session, plan)
        _say_what_holds_it(goes)
        if yes:
            erasure.erase(session, plan, by)
    _say_outcome(goes, plan.stays, plan.backups, done=yes)


def _say_what_holds_it(goes: Sequence[str]) -> None:
    if goes:
        say_list("Erasing it removes:", goes)
    else:
        say("No case, note or file holds that text.")


def _say_outcome(
    goes: Sequence[str], stays: Sequence[str], backups: Sequence[object], *, done: bool
) -> None:
    if done:
        say("Erased." if goes else "Cleared the database's free space.")
    if stays:
        say_list("It stays in:", stays)
    say_backups(backups)
    if goes and not done:
        say(NOTHING_CHANGED)


def _path(name: str, project: str, whole_project: bool) -> tuple[str, ...]:
    # A server or proxy would read these as steps up the path, to the project.
    if name in ("", ".", ".."):
        raise Refusal(f"No run or project can be named '{name}'.")
    return ("projects", name) if whole_project else ("projects", project, "runs", name)


def _find(session: Session, name: str, project: str, whole_project: bool) -> Run | Project:
    if whole_project:
        return find_project(session, name)
    return find_run(session, find_project(session, project), name)


def _acting(session: Session, actor: str | None) -> Account | None:
    return acting_admin(session, actor) if actor else None
