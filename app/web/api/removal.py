from pathlib import Path
from typing import Any

from flask import Blueprint, request
from pydantic import BaseModel, Field

from secondread.app.accounts.queries import find_account
from secondread.app.files.settings import Settings
from secondread.app.removal import anonymity, deletion, erasure, renames
from secondread.app.removal.history import removals
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.projects.removal import delete_as_viewer, run_or_project
from secondread.app.web.server.erasure import plan_for_viewer
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer, workspace
from secondread.app.web.shared.forms import page_of
from secondread.app.web.shared.long_work import long_if
from secondread.app.wording import timestamp

bp = Blueprint("removal", __name__)
CONFIRM = {"confirm": "`true` deletes it. Otherwise the reply only says what would go."}


class NewName(Settings):
    name: str


class Confirmed(Settings):
    confirm: bool = Field(False, description="Without it, the reply only says what would go.")


class TextToErase(Confirmed):
    matching: str


class AccountToAnonymise(Confirmed):
    account: str = Field(description="Its name or email address.")


class Removed(BaseModel):
    done: bool
    goes: list[str]
    stays: list[str]
    backups: list[str] = Field(description="Those in the workspace's folder that still hold it.")


class HistoryLine(BaseModel):
    at: str
    by: str | None = Field(description="Null is the server's command line.")
    what: str


class History(BaseModel):
    removals: list[HistoryLine]
    next: str | None


@bp.patch("/projects/<project>")
@allow(Access.ADMIN)
@describe(NewName, takes=NewName)
def rename_project(project: str) -> dict[str, Any]:
    """Rename a project."""
    return _rename(project, None)


@bp.patch("/projects/<project>/runs/<run>")
@allow(Access.ADMIN)
@describe(NewName, takes=NewName)
def rename_run(project: str, run: str) -> dict[str, Any]:
    """Rename a run."""
    return _rename(project, run)


def _is_confirmed() -> bool:
    return request.args.get("confirm") == "true"


def _deletes_in_large_database(**_address: str) -> bool:
    return _is_confirmed() and sizes.reads_large_database()


@bp.delete("/projects/<project>")
@allow(Access.ADMIN)
@describe(Removed, query=CONFIRM)
@long_if(_deletes_in_large_database, "Deleting")
def delete_project(project: str) -> dict[str, Any]:
    """Delete a project, with its runs and queues."""
    return _delete(project, None)


@bp.delete("/projects/<project>/runs/<run>")
@allow(Access.ADMIN)
@describe(Removed, query=CONFIRM)
@long_if(_deletes_in_large_database, "Deleting")
def delete_run(project: str, run: str) -> dict[str, Any]:
    """Delete a run, with its cases and queues."""
    return _delete(project, run)


@bp.post("/erase")
@allow(Access.ADMIN)
@describe(Removed, takes=TextToErase)
@long_if(sizes.reads_large_database, "Erasing the text")
def erase() -> dict[str, Any]:
    """Remove every case's content, note and file that holds a text."""
    asked = json_body(TextToErase)
    plan = plan_for_viewer(asked.matching)
    if asked.confirm:
        erasure.erase(db(), plan, viewer())
    # Afterwards, for a case's id may hold the text, and the worker stores its reply.
    goes = erasure.describe_goes(db(), plan)
    return _removed(asked.confirm, goes, plan.stays, plan.backups)


def _anonymises_in_large_database() -> bool:
    return json_body(AccountToAnonymise).confirm and sizes.reads_large_database()


@bp.post("/anonymise")
@allow(Access.ADMIN)
@describe(Removed, takes=AccountToAnonymise)
@long_if(_anonymises_in_large_database, "Anonymising the account")
def anonymise() -> dict[str, Any]:
    """Take a person's name and address off their account."""
    asked = json_body(AccountToAnonymise)
    account = find_account(db(), asked.account, even_deactivated=True)
    backups = []
    if asked.confirm:
        backups = anonymity.anonymise(db(), workspace().config, account, viewer())
    return _removed(asked.confirm, anonymity.EFFECTS, [], backups)


@bp.get("/removals")
@allow(Access.ADMIN)
@describe(History, query={"page": "From 1. Or follow `next`."})
def history() -> dict[str, Any]:
    """List who renamed or removed what, newest first."""
    page = page_of(removals())
    lines = [
        {
            "at": timestamp(one.created_at),
            "by": one.account and one.account.name,
            "what": one.what,
        }
        for one in page.rows
    ]
    return {"removals": lines, "next": page.next_url}


def _rename(project: str, run: str | None) -> dict[str, Any]:
    named = run_or_project(project, run)
    renames.rename(db(), named, json_body(NewName).name, viewer())
    return {"name": named.name}


def _delete(project: str, run: str | None) -> dict[str, Any]:
    plan = deletion.plan_deletion(db(), workspace().config, run_or_project(project, run))
    confirmed = _is_confirmed()
    if confirmed:
        delete_as_viewer(plan)
    return _removed(confirmed, plan.goes, [deletion.WHAT_STAYS], plan.backups)


def _removed(done: bool, goes: list[str], stays: list[str], backups: list[Path]) -> dict[str, Any]:
    return {"done": done, "goes": goes, "stays": stays, "backups": list(map(str, backups))}
