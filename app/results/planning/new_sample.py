"""How many labels to ask for, and how long they will take, before a queue is opened."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.errors import Conflict, NotFound, Refusal
from secondread.app.models import Run
from secondread.app.queues.estimates import Carry, carry_of
from secondread.app.queues.strata import Band, BandKind
from secondread.app.results.evidence import precedents, queries
from secondread.app.results.evidence.facts import RuleFacts, ScoreFacts
from secondread.app.results.evidence.for_rules import gather
from secondread.app.results.gate import next_step
from secondread.app.results.gate.forecast import Forecast, forecast
from secondread.app.results.gate.judge_status import standing
from secondread.app.results.gate.report import RuleResult
from secondread.app.results.gate.rule_decision import decide_rule
from secondread.app.results.gate.run_decision import gather_all, purpose_of
from secondread.app.results.judges.report import policy_or_defaults
from secondread.app.results.planning.needed_queue import QueueFor, needed_spec
from secondread.app.results.policy.schema import Policy, Rule
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.runs.suite import Suite
from secondread.app.wording import counted, level
from secondread.stats import Decision

# Two for each of a judge's verdicts.
FEWEST_DRAWN = 4


@dataclass(frozen=True)
class Plan:
    """A new sample. With no `cases`, `reason` says why no size would do, or why none is known."""

    cases: int | None
    labels: int | None
    seconds: float | None
    expected: Decision | None
    reason: str | None
    assumption: str | None
    confidence: float | None
    sentence: str


@dataclass(frozen=True)
class RulePlan:
    result: RuleResult
    # None where the rule is decided, or people's labels would not be what decides it.
    new_sample: Plan | None

    def as_json(self) -> dict[str, Any]:
        decided = self.result.as_json()
        kept = ("id", "metric", "criterion", "asks", "decision", "reason", "next_step")
        plan = self.new_sample and asdict(self.new_sample)
        return {key: decided[key] for key in kept} | {"new_sample": plan}


def plan_rules(
    session: Session, policy_text: PolicyText, suite: Suite, *, with_local: bool, guided: bool
) -> list[RulePlan]:
    _require_complete(suite)
    policy = policy_text.parse(purpose_of(suite.baseline))
    gathered = gather_all(session, policy, policy_text.source, suite, with_local=with_local)
    carry = _carry_if_needed(session, policy_text, suite)
    return [_plan_rule(policy, rule, facts, guided, carry) for rule, facts in gathered]


def _carry_if_needed(session: Session, policy: PolicyText, suite: Suite) -> dict[str, Carry]:
    """Into the queue that the policy needs, which is set up as the project's earlier ones were."""
    baseline = suite.baseline.name if suite.baseline else None
    wanted = QueueFor(run=suite.run.name, baseline=baseline, policy=policy.text)
    try:
        return carry_of(session, suite.run.project, needed_spec(session, suite, wanted))
    except Refusal:
        return {}


def plan_queue(
    session: Session,
    suite: Suite,
    question: str,
    *,
    guided: bool,
    labels_per_case: int | None,
    carry: Mapping[str, Carry],
) -> list[RulePlan]:
    """For the rules of the project's policy that a sample with this question would bear on."""
    _require_complete(suite)
    purpose = purpose_of(suite.baseline)
    try:
        policy = stored_policy(session, suite.run.project, purpose).parse(purpose)
    except NotFound:
        return []
    plans = []
    for rule in policy.rules_for(purpose):
        # No size of a sample of the whole suite answers these.
        if rule.is_segmented or rule.max_failures is not None:
            continue
        metric = policy.human_metric(rule)
        scored = rule.metric == suite.criterion and suite.is_judged
        if metric.criterion == suite.criterion if metric else scored:
            facts = gather(session, policy, rule, suite, with_local=False)
            facts = replace(facts, labels_per_case=labels_per_case or facts.labels_per_case)
            if facts.question == question and _reads_people(policy, rule, facts):
                plans.append(_plan_rule(policy, rule, facts, guided, carry))
    return plans


def plan_judge_check(
    session: Session,
    run: Run,
    criterion: str,
    *,
    guided: bool = True,
    labels_per_case: int | None = None,
) -> Plan | None:
    """Plan a sample that would check the run's judge.

    None if no judge scored the criterion on a known scale, or the judge is checked.
    """
    scored = run.criterion(criterion)
    policy = policy_or_defaults(session, run)
    if scored is None or scored.deterministic or scored.bounds is None:
        return None
    known = standing(precedents.judge_checks(session, scored, with_local=False), policy)
    if known.largest:
        return None
    judge = queries.judge_facts(session, scored)
    plan = next_step.plan_check(policy, judge, known, guided=guided)
    good = (1 + policy.minimum_evaluator_agreement) / 2
    assumption = f"the judge agrees with people {good:.0%} of the time"
    confidence = next_step.next_check_confidence(policy, judge, known)
    return _worded(
        Forecast(
            size=plan.size,
            expected=plan.expected,
            reason=plan.reason,
            confidence=confidence,
            assumption=assumption,
        ),
        labels_per_case or run.project.reviewers_per_case,
        queries.pace(session, run.project_id, judge.question),
    )


def plan_from_rate(
    rate: float,
    bar: stats.Bar,
    cases: int,
    *,
    confidence: float,
    kappa: float | None,
    seconds_per_label: float | None,
) -> Plan:
    """For a pass rate, with no run. With no `kappa` there is no judge to guide the draw."""
    # The judge's counts only shape the strata, so each of its verdicts keeps a case.
    passed = min(max(round(rate * cases), 1), cases - 1)
    counts = [(0.0, cases - passed), (1.0, passed)]
    bands = [Band(BandKind.SCORES, count, value, value) for value, count in counts]
    scores = ScoreFacts(judge="", deterministic=False, bounds=(0, 1), histogram=counts, bands=bands)
    facts = RuleFacts(
        criterion="",
        question="verdict",
        bounds=(0, 1),
        unit="share",
        total=cases,
        answered=cases,
        reads_scores=True,
        scores=scores,
    )
    found = forecast(bar, facts, confidence, guided=kappa is not None, mean=rate, kappa=kappa or 0)
    return _worded(found, 1, seconds_per_label, pace_is="at that pace")


def _require_complete(suite: Suite) -> None:
    if suite.baseline is suite.run:
        raise Refusal("A run cannot be compared with itself.")
    if run := suite.unfinished:
        raise Conflict(f"Run '{run.name}' is {run.state}. Only a complete run can be sampled.")


def _reads_people(policy: Policy, rule: Rule, facts: RuleFacts) -> bool:
    if not (facts.reads_scores and facts.scores):
        return True
    no_sample_is_read = facts.scores.deterministic or (rule.kind and facts.question == "score")
    return policy.require_validated_evaluators and not no_sample_is_read


def _plan_rule(
    policy: Policy, rule: Rule, facts: RuleFacts, guided: bool, carry: Mapping[str, Carry]
) -> RulePlan:
    result = decide_rule(policy, rule, facts)
    settled = result.decision in (Decision.PASS, Decision.FAIL) or result.is_waived
    if settled or rule.max_failures is not None or not _reads_people(policy, rule, facts):
        return RulePlan(result, None)
    found = next_step.plan_new_sample(policy, result, facts, guided=guided)
    if found and facts.criterion in carry and not facts.segment:
        found = _less_what_is_carried(found, carry[facts.criterion])
    return RulePlan(result, _worded(found, facts.labels_per_case, facts.seconds_per_label))


def _less_what_is_carried(found: Forecast, carry: Carry) -> Forecast:
    """The cases left need only their share of the sample, for the others are all in hand."""
    if found.size is None:
        return found
    share = math.ceil(found.size * carry.left / (carry.left + carry.carried))
    size = min(max(share, FEWEST_DRAWN), found.size, carry.left)
    carried = f"labels are carried for {counted(carry.carried, 'unchanged case')}"
    return replace(found, size=size, assumption=f"{found.assumption}, and {carried}")


def _worded(
    found: Forecast | None, per_case: int, pace: float | None, pace_is: str = next_step.YOUR_PACE
) -> Plan:
    if found is None:
        reason = "nothing says yet where the system stands"
        sentence = f"Sample until decided: {reason}, so no size can be given."
        return Plan(
            cases=None,
            labels=None,
            seconds=None,
            expected=None,
            reason=reason,
            assumption=None,
            confidence=None,
            sentence=sentence,
        )
    labels = None
    if found.size is None:
        sentence = f"If {found.assumption}, no size will do: {found.reason}."
        if found.suite_needed:
            sentence += f" The suite would need about {counted(found.suite_needed, 'case')}."
    else:
        labels = found.size * per_case
        work = counted(found.size, "case")
        if per_case > 1:
            work += f", {counted(labels, 'label')}"
        sentence = (
            f"{work}{next_step.at_pace(labels, pace, pace_is)}: an 80% chance of {found.expected} "
            f"at {level(found.confidence)} confidence, if {found.assumption}."
        )
    return Plan(
        cases=found.size,
        labels=labels,
        seconds=None if labels is None or pace is None else labels * pace,
        expected=found.expected,
        reason=found.reason,
        assumption=found.assumption,
        confidence=found.confidence,
        sentence=sentence,
    )
