"""A run against a baseline: the decision, the judge beside people, and the cases that differ."""

from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Queue, Run
from secondread.app.results.compare.differing_cases import Differences, Positions
from secondread.app.results.compare.findings import Contrast, JudgeFinding, PeopleFinding, contrasts
from secondread.app.results.evidence.queries import suite_total
from secondread.app.results.policy.versions import confidence_of
from secondread.app.runs.queries import runs_of
from secondread.app.runs.suite import Suite
from secondread.app.web.results.decisions import decision_on
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.figures import Axis, axis_around
from secondread.app.web.shared.forms import page_from
from secondread.app.web.shared.template_filters import run_url

bp = Blueprint("comparisons", __name__, url_prefix="/projects/<project>/runs/<run>")
CASES_A_PAGE = 10


@bp.app_template_global()
def decision_url(of: Queue | Suite) -> str:
    """The page on which its run is decided, against its baseline if it has one."""
    if of.baseline:
        return run_url("comparisons.show", of.run, baseline=of.baseline.name)
    return run_url("decisions.release", of.run)


@bp.get("/compare")
@allow(Access.ADMIN)
def show(project: str, run: str) -> ResponseReturnValue:
    found = run_at(project, run)
    name = request.args.get("baseline")
    baseline = run_at(project, name) if name else None
    others = runs_of(found.project).where(Run.id != found.id).with_only_columns(Run.name, Run.id)
    choices = db().execute(others).all()
    earlier = next((other.name for other in choices if other.id < found.id), "")
    suite = Suite(found, baseline)
    obstacle = baseline and _obstacle(suite)
    values: dict[str, Any] = {"baseline": baseline, "obstacle": obstacle}
    if baseline and not obstacle:
        hidden = blindfold().hides_figures(found, baseline)
        values |= {**decision_on(found, baseline), "hidden": hidden and blindfold().reason}
        values |= {} if hidden else _findings(suite)
    return render_template(
        "comparisons/show.html",
        run=found,
        choices=[other.name for other in choices],
        chosen=name or earlier,
        **values,
    )


def _obstacle(suite: Suite) -> str | None:
    if suite.baseline is suite.run:
        return "A run cannot be compared with itself."
    if run := suite.unfinished:
        return f"Run '{run.name}' is {run.state}, and only complete runs are compared."
    try:
        suite_total(db(), suite)
    except Refusal as refusal:
        return refusal.message
    return None


def _findings(suite: Suite) -> dict[str, Any]:
    found = contrasts(db(), suite, confidence_of(db(), suite.run.project, "compare"))
    criteria = [contrast.criterion for contrast in found]
    telling = [one.criterion for one in found if one.paired] + [
        one.criterion for one in found if one.judge
    ]
    criterion = request.args.get("criterion") or next(iter(telling), None)
    if criterion is not None and criterion not in criteria:
        raise NotFound(f"Neither run was scored or labelled on '{criterion}'.")
    differences = Differences(db(), Suite(suite.run, suite.baseline, criterion))
    total = suite_total(db(), suite)
    return {
        "contrasts": [(contrast, _axes(contrast)) for contrast in found],
        "criteria": criteria,
        "criterion": criterion,
        "total": total,
        "unpaired": 2 * total - sum(run.case_count for run in suite.runs),
        "versions": _listing(differences, differences.between_versions(), "page"),
        "disputes": _listing(differences, differences.between_judge_and_people(), "judge_page"),
    }


def _axes(contrast: Contrast) -> dict[object, Axis]:
    """By unit and range: the judge and people share an axis wherever they share a scale."""
    ends: dict[Any, list[float]] = {}
    findings: list[JudgeFinding | PeopleFinding | None] = [contrast.judge, *contrast.paired]
    for finding in filter(None, findings):
        interval = finding.interval
        if interval and interval.lower is not None and interval.upper is not None:
            scale = (finding.bounds, finding.unit)
            ends[scale] = [*ends.get(scale, [0.0]), interval.lower, interval.upper]
    return {scale: axis_around(values, *scale) for scale, values in ends.items()}


def _listing(differences: Differences, positions: Positions, parameter: str) -> dict[str, Any]:
    page = page_from(lambda start, stop: positions[start:stop].tolist(), CASES_A_PAGE, parameter)
    return {"count": len(positions), "page": page, "cases": differences.cases(page.rows)}
