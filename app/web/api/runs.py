from dataclasses import asdict
from typing import Any

from flask import Blueprint, request
from pydantic import Field, Json
from sqlalchemy.orm import selectinload

from secondread.app.errors import Refusal
from secondread.app.files.import_options import ImportOptions
from secondread.app.files.settings import Settings
from secondread.app.models import Run
from secondread.app.projects import find_project
from secondread.app.results.judges.report import judge_report
from secondread.app.results.judges.versions import side_by_side
from secondread.app.runs.case_filter import API_PAGE_SIZE, CaseFilter
from secondread.app.runs.description import describe_run
from secondread.app.runs.imports import describe_import, import_runs
from secondread.app.runs.queries import runs_of
from secondread.app.runs.stored_cases import as_record
from secondread.app.web.api import replies
from secondread.app.web.api.bodies import file_and_fields
from secondread.app.web.api.openapi import describe
from secondread.app.web.runs.pages import requested_cases
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at, viewer
from secondread.app.web.shared.forms import page_of, this_url, whole_number
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("runs", __name__, url_prefix="/projects/<project>/runs")
FILTERS = dict.fromkeys(CaseFilter.model_fields, "A filter, as on the run's page.")
SIDE_BY_SIDE = {
    "criterion": "Needed if the run has several judges.",
    "queue": "Whose labels to use. By default, the sample that has most.",
}


class RunUpload(Settings):
    file: bytes
    run: str = Field(description="The new run's name.")
    options: Json[ImportOptions] | None = Field(None, description="What `import` takes as flags.")


@bp.get("")
@allow(Access.ADMIN)
@describe(replies.Runs, query={"page": "From 1. Or follow `next`."})
def index(project: str) -> dict[str, Any]:
    """List a project's runs, newest first."""
    page = page_of(runs_of(find_project(db(), project)).options(selectinload(Run.criteria)))
    return {"runs": [_described(run) for run in page.rows], "next": page.next_url}


@bp.post("")
@allow(Access.ADMIN)
@describe(replies.Imported, takes=RunUpload, takes_type="multipart/form-data", status=201)
@long_if(sizes.sends_large_file, "Importing the run")
def add(project: str) -> tuple[dict[str, Any], int]:
    """Import a file as a run, or as several if it holds several."""
    found = find_project(db(), project)
    stream, filename, upload = file_and_fields(RunUpload)
    options = upload.options or ImportOptions()
    imported = import_runs(db(), found, upload.run, stream, filename, options, viewer())
    return describe_import(imported, blindfold().hides_totals(*(one.run for one in imported))), 201


@bp.get("/<run>")
@allow(Access.ADMIN)
@describe(replies.Run)
def show(project: str, run: str) -> dict[str, Any]:
    """Read a run's state and its unchecked scores."""
    return _described(run_at(project, run))


@bp.get("/<run>/cases")
@allow(Access.ADMIN)
@describe(replies.Cases, query={**FILTERS, "start": "A position in the run. Or follow `next`."})
def cases(project: str, run: str) -> dict[str, Any]:
    """List a run's cases. With a filter, a page can be empty and still have a next."""
    found = run_at(project, run)
    if unknown := sorted(set(request.args) - {*FILTERS, "start"}):
        raise Refusal(f"'{unknown[0]}' is not a filter. They are: {', '.join(FILTERS)}.")
    _, page = requested_cases(found, API_PAGE_SIZE)
    return {
        "cases": [asdict(as_record(found, one, page.scores[one.position])) for one in page.cases],
        "next": this_url(start=page.following) if page.following else None,
    }


@bp.get("/<run>/judges")
@allow(Access.ADMIN)
@describe(replies.Judges, query=SIDE_BY_SIDE)
def judges(project: str, run: str) -> dict[str, Any]:
    """Set every judge and version that scored a run's answers against the same labels."""
    asked = (request.args.get("criterion"), whole_number("queue"))
    return side_by_side(db(), run_at(project, run), *asked, blindfold=blindfold()).as_json()


@bp.get("/<run>/judges/<path:criterion>")
@allow(Access.ADMIN)
@describe(replies.Judge)
def judge(project: str, run: str, criterion: str) -> dict[str, Any]:
    """Read how the judge of a criterion stands against people."""
    return judge_report(db(), run_at(project, run), criterion, blindfold=blindfold()).as_json()


def _described(run: Run) -> dict[str, Any]:
    return describe_run(run, hidden=blindfold().hides_totals(run))
