"""From a rule as written to the rules that are decided: one, or one for each of its segments."""

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.models import Sample
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import RuleFacts, SampleFacts
from secondread.app.results.evidence.for_rules import Reads, gather
from secondread.app.results.evidence.for_segments import SegmentReader
from secondread.app.results.evidence.second_readings import doubted_when_read_again
from secondread.app.results.evidence.segment_values import (
    FieldValue,
    segment_where,
    spelling_of,
    values_of,
)
from secondread.app.results.policy.schema import Policy, Rule
from secondread.app.runs.segments import Segment, value_key
from secondread.app.runs.suite import Suite

POOLED = "other"
NOT_GIVEN = "none"


class _Named(NamedTuple):
    rule: Rule
    segment: Segment
    only_fails: bool = False


def gather_rule(
    session: Session,
    policy: Policy,
    rule: Rule,
    runs: Suite,
    *,
    with_local: bool,
    in_hand: dict[Reads, RuleFacts] | None = None,
) -> list[tuple[Rule, RuleFacts]]:
    """A Refusal says why this rule cannot be read on these runs."""
    whole = gather(session, policy, rule, runs, with_local=with_local, in_hand=in_hand)
    reader = SegmentReader(session, runs, whole)

    def counting(facts: RuleFacts, segment: Segment | None) -> RuleFacts:
        if rule.max_failures is None:
            return facts
        return replace(facts, counted=_counted(session, runs, whole, reader, segment, with_local))

    if not rule.is_segmented:
        return [(rule, counting(whole, None))]
    within, absent = _where(session, runs, rule)
    named = [_Named(rule, within)] if within else []
    if rule.each:
        named = _each(session, policy, rule, runs, whole, within)
    gathered = []
    for one in named:
        facts = reader.facts(one.segment)
        told = facts.segment and replace(
            facts.segment, rule=rule.id, absent=absent, only_fails=one.only_fails
        )
        gathered.append((one.rule, counting(replace(facts, segment=told), one.segment)))
    return gathered


def _where(session: Session, runs: Suite, rule: Rule) -> tuple[Segment | None, list[str]]:
    try:
        return segment_where(session, runs, rule.where) if rule.where else (None, [])
    except Refusal as refusal:
        raise Refusal(f"where: {refusal.message}") from refusal


def _each(
    session: Session,
    policy: Policy,
    rule: Rule,
    runs: Suite,
    whole: RuleFacts,
    within: Segment | None,
) -> list[_Named]:
    field = spelling_of(session, runs, rule.each or "")
    try:
        values = values_of(session, runs, field, within)
    except Refusal as refusal:
        raise Refusal(f"each: {refusal.message}") from refusal

    def named(label: str, own: list[FieldValue], *, only_fails: bool = False) -> _Named:
        conditions = (field, tuple(one.value for one in own))
        rest = [one for one in (within.conditions if within else ()) if one[0] != field]
        labelled = rule.model_copy(update={"id": f"{rule.id}[{label}]"})
        return _Named(labelled, Segment((*rest, conditions)), only_fails)

    large = [one for one in values if could_pass(policy, rule, whole, one.groups)]
    found = [named(_label(one.value), [one]) for one in large]
    if small := [one for one in values if one not in large]:
        too_small = not could_pass(policy, rule, whole, sum(one.groups for one in small))
        # If the pool is all there is, letting it by would pass the rule on no evidence.
        found.append(named(POOLED, small, only_fails=too_small and bool(large)))
    return found


def _label(value: str | None) -> str:
    if value is None:
        return NOT_GIVEN
    return f'"{value}"' if value_key(value) in (POOLED, NOT_GIVEN) else value


def could_pass(policy: Policy, rule: Rule, facts: RuleFacts, size: int) -> bool:
    """Whether that many cases would pass the rule if all were read, and all were perfect."""
    if rule.max_failures is not None:
        return True
    confidence = policy.confidence_level
    if facts.needs_people(policy.require_validated_evaluators):
        confidence = stats.step_confidence(
            confidence, 1, stats.sample_steps([size], size)[-1].share
        )
    # Gaffke's bounds on equal values lie this share of the way to the range's ends.
    reach = 1 - ((1 - confidence) / 2) ** (1 / size)
    low, high = facts.bounds
    best = (
        stats.Interval(at, at - reach * (at - low), at + reach * (high - at), confidence, "")
        for at in (low, (low + high) / 2, high)
    )
    return any(stats.decide(rule.bar, one) == stats.Decision.PASS for one in best)


def _counted(
    session: Session,
    runs: Suite,
    whole: RuleFacts,
    reader: SegmentReader,
    segment: Segment | None,
    with_local: bool,
) -> list[SampleFacts]:
    """Every sample on the criterion in the queues that count: a failure is one whoever drew it."""
    counted = []
    for wider in whole.samples:
        for row in session.get_one(Sample, wider.id).queue.samples:
            if row.criterion == whole.criterion:
                facts = wider
                if row.id != wider.id:
                    facts = queries.sample_facts(session, row, wider.number, runs)
                counted.append(replace(facts, values=reader.values(row.id, segment)))
    own = {case.key for one in counted for case in reader.cases_of(one.id, segment)}
    for again in doubted_when_read_again(session, runs, counted, with_local=with_local):
        if doubted := {key: value for key, value in again.values.items() if key in own}:
            counted.append(replace(again, values=doubted))
    return counted
