"""The judge's page."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from secondread import stats
from secondread.app.errors import NotFound
from secondread.app.models import Queue, Run, RunState
from secondread.app.results.judges.disagreements import PAGE_SIZE, SMALLEST_GAP, differences
from secondread.app.results.judges.report import judge_report, judged_criteria, judged_criterion
from secondread.app.results.judges.versions import SideBySide, judges_of, side_by_side
from secondread.app.runs.queries import checked_run
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.forms import Page, this_url, whole_number

bp = Blueprint("judges", __name__, url_prefix="/projects/<project>/runs/<run>")


@bp.get("/judge")
@allow(Access.ADMIN)
def show(project: str, run: str) -> ResponseReturnValue:
    found = run_at(project, run)
    criteria = judged_criteria(found)
    name = request.args.get("criterion") or next((one.name for one in criteria), None)
    scored = next((one for one in criteria if one.name == name), None)
    if name and scored is None:
        raise NotFound(f"No judge scored '{name}' in this run.")
    hidden = blindfold().reason if blindfold().hides_figures(found) else None
    readable = scored and scored.bounds and found.state == RunState.COMPLETE and not hidden
    values = _report(found, name) if name and readable else {"report": None}
    return render_template(
        "judges/show.html", run=found, criteria=criteria, scored=scored, hidden=hidden, **values
    )


def _report(run: Run, criterion: str) -> dict[str, object]:
    report = judge_report(db(), run, criterion, blindfold=blindfold())
    asked_for = whole_number("check")
    check = next((one for one in report.checks if one.queue == asked_for), report.check)
    values: dict[str, object] = {
        "report": report,
        "check": check,
        "bar": stats.Bar("min", report.minimum_agreement),
        "versions": _versions(run, criterion, check.queue if check and asked_for else None),
    }
    if check is None:
        return values
    checked = checked_run(db(), run.project, check.run)
    start = whole_number("start") or 0
    queue = db().get_one(Queue, check.queue)
    if checked.deleted_at or queue.deleted:
        return values
    rows, total = differences(db(), judged_criterion(checked, criterion), queue, blindfold(), start)
    before = this_url(start=max(start - PAGE_SIZE, 0)) if start else None
    after = this_url(start=start + PAGE_SIZE) if start + PAGE_SIZE < total else None
    return values | {
        "checked": checked,
        "page": Page(rows, before, after),
        "differing": total,
        "smallest_gap": SMALLEST_GAP,
    }


def _versions(run: Run, criterion: str, queue_id: int | None) -> SideBySide | None:
    """Against the chosen check, where that is on these answers. None for a lone judge."""
    if len(judges_of(db(), judged_criterion(run, criterion))) < 2:
        return None
    if queue_id and db().get_one(Queue, queue_id).run.digest != run.digest:
        queue_id = None
    return side_by_side(db(), run, criterion, queue_id, blindfold=blindfold())
