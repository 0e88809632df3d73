"""Why answers fail, and the data sets that are made of failed cases or any others."""

from typing import Any

from flask import Blueprint
from pydantic import BaseModel, Field, RootModel

from secondread.app.files.settings import Settings
from secondread.app.projects import find_project, set_reasons
from secondread.app.results.data_sets import Selection
from secondread.app.results.reasons import additions
from secondread.app.results.reasons.report import ReasonQuery, ReasonReport, criterion_to_explain
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.results.reasons import requested_report
from secondread.app.web.runs.data_sets import requested_data_set
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at, viewer
from secondread.app.web.shared.forms import this_url, whole_number

bp = Blueprint("reasons", __name__, url_prefix="/projects/<project>")
SELECTION = dict.fromkeys(Selection.model_fields, "As the flag of `secondread cases`.")
QUESTION = dict.fromkeys(ReasonQuery.model_fields, "As the flag of `secondread reasons show`.")


class ReasonList(Settings):
    reasons: list[str]


class ReasonChange(Settings):
    reason: str
    cases: list[str] = Field(description="The ids of cases that people failed.")
    criterion: str | None = None
    remove: bool = False


class Changed(BaseModel):
    changed: int


class Reasons(RootModel[ReasonReport]):
    pass


class DataSetPage(BaseModel):
    cases: list[dict[str, Any]] = Field(description="Each is a line of the data set's JSONL file.")
    following: int | None = Field(description="The `start` of the next page.")
    next: str | None


@bp.get("/reasons")
@allow(Access.ADMIN)
@describe(ReasonList)
def listed(project: str) -> dict[str, Any]:
    """Read the reasons that a project's reviewers can give with a fail."""
    return {"reasons": find_project(db(), project).reasons or []}


@bp.put("/reasons")
@allow(Access.ADMIN)
@describe(ReasonList, takes=ReasonList)
def save(project: str) -> dict[str, Any]:
    """Replace a project's list of reasons."""
    set_reasons(find_project(db(), project), json_body(ReasonList).reasons)
    db().commit()
    return listed(project)


@bp.get("/runs/<run>/reasons")
@allow(Access.ADMIN)
@describe(Reasons, query=QUESTION)
def shares(project: str, run: str) -> dict[str, Any]:
    """Read why a run's answers fail, commonest reason first."""
    return requested_report(run_at(project, run)).as_json()


@bp.post("/runs/<run>/reasons")
@allow(Access.ADMIN)
@describe(Changed, takes=ReasonChange)
def change(project: str, run: str) -> dict[str, Any]:
    """Add a reason to failed cases, or remove one that was added. No label changes."""
    found = run_at(project, run)
    body = json_body(ReasonChange)
    what = (found, criterion_to_explain(found, body.criterion), body.reason, body.cases)
    if body.remove:
        count = additions.remove_reason(db(), *what, blindfold=blindfold())
    else:
        count = additions.add_reason(db(), *what, by=viewer(), blindfold=blindfold())
    db().commit()
    return {"changed": count}


@bp.get("/runs/<run>/dataset")
@allow(Access.ADMIN)
@describe(DataSetPage, query={**SELECTION, "start": "A position in the run. Or follow `next`."})
def data_set(project: str, run: str) -> dict[str, Any]:
    """Read a filter's, queue's or comparison's cases as a data set, with their images inline."""
    page = requested_data_set(run_at(project, run)).page(whole_number("start") or 0)
    return {**page._asdict(), "next": this_url(start=page.following) if page.following else None}
