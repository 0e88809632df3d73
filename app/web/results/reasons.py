"""Why a run's answers fail: the reasons' shares, and the failed cases with their notes."""

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from secondread.app.files.settings import validate
from secondread.app.models import Label, Run
from secondread.app.models.labels import reason_names
from secondread.app.results.case_values import reviews_of
from secondread.app.results.reasons import additions
from secondread.app.results.reasons.report import ReasonQuery, ReasonReport, reason_report
from secondread.app.runs.case_filter import CaseFilter, page_of_cases
from secondread.app.runs.people_conditions import PeopleOn
from secondread.app.runs.queries import runs_of
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, from_htmx, run_at, viewer
from secondread.app.web.shared.figures import axis_around
from secondread.app.web.shared.forms import given_in_query, this_url, whole_number
from secondread.app.wording import counted

bp = Blueprint("reasons", __name__, url_prefix="/projects/<project>/runs/<run>/reasons")
BASELINES_OFFERED = 50


def requested_report(run: Run) -> ReasonReport:
    question = validate(ReasonQuery, given_in_query(ReasonQuery), "The filter")
    return reason_report(db(), run, question, blindfold())


@bp.app_template_global()
def reasons_given(labels: list[Label], criterion: str) -> list[str]:
    pairs = [pair for label in labels for pair in label.reasons or ()]
    return reason_names([pair for pair in pairs if pair[0] == criterion])


@bp.get("")
@allow(Access.ADMIN)
def show(project: str, run: str) -> ResponseReturnValue:
    found = run_at(project, run)
    if blindfold().hides_figures(found):
        return render_template("reasons/none.html", run=found, hidden=blindfold().reason)
    criteria = PeopleOn(found, None).criteria("verdict")
    if not criteria:
        return render_template("reasons/none.html", run=found, hidden=None)
    report = requested_report(found)
    given = {"people": "fail", **given_in_query(CaseFilter), "criterion": report.criterion}
    wanted = validate(CaseFilter, given, "The filter")
    conditions = [*wanted.conditions(found), blindfold().shows_case()]
    page = page_of_cases(db(), found, conditions, whole_number("start") or 0)
    uppers = [one.share.upper or 0 for one in report.reasons]
    others = runs_of(found.project).where(Run.id != found.id).with_only_columns(Run.name)
    return render_template(
        "reasons/_cases.html" if from_htmx() else "reasons/show.html",
        run=found,
        report=report,
        axis=axis_around([0, *uppers], (0, 1), "share"),
        criteria=criteria,
        baselines=db().scalars(others.limit(BASELINES_OFFERED)).all(),
        wanted=wanted,
        given=given,
        page=page,
        reviews=reviews_of(db(), page.cases, blindfold()),
        added=additions.added_reasons(db(), found, report.criterion, page.cases),
        more_url=page.following and this_url(start=page.following),
    )


@bp.post("")
@allow(Access.ADMIN)
def change(project: str, run: str) -> ResponseReturnValue:
    found = run_at(project, run)
    reason = request.form.get("reason", "")
    what = (found, request.form.get("criterion", ""), reason, request.form.getlist("case"))
    if "remove" in request.form:
        count = additions.remove_reason(db(), *what, blindfold=blindfold())
        flash(f"Removed “{reason}” from {counted(count, 'case')}. A reviewer's own reasons stay.")
    else:
        count = additions.add_reason(db(), *what, by=viewer(), blindfold=blindfold())
        flash(f"Added “{reason}” to {counted(count, 'case')}.")
    db().commit()
    return redirect(this_url(), 303)
