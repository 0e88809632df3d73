"""Several candidates against one baseline, in one table."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Run
from secondread.app.projects import find_project
from secondread.app.results.gate import candidates
from secondread.app.results.gate.report import GateResult, RuleResult
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.policy.versions import stored_policy
from secondread.app.runs.queries import runs_of
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.figures import Axis, axis_around

bp = Blueprint("candidates", __name__)
RUNS_OFFERED = 30
# The routes that read one candidate's policy, which must all read it at one level.
_OF_A_CANDIDATE = {"comparisons.show", "needed_queue.open_", "planning.chart", "records.download"}


@bp.app_url_defaults
def _keep_the_count(endpoint: str, values: dict[str, Any]) -> None:
    if endpoint in _OF_A_CANDIDATE and request and "candidates" in request.args:
        values.setdefault("candidates", request.args["candidates"])


@bp.get("/projects/<project>/compare")
@allow(Access.ADMIN)
def table(project: str) -> ResponseReturnValue:
    found = find_project(db(), project)
    chosen = request.args.getlist("run")
    baseline = request.args.get("baseline", "")
    recent = db().scalars(runs_of(found).with_only_columns(Run.name).limit(RUNS_OFFERED))
    values: dict[str, Any] = {
        "project": found,
        "names": list(dict.fromkeys(filter(None, [*recent, *chosen, baseline]))),
        "chosen": chosen,
        "baseline": baseline,
    }
    if chosen and baseline:
        runs = [run_at(project, name) for name in chosen]
        try:
            values |= _decided(runs, run_at(project, baseline))
        except Refusal as refusal:
            values["refusal"] = refusal
    return render_template("comparisons/candidates.html", **values)


def _decided(runs: Sequence[Run], baseline: Run) -> dict[str, Any]:
    try:
        policy = stored_policy(db(), baseline.project, "compare")
    except NotFound:
        return {"needs_policy": True}
    shared = candidates.policy_for(policy, runs, baseline)
    results = [gate(db(), shared, run, baseline, blindfold=blindfold()) for run in runs]
    return {
        "summary": candidates.summary(shared, [result.as_json() for result in results]),
        "rows": list(zip(runs, results, strict=True)),
        "axes": _axes(results),
    }


def _axes(results: Sequence[GateResult]) -> list[tuple[RuleResult, Axis]]:
    """Each rule's first result, with the axis that all the candidates share on it."""
    by_id: dict[str, list[RuleResult]] = {}
    for result in results:
        for rule in result.rules:
            by_id.setdefault(rule.id, []).append(rule)

    def axis(rules: list[RuleResult]) -> Axis:
        ends = [end for one in rules for end in (one.interval.lower, one.interval.upper)]
        values = [*rules[0].bar.thresholds, *(end for end in ends if end is not None)]
        return axis_around(values, rules[0].bounds, rules[0].unit)

    return [(rules[0], axis(rules)) for rules in by_id.values()]
