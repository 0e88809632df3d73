"""Looking behind a decision that passes, for a segment that surely does not meet a rule."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.models import Sample
from secondread.app.results.evidence.facts import RuleFacts
from secondread.app.results.evidence.for_segments import SegmentReader
from secondread.app.results.evidence.looks import strata_at
from secondread.app.results.evidence.run_summaries import is_heavy
from secondread.app.results.evidence.segment_values import fields_of, values_of
from secondread.app.results.gate.report import Notice, demand, span
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.schema import Policy, Rule
from secondread.app.runs.segments import Segment
from secondread.app.runs.suite import Suite
from secondread.app.wording import figure
from secondread.stats import Decision

# A field with more values is more likely an id or a measurement than a kind of case.
MOST_VALUES = 30
# The fields with the fewest values are taken first, up to this many segments.
MOST_SEGMENTS = 100
MOST_NOTICES = 5


def weak_segments(
    session: Session, policy: Policy, suite: Suite, gathered: Sequence[tuple[Rule, RuleFacts]]
) -> list[Notice]:
    """The worst first. All the segments of all the rules share the policy's error rate."""
    rules = [(rule, facts) for rule, facts in gathered if _can_be_cut(policy, rule, facts)]
    found = []
    for rule, whole in rules:
        reader = SegmentReader(session, suite, whole)
        if is_heavy(suite) and not _worth_a_pass(session, reader, policy, rule, whole):
            continue
        segments = list(_segments(session, suite))
        for segment in segments:
            among = len(segments) * len(rules)
            if notice := notice_on(policy, rule, reader.facts(segment), among):
                found.append(notice)
    return sorted(found, key=lambda notice: -notice.shortfall)[:MOST_NOTICES]


def _can_be_cut(policy: Policy, rule: Rule, facts: RuleFacts) -> bool:
    if rule.is_segmented or rule.max_failures is not None:
        return False
    return bool(facts.samples) or not facts.needs_people(policy.require_validated_evaluators)


def _worth_a_pass(
    session: Session, reader: SegmentReader, policy: Policy, rule: Rule, whole: RuleFacts
) -> bool:
    """Whether a large run's metadata has to be read, going by what is in hand already."""
    if not whole.samples:
        return any(_misses(rule.bar, score) for score in _scores_in(whole))
    if any(
        one.segment for s in whole.samples for one in session.get_one(Sample, s.id).queue.samples
    ):
        return True
    return any(
        _could_fail(rule.bar, replace(whole, samples=[part]), policy.confidence_level)
        for sample in whole.samples
        for part in reader.likely_parts(sample)
    )


def _scores_in(facts: RuleFacts) -> list[float]:
    scores = facts.scores
    return [score for score, _ in scores.by_case or scores.histogram] if scores else []


def _misses(bar: stats.Bar, value: float) -> bool:
    return stats.decide(bar, stats.Interval(value, value, value, 1, "")) != Decision.PASS


def _segments(session: Session, suite: Suite) -> Iterator[Segment]:
    room = MOST_SEGMENTS
    for field, count in sorted(fields_of(session, suite).items(), key=lambda one: one[::-1]):
        if count > min(MOST_VALUES, room):
            return
        values = values_of(session, suite, field)
        if len(values) > 1:
            room -= len(values)
            yield from (Segment.of({field: [one.value]}) for one in values)


def notice_on(policy: Policy, rule: Rule, facts: RuleFacts, among: int) -> Notice | None:
    """For a segment that fails the rule even as one `among` that many."""
    confidence = 1 - (1 - policy.confidence_level) / among
    if facts.segment is None or not _could_fail(rule.bar, facts, confidence):
        return None
    strict = policy.model_copy(update={"confidence_level": confidence})
    plain = rule.model_copy(update={"judge_bias_bar": None})
    result = read_rule(strict, plain, replace(facts, splits=[]))
    interval = result.interval
    if result.decision != Decision.FAIL or interval.estimate is None:
        return None
    sentence = (
        f"Where {facts.segment.name}, “{rule.id}” is {figure(interval.estimate, facts.unit)} "
        f"({span(interval, facts.unit)}, allowing for the number of segments), "
        f"which is not {demand(rule.bar, facts.unit)}."
    )
    gap = min(abs(interval.estimate - threshold) for threshold in rule.bar.thresholds)
    return Notice(
        rule=rule.id,
        criterion=facts.criterion,
        read_from=result.read_from,
        where=facts.segment.where,
        estimate=interval.estimate,
        lower=interval.lower,
        upper=interval.upper,
        confidence=interval.confidence,
        shortfall=gap / (facts.bounds[1] - facts.bounds[0]),
        sentence=sentence,
    )


def _could_fail(bar: stats.Bar, facts: RuleFacts, confidence: float) -> bool:
    """A quick guess that spares nearly every segment its real interval."""
    if not facts.samples:
        return bool(facts.scores and facts.scores.observed and _misses(bar, facts.scores.mean))
    guesses = (
        stats.inner_interval(
            strata_at(sample, step, facts.bounds), confidence=sample.confidence(confidence, step)
        )
        for sample in facts.samples
        if any(tally.value is not None for tally in sample.tallies)
        for step in range(1, sample.round + 1)
    )
    return any(stats.decide(bar, guess) == Decision.FAIL for guess in guesses)
