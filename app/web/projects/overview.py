"""The page that a project opens on."""

from dataclasses import dataclass

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from secondread.app.projects import find_project
from secondread.app.results.overview.report import RUNS_SHOWN, Trend, overview
from secondread.app.runs.queries import runs_of
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db
from secondread.app.web.shared.figures import Axis, axis_around
from secondread.app.web.shared.forms import page_of
from secondread.app.web.shared.template_filters import run_url
from secondread.stats import Decision

bp = Blueprint("overview", __name__, url_prefix="/projects")
MOST_CHARTS = 12


@dataclass(frozen=True)
class Chart:
    trend: Trend
    # None for a rule that has no figure on any run, which shows only its decisions.
    axis: Axis | None


@bp.get("/<project>")
@allow(Access.ADMIN)
def show(project: str) -> ResponseReturnValue:
    found = find_project(db(), project)
    page = page_of(runs_of(found), RUNS_SHOWN)
    seen = overview(db(), found, page.rows, blindfold(), wait=False)
    trends = seen.trends
    if len(trends) > MOST_CHARTS:
        trends.sort(key=_always_passed)
    return render_template(
        "overview/show.html",
        project=found,
        page=page,
        overview=seen,
        links={run.id: run_url("decisions.release", run) for run in page.rows},
        sources={rule.read_from for trend in trends for _, rule in trend.points if rule},
        charts=[Chart(trend, _axis_for(trend)) for trend in trends[:MOST_CHARTS]],
        left_out=max(len(trends) - MOST_CHARTS, 0),
    )


def _always_passed(trend: Trend) -> bool:
    return all(rule.decision == Decision.PASS for _, rule in trend.points if rule)


def _axis_for(trend: Trend) -> Axis | None:
    ends = [
        end
        for _, rule in trend.points
        if rule and rule.estimate is not None
        for end in (rule.lower, rule.upper)
        if end is not None
    ]
    rule = trend.latest
    return axis_around([*ends, *rule.bar.thresholds], rule.bounds, rule.unit) if ends else None
