"""The decision on a run."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Run
from secondread.app.results.gate.candidates import shared_among
from secondread.app.results.gate.report import GateResult, RuleResult
from secondread.app.results.gate.run_decision import gate, purpose_of
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.forms import whole_number

bp = Blueprint("decisions", __name__, url_prefix="/projects/<project>/runs/<run>")
bp.add_app_template_global(blindfold, "viewers_blindfold")


@bp.app_template_global()
def leading_rule(result: GateResult) -> RuleResult | None:
    """The rule whose next step comes first: one that holds the decision where it is."""
    waiting = [rule for rule in result.rules if rule.next_step]
    return min(waiting, key=lambda rule: rule.decision != result.decision, default=None)


@bp.app_template_global()
def policy_url(run: Run, baseline: Run | None = None) -> str:
    """Where the policy that decides the run is edited, and tried on it."""
    return url_for(
        "policies.edit",
        project=run.project.name,
        purpose=purpose_of(baseline),
        run=run.name,
        baseline=baseline and baseline.name,
    )


@bp.get("/gate")
@allow(Access.ADMIN)
def release(project: str, run: str) -> ResponseReturnValue:
    found = run_at(project, run)
    return render_template("decisions/release.html", run=found, **decision_on(found, None))


def policy_in_hand(run: Run, baseline: Run | None) -> PolicyText:
    """The project's, at the level of a table of candidates if the viewer came from one."""
    policy = stored_policy(db(), run.project, purpose_of(baseline))
    return shared_among(policy, whole_number("candidates") or 1) if baseline else policy


def decision_on(run: Run, baseline: Run | None) -> dict[str, object]:
    """What `decisions/_decision.html` shows: a result, or why there is none."""
    result = refusal = None
    try:
        policy = policy_in_hand(run, baseline)
        result = gate(db(), policy, run, baseline, blindfold=blindfold())
    except NotFound:
        pass
    except Refusal as error:
        refusal = error
    return {"result": result, "refusal": refusal, "baseline": baseline}
