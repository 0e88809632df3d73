"""Renaming and deleting a project or one of its runs."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.models import Project, Run
from secondread.app.projects import find_project
from secondread.app.removal import deletion, renames
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, run_at, viewer, workspace
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import text_of
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("removal", __name__, url_prefix="/projects/<project>")
CONFIRM = "removal/delete.html"


@bp.get("/runs/<run>/settings")
@allow(Access.ADMIN)
def run_settings(project: str, run: str) -> ResponseReturnValue:
    return render_template("removal/run_settings.html", run=run_at(project, run))


@bp.post("/rename")
@bp.post("/runs/<run>/rename")
@allow(Access.ADMIN)
def rename(project: str, run: str | None = None) -> ResponseReturnValue:
    named = run_or_project(project, run)
    try:
        renames.rename(db(), named, text_of("new_name"), viewer())
    except Refusal as refusal:
        return form_again("removal/rename.html", refusal, back=_settings_of(named))
    flash("Renamed. Scripts and links that use the old name need the new one.")
    return redirect(_settings_of(named), 303)


@bp.route("/delete", methods=["GET", "POST"])
@bp.route("/runs/<run>/delete", methods=["GET", "POST"])
@allow(Access.ADMIN)
@long_if(sizes.reads_large_database, "Deleting")
def delete(project: str, run: str | None = None) -> ResponseReturnValue:
    named = run_or_project(project, run)
    plan = deletion.plan_deletion(db(), workspace().config, named)
    values = {"plan": plan, "stays": deletion.WHAT_STAYS, "back": _settings_of(named)}
    if request.method == "GET":
        return render_template(CONFIRM, **values)
    if text_of("name") != named.name:
        return form_again(CONFIRM, Refusal("That is not its name. Nothing was deleted."), **values)
    delete_as_viewer(plan)
    flash(f"Deleted {plan.title}.")
    after = url_for("projects.runs", project=project) if run else url_for("projects.index")
    return redirect(after, 303)


def run_or_project(project: str, run: str | None) -> Run | Project:
    return find_project(db(), project) if run is None else run_at(project, run)


def delete_as_viewer(plan: deletion.Deletion) -> None:
    """The worker purges a large one."""
    deletion.carry_out(db(), plan, viewer())
    if plan.is_small:
        deletion.purge_deleted(db(), workspace().config, plan.runs, in_a_hurry=True)


def _settings_of(named: Run | Project) -> str:
    if isinstance(named, Run):
        return url_for(".run_settings", project=named.project.name, run=named.name)
    return url_for("projects.settings", project=named.name)
