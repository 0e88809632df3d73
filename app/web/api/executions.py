"""What a harness on another machine calls. The server stores its results, and executes nothing."""

from typing import Any, Literal

from flask import Blueprint, request
from pydantic import Field

from secondread.app.files.case_checks import CaseChecker
from secondread.app.files.cells import Problems
from secondread.app.files.import_options import ImportOptions
from secondread.app.files.records import CaseRecord
from secondread.app.files.settings import Settings
from secondread.app.files.sources import MAX_CASES
from secondread.app.models import Run, RunState
from secondread.app.projects import find_project
from secondread.app.runs import diagnoses, executions, stored_cases
from secondread.app.runs.diagnosis_report import Report
from secondread.app.runs.images import find_image
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at, viewer
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("executions", __name__)


class Batch(Settings):
    first: int = Field(ge=0)
    cases: list[CaseRecord] = Field(max_length=executions.MOST_CASES_A_CALL)


class End(Settings):
    state: Literal["COMPLETE", "PARTIAL", "CANCELLED", "RUN_ERROR"]


class RunImage(Settings):
    data_url: str | None


class Reruns(Settings):
    cases: int = Field(ge=0, le=2 * MAX_CASES)


def _goes_on_from_large_run(project: str) -> bool:
    plan = json_body(executions.Plan)
    return sizes.reads_large_run(project, plan.retries or plan.run)


@bp.post("/projects/<project>/executions")
@allow(Access.ADMIN)
@describe(executions.Begun, takes=executions.Plan, status=201)
@long_if(_goes_on_from_large_run, "Beginning the run")
def begin(project: str) -> tuple[dict[str, Any], int]:
    """Begin or resume a run that the caller executes. Refused if it would exceed the quota."""
    begun = executions.begin(
        db(), find_project(db(), project), json_body(executions.Plan), viewer()
    )
    return begun.model_dump(), 201


@bp.post("/executions/<int:execution_id>/cases")
@allow(Access.ADMIN)
@describe(takes=Batch)
def append(execution_id: int) -> dict[str, Any]:
    """Store finished cases. With none, it says that the harness is alive."""
    batch = json_body(Batch)
    checker = CaseChecker(ImportOptions(dataset=True), Problems("The request's body", "case"))
    for number, case in enumerate(batch.cases, 1):
        checker.check(number, case)
    checker.finish()
    return {"stored": executions.append(db(), execution_id, batch.first, batch.cases)}


@bp.post("/executions/<int:execution_id>/end")
@allow(Access.ADMIN)
@describe(stored_cases.RunFacts, takes=End)
@long_if(sizes.ends_large_run, "Ending the run")
def end(execution_id: int) -> dict[str, Any]:
    """End an execution in the state given."""
    hidden = blindfold()
    run = executions.finish(db(), execution_id, RunState(json_body(End).state))
    facts = stored_cases.facts_of(run)
    if hidden.hides_figures(run):
        for criterion in facts.criteria:
            criterion.mean = None
    return facts.model_dump()


@bp.get("/projects/<project>/runs/<run>/answers")
@allow(Access.ADMIN)
@describe(
    stored_cases.Answers, query={"start": "A position in the run.", "failed_on": "A criterion."}
)
def answers(project: str, run: str) -> dict[str, Any]:
    """A page of scored cases from `start`: all, or those that `failed_on` a criterion."""
    start = min(request.args.get("start", 0, type=int), MAX_CASES)
    found = _visible_run(project, run)
    page = stored_cases.answers_of(db(), found, max(start, 0), request.args.get("failed_on"))
    return page.model_dump()


@bp.get("/projects/<project>/runs/<run>/images/<digest>")
@allow(Access.ADMIN)
@describe(RunImage)
def image(project: str, run: str, digest: str) -> dict[str, Any]:
    """The image that the run's cases mark as ![](image:DIGEST), or null if they have none."""
    found = find_image(db(), digest, _visible_run(project, run))
    return {"data_url": found.data_url if found else None}


@bp.post("/projects/<project>/runs/<run>/reruns")
@allow(Access.ADMIN)
@describe(Reruns, takes=Reruns, status=201)
def charge_reruns(project: str, run: str) -> tuple[dict[str, Any], int]:
    """Count a diagnosis's reruns against the quota, before they start."""
    reruns = json_body(Reruns)
    diagnoses.charge_reruns(db(), run_at(project, run), reruns.cases)
    db().commit()
    return reruns.model_dump(), 201


@bp.post("/projects/<project>/runs/<run>/diagnoses")
@allow(Access.ADMIN)
@describe(takes=Report, status=201)
def add_diagnosis(project: str, run: str) -> tuple[dict[str, Any], int]:
    """Store a diagnosis of this run."""
    report = json_body(Report)
    diagnoses.add_diagnosis(db(), run_at(project, run), report)
    db().commit()
    return {"summary": report.summary}, 201


@bp.get("/projects/<project>/runs/<run>/diagnoses")
@allow(Access.ADMIN)
@describe()
def list_diagnoses(project: str, run: str) -> dict[str, Any]:
    """The run's diagnoses, newest first."""
    stored = diagnoses.diagnoses_of(db(), _visible_run(project, run))
    return {"diagnoses": [each.report.model_dump() for each in stored]}


def _visible_run(project: str, name: str) -> Run:
    run = run_at(project, name)
    blindfold().check_figures(run)
    return run
