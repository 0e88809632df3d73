"""The one decision on a run, or on a run against its baseline."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import Queue, Run, RunState
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.evidence.facts import AlikeFacts, CheckFacts, RuleFacts
from secondread.app.results.evidence.for_rules import Reads
from secondread.app.results.evidence.queries import suite_total
from secondread.app.results.evidence.rule_segments import gather_rule
from secondread.app.results.evidence.stored_checks import figures_kept
from secondread.app.results.gate.report import EXIT_CODES, EXIT_INCOMPLETE, GateResult, Tells
from secondread.app.results.gate.rule_decision import decide_rule
from secondread.app.results.gate.weak_segments import weak_segments
from secondread.app.results.policy.schema import Policy, Purpose, Rule
from secondread.app.results.policy.versions import PolicyText
from secondread.app.runs.suite import Suite
from secondread.app.wording import examples
from secondread.stats import Decision

_OUTCOMES = {
    Decision.PASS: "Every rule passes.",
    Decision.FAIL: "It fails {}.",
    Decision.MANUAL_REVIEW: "A person has to act to decide {}.",
    Decision.INSUFFICIENT_EVIDENCE: "There is not yet enough evidence to decide {}.",
}


def purpose_of(baseline: Run | str | None) -> Purpose:
    return "compare" if baseline else "release"


def gate(
    session: Session,
    policy_text: PolicyText,
    run: Run,
    baseline: Run | None = None,
    *,
    with_local: bool = False,
    blindfold: Blindfold | None = None,
    notices: bool = True,
) -> GateResult:
    """With `notices`, a decision that passes tells of any segment that surely would not."""
    policy = policy_text.parse(purpose_of(baseline))
    suite = Suite(run, baseline)
    baseline_name = baseline.name if baseline else None
    if one := suite.unfinished:
        sentence = f"Run “{one.name}” is {one.state}, not complete, so no rule was evaluated."
        return GateResult(
            run=run.name,
            baseline=baseline_name,
            run_status=one.state,
            evidence="none",
            decision=None,
            exit_code=EXIT_INCOMPLETE,
            sentence=sentence,
            rules=[],
        )
    facts = gather_all(session, policy, policy_text.source, suite, with_local=with_local)
    precedents: list[CheckFacts | AlikeFacts] = []
    for _, known in facts:
        precedents += [*chain(*known.checks), *known.alike]
    with figures_kept(session, precedents, policy.confidence_level):
        result = decide(policy, facts, run.name, baseline_name)
    if blindfold:
        checks = [rule.check_queue_id for rule in result.rules if rule.check_queue_id]
        rules = [
            rule.without_figures(blindfold.reason)
            if is_hidden(session, blindfold, suite.runs, checks, rule.tells)
            else rule
            for rule in result.rules
        ]
        result = replace(result, rules=rules)
        notices = notices and not is_hidden(session, blindfold, suite.runs, checks, "cases")
    if notices and result.decision == Decision.PASS:
        return replace(result, notices=weak_segments(session, policy, suite, facts))
    return result


def is_hidden(
    session: Session,
    blindfold: Blindfold,
    runs: Sequence[Run],
    check_queues: Sequence[int],
    tells: Tells,
) -> bool:
    """Whether a figure of a decision is. A judge's check on another run moves it too."""
    if tells == "nothing":
        return False
    checks = [session.get_one(Queue, queue_id) for queue_id in check_queues]
    checked_on = [run for queue in checks for run in (queue.run, queue.baseline)]
    hides = blindfold.hides_totals if tells == "total" else blindfold.hides_figures
    return hides(*runs) or blindfold.hides_totals(*checked_on)


def gather_all(
    session: Session, policy: Policy, source: str, suite: Suite, *, with_local: bool
) -> list[tuple[Rule, RuleFacts]]:
    if suite.baseline is suite.run:
        raise Refusal("A run cannot be compared with itself.")
    suite_total(session, suite)
    gathered = []
    problems = []
    in_hand: dict[Reads, RuleFacts] = {}
    for rule in policy.rules_for(purpose_of(suite.baseline)):
        try:
            gathered += gather_rule(
                session, policy, rule, suite, with_local=with_local, in_hand=in_hand
            )
        except Refusal as refusal:
            problems.append(f"{policy.location_of(rule)}: {refusal.message}")
    if problems:
        raise Refusal(f"{source} cannot be used on run '{suite.run.name}'.", problems)
    return gathered


def prevailing(policy: Policy, decisions: Sequence[Decision]) -> tuple[Decision, int]:
    """The gate's decision and exit code, from its rules' decisions."""
    reached = [decision for decision in EXIT_CODES if decision in decisions]
    exit_code = next((EXIT_CODES[one] for one in reached if policy.blocks(one)), 0)
    return reached[0] if reached else Decision.PASS, exit_code


def decide(
    policy: Policy, facts: Sequence[tuple[Rule, RuleFacts]], run: str, baseline: str | None
) -> GateResult:
    rules = [decide_rule(policy, rule, known) for rule, known in facts]
    binding = [rule for rule in rules if not rule.is_waived]
    decision, exit_code = prevailing(policy, [rule.decision for rule in binding])
    names = [f"“{rule.id}”" for rule in binding if rule.decision == decision]
    noun = "the rule" if len(names) == 1 else "the rules"
    sentence = _OUTCOMES[decision].format(f"{noun} {examples(names)}")
    if decision == Decision.PASS and (waived := [rule.id for rule in rules if rule.is_waived]):
        sentence = f"Every rule passes, but for {examples(waived)}, with too few cases to tell."
    if decision != Decision.PASS and not exit_code:
        sentence += " The policy does not block on that."
    local = any(sample.local for _, known in facts for sample in known.samples_read)
    evidence = "workspace and local" if local else "workspace"
    return GateResult(
        run=run,
        baseline=baseline,
        run_status=RunState.COMPLETE,
        evidence=evidence,
        decision=decision,
        exit_code=exit_code,
        sentence=sentence,
        rules=rules,
    )
