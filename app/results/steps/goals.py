"""What a queue that runs until decided is to decide: its policy's rules, and its judges' checks."""

from collections import defaultdict
from typing import Any

from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.files.settings import parse_settings
from secondread.app.models import Project, Queue, Sample, Source
from secondread.app.queues.draft import Draft, draft_queue, suite_of
from secondread.app.queues.spec import USUAL_BUDGET, QueueSpec
from secondread.app.results.evidence import precedents
from secondread.app.results.gate.run_decision import gather_all, purpose_of
from secondread.app.results.policy.schema import Policy
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.results.steps.needs import Goal, JudgeGoal, RuleGoal
from secondread.app.runs.segments import Segment
from secondread.app.runs.suite import Suite

OWN_POLICY = "The queue's policy"
# Unless a budget is given, it has at least this many cases for each segment and for the whole.
SEGMENT_BUDGET = 100


def policy_of(session: Session, suite: Suite, named: str | None) -> PolicyText:
    """The one named at opening, or else the project's as it now stands."""
    if named:
        return PolicyText(named, OWN_POLICY)
    return stored_policy(session, suite.run.project, purpose_of(suite.baseline))


def goals_of(session: Session, queue: Queue) -> list[Goal]:
    """Those that read one of its samples. A policy that cannot be used gives no rule."""
    suite = Suite(queue.run, queue.baseline)
    local = queue.source == Source.LOCAL
    try:
        policy, goals = _rule_goals(session, suite, queue.policy, local)
    except Refusal:
        # One with rules for the other purpose still sets the judge's bar.
        policy = parse_settings(Policy, queue.policy or "rules: []", OWN_POLICY)
        goals = []
    if queue.check_judge:
        for sample in queue.whole_samples:
            goals += _judge_goals(session, policy, sample, local)
    own = {sample.id for sample in queue.samples}
    return [goal for goal in goals if own.intersection(one.id for one in goal.samples)]


def _rule_goals(
    session: Session, suite: Suite, named: str | None, local: bool
) -> tuple[Policy, list[Goal]]:
    text = policy_of(session, suite, named)
    policy = text.parse(purpose_of(suite.baseline))
    gathered = gather_all(session, policy, text.source, suite, with_local=local)
    return policy, [RuleGoal(policy, rule, facts) for rule, facts in gathered]


def _judge_goals(session: Session, policy: Policy, sample: Sample, local: bool) -> list[Goal]:
    scored = sample.queue.run.criterion(sample.criterion)
    if scored is None or scored.deterministic:
        return []
    checks = precedents.judge_checks(session, scored, with_local=local)
    return [JudgeGoal(policy, one, checks) for one in checks if one.sample.id == sample.id]


def draft_for_policy(session: Session, project: Project, spec: QueueSpec, **options: Any) -> Draft:
    """`draft_queue`, with a sample for each segment that the queue is to decide."""
    segments = _named_segments(session, project, spec) if spec.until_decided else {}
    return draft_queue(session, project, _budgeted(spec, segments), segments=segments, **options)


def with_its_budget(session: Session, project: Project, spec: QueueSpec) -> QueueSpec:
    """With the budget that the queue would open with."""
    return _budgeted(spec, _named_segments(session, project, spec)) if spec.until_decided else spec


def _budgeted(spec: QueueSpec, segments: dict[tuple[str, str], list[Segment]]) -> QueueSpec:
    if not segments or "budget" in spec.model_fields_set:
        return spec
    distinct = {segment for named in segments.values() for segment in named}
    budget = max(USUAL_BUDGET, SEGMENT_BUDGET * (1 + len(distinct)))
    return spec.model_copy(update={"budget": budget})


def _named_segments(
    session: Session, project: Project, spec: QueueSpec
) -> dict[tuple[str, str], list[Segment]]:
    """By criterion and type of question. Two rules on the same cases share one sample."""
    named = suite_of(session, project, spec)
    suite = Suite(named.run, named.baseline)
    try:
        text = policy_of(session, suite, spec.policy)
        policy = text.parse(purpose_of(suite.baseline))
        if not any(rule.is_segmented for rule in policy.rules):
            return {}
        gathered = gather_all(session, policy, text.source, suite, with_local=False)
    except Refusal:
        # `check_policy` tells of it.
        return {}
    found: dict[tuple[str, str], dict[str, Segment]] = defaultdict(dict)
    for _, facts in gathered:
        needs_people = facts.needs_people(policy.require_validated_evaluators)
        if facts.segment and facts.answered and needs_people:
            found[facts.criterion, facts.question][facts.segment.digest] = facts.segment.segment
    return {asked: list(segments.values()) for asked, segments in found.items()}


def check_policy(session: Session, draft: Draft) -> None:
    """Refuse a named policy that cannot be used, and add a notice where no rule reads a sample."""
    spec = draft.spec
    if not spec.until_decided:
        return
    suite = Suite(draft.suite.run, draft.suite.baseline)
    try:
        text = policy_of(session, suite, spec.policy)
        policy = text.parse(purpose_of(suite.baseline))
        gathered = gather_all(session, policy, text.source, suite, with_local=False)
    except Refusal as refusal:
        if spec.policy:
            raise
        if not spec.check_judge:
            draft.notices.append(f"{refusal.message} The queue will wait after its first step.")
        return
    asked = {(facts.criterion, facts.question) for _, facts in gathered}
    draft.notices.extend(
        f"No rule reads a {one.type.replace('_', ' ')} on “{one.name}”, so its sample stays at "
        "the first step."
        for one in draft.settings.questions
        if (one.name, one.type) not in asked and not spec.check_judge
    )
