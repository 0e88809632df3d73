"""Projects, their runs and queues, and their settings."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import func, select
from sqlalchemy.orm import joinedload, selectinload

from secondread.app import projects
from secondread.app.errors import Refusal
from secondread.app.models import Queue, QueueStatus, Run
from secondread.app.queues.queries import queues_of, workspace_queues
from secondread.app.results.agreement.key_accuracy import reviewer_accuracy
from secondread.app.results.overview.report import RUNS_SHOWN, overview
from secondread.app.review import resolutions
from secondread.app.review.key_secrecy import reviewed_by
from secondread.app.runs.queries import IN_SIGHT, runs_of
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, from_htmx, viewer
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import page_of, whole_number

bp = Blueprint("projects", __name__, url_prefix="/projects")
MONTHS_CHARTED = 12


@bp.route("", methods=["GET", "POST"])
@allow(Access.ADMIN)
def index() -> ResponseReturnValue:
    runs = select(Run.project_id, func.count()).where(IN_SIGHT).group_by(Run.project_id)
    serving = (Queue.status == QueueStatus.OPEN, Queue.stopped.is_(None), Queue.wanted > 0)
    open_queues = workspace_queues().where(*serving).order_by(None)
    queues = open_queues.with_only_columns(Queue.project_id, func.count()).group_by(
        Queue.project_id
    )
    values = {
        "projects": projects.all_projects(db()),
        "runs": dict(iter(db().execute(runs))),
        "queues": dict(iter(db().execute(queues))),
    }
    if request.method == "GET":
        return render_template("projects/index.html", **values)
    try:
        project = projects.add_project(db(), request.form.get("name", ""))
    except Refusal as refusal:
        return form_again("projects/index.html", refusal, **values)
    db().commit()
    return redirect(url_for("overview.show", project=project.name), 303)


@bp.get("/<project>/runs")
@allow(Access.ADMIN)
def runs(project: str) -> ResponseReturnValue:
    found = projects.find_project(db(), project)
    page = page_of(runs_of(found).options(selectinload(Run.criteria)), RUNS_SHOWN)
    hidden = blindfold()
    decided = overview(db(), found, page.rows, hidden, wait=False).runs
    veiled = [run for run in page.rows if hidden and hidden.hides_totals(run)]
    return render_template(
        "projects/runs.html", project=found, page=page, decided=decided, veiled=veiled
    )


@bp.get("/<project>/review")
@allow(Access.ADMIN)
def review(project: str) -> ResponseReturnValue:
    found = projects.find_project(db(), project)
    page = page_of(queues_of(found).options(joinedload(Queue.run), joinedload(Queue.baseline)))
    return render_template(
        "projects/review.html",
        project=found,
        page=page,
        awaiting=resolutions.awaiting_by_queue(db(), page.rows, blindfold()),
        has_runs=db().scalar(runs_of(found).limit(1)) is not None,
    )


@bp.get("/<project>/accuracy")
@allow(Access.ADMIN)
def accuracy(project: str) -> ResponseReturnValue:
    """How often each reviewer matches the keys.

    It reads every label on a keyed answer, so the Review page loads it afterwards.
    """
    found = projects.find_project(db(), project)
    rows = reviewer_accuracy(db(), found, viewer(), blindfold())
    return render_template(
        "keys/_accuracy.html" if from_htmx() else "keys/accuracy.html",
        project=found,
        accuracy=rows,
        criteria={criterion for row in rows for criterion in row.criteria},
        months=sorted({month for row in rows for month in row.months})[-MONTHS_CHARTED:],
        keys_hidden=any(one.project_id == found.id for one in reviewed_by(db(), viewer())),
    )


@bp.route("/<project>/settings", methods=["GET", "POST"])
@allow(Access.ADMIN)
def settings(project: str) -> ResponseReturnValue:
    found = projects.find_project(db(), project)
    if request.method == "GET":
        return render_template("projects/settings.html", project=found)
    try:
        projects.require_reviewers(found, whole_number("reviewers_per_case") or 0)
        if "reasons" in request.form:
            projects.set_reasons(found, request.form["reasons"].splitlines())
    except Refusal as refusal:
        return form_again("projects/settings.html", refusal, project=found)
    db().commit()
    flash("Saved. The number of reviewers applies to the queues that you open from now on.")
    return redirect(url_for(".settings", project=project), 303)
