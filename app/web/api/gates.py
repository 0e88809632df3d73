from typing import Any

from flask import Blueprint, request

from app.errors import Refusal
from app.files.settings import Settings
from app.models import Run
from app.results.gate import gate, purpose_of
from app.results.policies import PolicyText, stored_policy
from app.results.records.making import decide_and_record
from app.web.access import Access, allow
from app.web.api import replies
from app.web.api.bodies import json_body
from app.web.api.described import describe
from app.web.context import blindfold, db, run_at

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
