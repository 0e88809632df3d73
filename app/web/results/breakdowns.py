"""A run's criteria by a field of its metadata."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from secondread.app.models import RunState
from secondread.app.results.breakdown.report import Table
from secondread.app.results.breakdown.stored_breakdowns import latest_breakdown
from secondread.app.results.evidence.segment_values import MOST_VALUES
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.figures import Axis, axis_around
from secondread.app.web.shared.forms import page_from, this_url
from secondread.app.wording import NOT_GIVEN

bp = Blueprint("breakdowns", __name__, url_prefix="/projects/<project>/runs/<run>")
PAGE = "breakdowns/show.html"
ROWS_A_PAGE = 100


@bp.get("/breakdown")
@allow(Access.ADMIN)
def show(project: str, run: str) -> ResponseReturnValue:
    found = run_at(project, run)
    if found.state != RunState.COMPLETE:
        return render_template(PAGE, run=found, why_not=f"This run is {found.state}.")
    if blindfold().hides_figures(found):
        return render_template(PAGE, run=found, why_not=blindfold().reason)
    stored = latest_breakdown(db(), found, request.args.get("field", "").strip())
    tables = stored.breakdown.tables if stored else []
    size = max(1, ROWS_A_PAGE // len(tables[0].rows)) if tables else 1
    page = page_from(lambda start, stop: tables[start:stop], size)
    return render_template(
        PAGE,
        run=found,
        why_not=None,
        stored=stored,
        here=this_url(),
        page=page,
        tables=[(table, _axis(table)) for table in page.rows],
        no_value=NOT_GIVEN,
        most_values=MOST_VALUES,
    )


def _axis(table: Table) -> Axis:
    figures = [one for row in (table.whole, *table.rows) for one in (row.people, row.scores) if one]
    ends = [end for one in figures for end in (one.lower, one.upper)]
    return axis_around(ends or table.bounds, table.bounds, table.unit)
