from typing import Any

from flask import Blueprint, request
from pydantic import BaseModel

from secondread.app.errors import Refusal
from secondread.app.files.settings import Settings
from secondread.app.models import Project, Run
from secondread.app.results.gate import candidates
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.overview.watched_comparisons import watch_comparisons
from secondread.app.results.policy.schema import Purpose
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.results.records.decision_json import decision_json
from secondread.app.web.api import replies
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.long_work import long_at_first, long_if
from secondread.stats import Decision

bp = Blueprint("gates", __name__, url_prefix="/projects/<project>")
RECORD = {"record": "With `true`, the reply also holds the decision record."}
BASELINE = {"baseline": "A run's name."}


class PolicyBody(Settings):
    policy: str
    source: str = "The policy"


class Candidates(BaseModel):
    baseline: str
    decision: Decision | None
    exit_code: int
    sentence: str
    passed: list[str]
    confidence: float
    shared_among: int
    note: str
    candidates: list[replies.Gate]


def _records_large_run(project: str, run: str) -> bool:
    return request.args.get("record") == "true" and sizes.reads_large_run(project, run)


def _records_large_runs(project: str) -> bool:
    return any(_records_large_run(project, run) for run in request.args.getlist("run"))


@bp.route("/runs/<run>/gate", methods=["GET", "POST"])
@allow(Access.ADMIN)
@describe(replies.Gate, takes=PolicyBody, query=RECORD)
@long_if(_records_large_run, "Making the record")
@long_at_first
def release(project: str, run: str) -> dict[str, Any]:
    """Decide on a run, under the project's policy (GET) or the one that is sent (POST)."""
    return _decide(run_at(project, run), None)


@bp.route("/runs/<run>/compare", methods=["GET", "POST"])
@allow(Access.ADMIN)
@describe(replies.Gate, takes=PolicyBody, query=BASELINE | RECORD)
@long_if(_records_large_run, "Making the record")
@long_at_first
def compare(project: str, run: str) -> dict[str, Any]:
    """Decide on a run against the one that `baseline` names."""
    candidate = run_at(project, run)
    baseline = _baseline(project)
    policy = _policy(baseline.project, "compare")
    decision = _decide(candidate, baseline, policy)
    watch_comparisons(db(), policy, [candidate], baseline)
    return decision


@bp.route("/compare", methods=["GET", "POST"])
@allow(Access.ADMIN)
@describe(
    Candidates, takes=PolicyBody, query={"run": "A candidate. Repeat it.", **BASELINE, **RECORD}
)
@long_if(_records_large_runs, "Making the records")
@long_at_first
def compare_candidates(project: str) -> dict[str, Any]:
    """Decide on several runs against one baseline, sharing the error rate among them."""
    baseline = _baseline(project)
    runs = [run_at(project, name) for name in request.args.getlist("run")]
    shared = candidates.policy_for(_policy(baseline.project, "compare"), runs, baseline)
    decisions = [_decide(run, baseline, shared) for run in runs]
    watch_comparisons(db(), shared, runs, baseline)
    return candidates.summary(shared, decisions)


def _baseline(project: str) -> Run:
    names = request.args.getlist("baseline")
    if len(names) != 1:
        raise Refusal("Name the run to compare with, as ?baseline=RUN.")
    return run_at(project, names[0])


def _policy(project: Project, purpose: Purpose) -> PolicyText:
    if request.method != "POST":
        return stored_policy(db(), project, purpose)
    body = json_body(PolicyBody)
    return PolicyText(body.policy, body.source)


def _decide(run: Run, baseline: Run | None, policy: PolicyText | None = None) -> dict[str, Any]:
    policy = policy or _policy(run.project, purpose_of(baseline))
    with_record = request.args.get("record") == "true"
    return decision_json(db(), policy, run, baseline, with_record, blindfold=blindfold())
