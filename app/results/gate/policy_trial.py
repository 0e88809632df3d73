"""Trying a policy on a run as it is saved, so that a slip shows before a release waits on it."""

from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import Project, Run, RunState
from secondread.app.results.evidence.queries import suite_total
from secondread.app.results.gate.run_decision import gather_all
from secondread.app.results.policy.schema import Purpose, parse_policy
from secondread.app.runs.queries import find_run, runs_of
from secondread.app.runs.suite import Suite
from secondread.app.wording import examples


class UnfitPolicy(Refusal):
    """The policy is well formed, and cannot be read on this run. It may suit a later one."""


def suite_in_hand(
    session: Session, project: Project, purpose: Purpose, run: str = "", baseline: str = ""
) -> Suite | None:
    """The named runs, or else the latest complete ones. A comparison may find no baseline."""
    complete = runs_of(project).where(Run.status == RunState.COMPLETE)
    with_answers = complete.where(Run.answered_count > 0)
    candidate = find_run(session, project, run) if run else session.scalar(with_answers.limit(1))
    if candidate is None:
        return None
    if purpose == "release":
        return Suite(candidate)
    if baseline:
        return Suite(candidate, find_run(session, project, baseline))
    earlier = session.scalar(with_answers.where(Run.id < candidate.id).limit(1))
    return Suite(candidate, earlier)


def can_try(session: Session, suite: Suite, purpose: Purpose) -> bool:
    """Whether any policy could be read on it."""
    if suite.unfinished or (purpose == "compare" and suite.baseline in (None, suite.run)):
        return False
    try:
        suite_total(session, suite)
    except Refusal:
        return False
    return True


def try_policy(session: Session, text: str, purpose: Purpose, suite: Suite) -> list[str]:
    """Raise `UnfitPolicy`, or return notices of what is allowed but may be a slip."""
    policy = parse_policy(text, "The policy", purpose)
    try:
        gather_all(session, policy, "The policy", suite, with_local=False)
    except Refusal as refusal:
        raise UnfitPolicy(refusal.message, refusal.problems) from refusal
    scored = [criterion.name for criterion in suite.run.criteria]
    read = [policy.human_metric(rule) for rule in policy.rules_for(purpose)]
    unscored = sorted({metric.criterion for metric in read if metric} - set(scored))
    if not (scored and unscored):
        return []
    return [
        f"The policy reads people's labels on {examples(unscored)}, which run '{suite.run.name}' "
        f"does not score (it has {examples(scored)}). Only queues that ask under that name count."
    ]
