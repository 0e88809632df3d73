"""A first policy, on criteria that a run has."""

from collections.abc import Sequence
from dataclasses import dataclass

from secondread.app.models import Run
from secondread.app.results.policy.edits import flow
from secondread.app.results.policy.schema import Purpose
from secondread.app.runs.criterion_defaults import people_scale, usual_criterion

USUAL_FLOOR = 0.75
USUAL_MARGIN = 0.05


@dataclass(frozen=True)
class DraftRule:
    criterion: str
    # A floor, or in a comparison the most by which the candidate may be worse.
    threshold: float
    # None for a pass rate.
    scale: tuple[float, float] | None = None


def draft_rules(run: Run | None, purpose: Purpose) -> list[DraftRule]:
    """One for the run's usual criterion, and then one for each other that a judge scored."""
    judged = [one.name for one in run.criteria if not one.deterministic] if run else []
    names = dict.fromkeys([usual_criterion(run) if run else "correct", *judged])
    return [_draft_rule(run, name, purpose) for name in names]


def _draft_rule(run: Run | None, name: str, purpose: Purpose) -> DraftRule:
    if purpose == "compare":
        return DraftRule(name, USUAL_MARGIN)
    judged = run.criterion(name) if run else None
    if not (judged and judged.numeric):
        return DraftRule(name, USUAL_FLOOR)
    low, high = people_scale(judged)
    return DraftRule(name, low + USUAL_FLOOR * (high - low), (low, high))


def draft_policy(drafts: Sequence[DraftRule], purpose: Purpose) -> str:
    """Its rules read people's labels, so no judge decides them."""
    metrics = []
    rules = []
    for draft in drafts:
        suffix = f"-{draft.criterion}" if len(drafts) > 1 else ""
        metric = flow(f"people{suffix}")
        kind = "human_score" if draft.scale else "human_rate"
        rule = f"id: {flow(f'good-enough{suffix}')}, metric: {metric}, min"
        if purpose == "compare":
            kind = "human_difference"
            rule = f"id: {flow(f'no-worse{suffix}')}, metric: {metric}"
            rule += ", kind: non_inferiority, margin"
        scale = ", scale: [{:g}, {:g}]".format(*draft.scale) if draft.scale else ""
        criterion = flow(draft.criterion)
        metrics.append(f"  - {{id: {metric}, type: {kind}, criterion: {criterion}{scale}}}")
        rules.append(f"  - {{{rule}: {draft.threshold:g}}}")
    lines = ["version: 1", "confidence_level: 0.95", "metrics:", *metrics, "rules:", *rules, ""]
    return "\n".join(lines)


def starting_policy(run: Run | None, purpose: Purpose) -> str:
    """A first draft for the editor."""
    return draft_policy(draft_rules(run, purpose)[:1], purpose)
