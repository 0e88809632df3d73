"""The chart of a sample's progress, which a decision's page loads after itself."""

from dataclasses import dataclass

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from secondread import stats
from secondread.app.errors import NotFound
from secondread.app.results.evidence.facts import RuleFacts
from secondread.app.results.evidence.rule_segments import gather_rule
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.planning.convergence import RoundPath, convergence
from secondread.app.results.policy.schema import Policy, Rule
from secondread.app.runs.suite import Suite
from secondread.app.web.results.decisions import policy_in_hand
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.figures import Axis, axis_around
from secondread.app.web.shared.forms import whole_number

bp = Blueprint("planning", __name__, url_prefix="/projects/<project>")


@dataclass(frozen=True)
class Funnel:
    """One round, in percentages of the chart's width and height."""

    path: RoundPath
    left: float
    right: float
    band: str
    estimates: str


@bp.get("/runs/<run>/convergence")
@allow(Access.ADMIN)
def chart(project: str, run: str) -> ResponseReturnValue:
    baseline = request.args.get("baseline")
    suite = Suite(run_at(project, run), run_at(project, baseline) if baseline else None)
    blindfold().check_figures(*suite.runs)
    purpose = purpose_of(baseline)
    policy = policy_in_hand(suite.run, suite.baseline).parse(purpose)
    rule, facts = _rule_named(policy, suite, request.args.get("rule", ""))
    sample = next((one for one in facts.samples if one.queue_id == whole_number("queue")), None)
    if sample is None:
        raise NotFound("This rule reads no such sample.")
    if sample.part or not sample.size:
        return ""
    paths = convergence(db(), sample, suite, facts.bounds, policy.confidence_level)
    axis = _axis(paths, rule.bar, facts)
    return render_template(
        "planning/_convergence.html",
        funnels=[_funnel(path, paths[-1].size, axis) for path in paths],
        axis=axis,
        bar=rule.bar,
        unit=facts.unit,
    )


def _rule_named(policy: Policy, suite: Suite, name: str) -> tuple[Rule, RuleFacts]:
    for written in policy.rules_for(purpose_of(suite.baseline)):
        if name.startswith(written.id):
            for rule, facts in gather_rule(db(), policy, written, suite, with_local=False):
                if rule.id == name:
                    return rule, facts
    raise NotFound("The policy has no such rule.")


def _axis(paths: list[RoundPath], bar: stats.Bar, facts: RuleFacts) -> Axis:
    """Early intervals span the whole range, and would flatten the part that decides."""
    first = paths[0].points
    shown = [first[len(first) * 2 // 3][1], *(path.points[-1][1] for path in paths)]
    ends = [end for one in shown for end in (one.lower, one.upper) if end is not None]
    return axis_around([*ends, *bar.thresholds], facts.bounds, facts.unit)


def _funnel(path: RoundPath, size: int, axis: Axis) -> Funnel:
    def line(end: str) -> list[str]:
        # Not kept to the axis: the chart cuts off what lies outside, and the slopes stay true.
        return [
            f"{100 * (path.start + count) / size:.2f},"
            f"{100 * (axis.high - value) / (axis.high - axis.low):.2f}"
            for count, interval in path.points
            if (value := getattr(interval, end)) is not None
        ]

    left, right = (round(100 * edge / size, 2) for edge in (path.start, path.size))
    band = " ".join([*line("upper"), *reversed(line("lower"))])
    return Funnel(
        path=path, left=left, right=right, band=band, estimates=" ".join(line("estimate"))
    )
