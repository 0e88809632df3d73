"""Rules that more labels would not pass, and what would."""

from dataclasses import replace

from secondread import stats
from secondread.app.results.evidence.facts import RuleFacts
from secondread.app.results.gate.forecast import Forecast
from secondread.app.results.gate.report import NextStep
from secondread.app.results.policy.schema import Rule
from secondread.app.wording import counted


def errors_step(rule: Rule, facts: RuleFacts) -> NextStep | None:
    """Where the cases with no answer rule out PASS, whatever people say of the others."""
    unanswered = facts.total - facts.answered
    if not (unanswered and facts.answered):
        return None
    share = unanswered / facts.total
    limit = rule.max_missing_fraction
    if _could_pass(rule.bar, facts, share) and (limit is None or round(share, 12) <= limit):
        return None
    cases = counted(unanswered, "group" if facts.grouping else "case")
    return NextStep(
        f"Run the {cases} with no answer again. Until then no labels can pass this rule, "
        "because cases with no answer count at their worst."
    )


def _could_pass(bar: stats.Bar, facts: RuleFacts, unanswered: float) -> bool:
    low, high = facts.bounds
    for answered_mean in (low, (low + high) / 2, high):
        known = answered_mean * (1 - unanswered)
        at_best = stats.Interval(known, known + low * unanswered, known + high * unanswered, 1, "")
        if stats.decide(bar, at_best) == stats.Decision.PASS:
            return True
    return False


def no_size_step(plan: Forecast, facts: RuleFacts) -> NextStep:
    """For a plan with no size."""
    step = NextStep(f"No size will do if {plan.assumption}: {plan.reason}.")
    if plan.suite_needed is None:
        return replace(step, text=f"{step.text} Mend that, or improve the system.")
    needed = counted(plan.suite_needed, "group" if facts.grouping else "case")
    advice = f"Improve the system, or add cases: the suite would need about {needed}"
    return replace(step, text=f"{advice}, and has {facts.total:,}. {step.text}")
