"""A run's page, and the page of one of its cases."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from secondread.app.errors import NotFound
from secondread.app.files.settings import validate
from secondread.app.models import Case, Run
from secondread.app.queues.queries import queues_on
from secondread.app.results.case_values import reviews_of
from secondread.app.review import resolutions
from secondread.app.runs.case_filter import (
    PAGE_SIZE,
    CaseFilter,
    CasePage,
    page_of_cases,
    scores_of,
)
from secondread.app.runs.criterion_defaults import usual_criterion
from secondread.app.runs.diagnoses import diagnoses_of
from secondread.app.runs.people_conditions import PeopleOn
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, from_htmx, run_at
from secondread.app.web.shared.forms import given_in_query, this_url, whole_number

bp = Blueprint("runs", __name__, url_prefix="/projects/<project>/runs/<run>")


@bp.get("")
@allow(Access.ADMIN)
def show(project: str, run: str) -> ResponseReturnValue:
    found = run_at(project, run)
    wanted, page = requested_cases(found)
    values = {
        "run": found,
        "page": page,
        "start": whole_number("start") or 0,
        "wanted": wanted,
        "given": given_in_query(CaseFilter),
        "reviews": reviews_of(db(), page.cases, blindfold()),
        "more_url": page.following and this_url(start=page.following),
    }
    if from_htmx():
        return render_template("runs/_rows.html", **values)
    diagnoses = diagnoses_of(db(), found)
    values["diagnoses"] = [] if diagnoses and blindfold().hides_figures(found) else diagnoses
    people = PeopleOn(found, None)
    values["asked"] = {kind: people.criteria(kind) for kind in ("verdict", "score")}
    queues = db().scalars(queues_on(found)).all()
    awaiting = resolutions.awaiting_by_queue(db(), queues, blindfold())
    return render_template(
        "runs/show.html", **values, queues=queues, awaiting=awaiting, blindfold=blindfold()
    )


def requested_cases(run: Run, size: int = PAGE_SIZE) -> tuple[CaseFilter, CasePage]:
    """The cases that the query string asks for, less those hidden from the viewer."""
    wanted = validate(CaseFilter, given_in_query(CaseFilter), "The filter")
    wanted.criterion = wanted.criterion or usual_criterion(run)
    conditions = [*wanted.conditions(run), blindfold().shows_case()]
    return wanted, page_of_cases(db(), run, conditions, whole_number("start") or 0, size)


@bp.get("/cases/<int:position>")
@allow(Access.ADMIN)
def case(project: str, run: str, position: int) -> ResponseReturnValue:
    found = run_at(project, run)
    one = db().get(Case, (found.id, position))
    if one is None:
        raise NotFound("This run has no such case.")
    if blindfold().hides_case(db(), one):
        raise blindfold().refusal()
    return render_template(
        "runs/case.html",
        run=found,
        case=one,
        scores=scores_of(db(), found, [one])[position],
        reviews=reviews_of(db(), [one], blindfold())[one.identity],
    )
