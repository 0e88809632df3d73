from typing import Any

from flask import Blueprint, request

from secondread.app.errors import Refusal
from secondread.app.files.settings import Settings
from secondread.app.models import Run
from secondread.app.results.gate.run_decision import gate, purpose_of
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.results.records.create import decide_and_record
from secondread.app.web.api import replies
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at

bp = Blueprint("gates", __name__, url_prefix="/projects/<project>/runs/<run>")
RECORD = {"record": "With `true`, the reply also holds the decision record."}


class PolicyBody(Settings):
    policy: str
    source: str = "The policy"


@bp.route("/gate", methods=["GET", "POST"])
@allow(Access.ADMIN)
@describe(replies.Gate, takes=PolicyBody, query=RECORD)
def release(project: str, run: str) -> dict[str, Any]:
    """Decide on a run, under the project's policy (GET) or the one that is sent (POST)."""
    return _decide(run_at(project, run), None)


@bp.route("/compare", methods=["GET", "POST"])
@allow(Access.ADMIN)
@describe(replies.Gate, takes=PolicyBody, query={"baseline": "A run's name.", **RECORD})
def compare(project: str, run: str) -> dict[str, Any]:
    """Decide on a run against the one that `baseline` names."""
    if "baseline" not in request.args:
        raise Refusal("Name the run to compare with, as ?baseline=RUN.")
    return _decide(run_at(project, run), run_at(project, request.args["baseline"]))


def _decide(run: Run, baseline: Run | None) -> dict[str, Any]:
    if request.method == "POST":
        body = json_body(PolicyBody)
        policy = PolicyText(body.policy, body.source)
    else:
        policy = stored_policy(db(), run.project, purpose_of(baseline))
    if request.args.get("record") == "true":
        return decide_and_record(db(), policy, run, baseline, blindfold=blindfold())
    return gate(db(), policy, run, baseline, blindfold=blindfold()).as_json()
