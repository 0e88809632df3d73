"""Deciding one rule from its facts. Nothing here reads the database."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from secondread import stats
from secondread.app.queues.strata import BandKind, size_of
from secondread.app.results.evidence.facts import (
    AlikeFacts,
    RuleFacts,
    SampleFacts,
    ScoreFacts,
    SegmentFacts,
)
from secondread.app.results.evidence.looks import Counts, Look, look_at_scores, looks_at, width
from secondread.app.results.gate import judge_checks, judge_correction, judge_status, next_step
from secondread.app.results.gate.failure_count import count_failures
from secondread.app.results.gate.group_guard import read_in_groups
from secondread.app.results.gate.report import RuleResult, demand, span
from secondread.app.results.policy.schema import Policy, Rule
from secondread.app.wording import counted, figure, level, percent
from secondread.stats import Decision


def decide_rule(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    result = read_rule(policy, rule, facts)
    return replace(result, next_step=next_step.next_step(policy, rule, result, facts))


def read_rule(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    """The decision without its next step, which takes longer to plan than the rule to decide."""
    read = partial(_on_the_evidence, policy, rule)
    result = read_in_groups(facts, read) if rule.max_failures is None else read(facts)
    return _in_segment(result, facts.segment, facts.samples) if facts.segment else result


def _in_segment(
    result: RuleResult, segment: SegmentFacts, samples: Sequence[SampleFacts]
) -> RuleResult:
    # The labels still to come may fail a small pool, so the gate may not pass over it yet.
    if any(map(_is_being_read, samples)):
        segment = replace(segment, only_fails=False)
    result = replace(result, segment=segment)
    notes = [f"There is no case in which {one}." for one in segment.absent]
    if result.is_waived:
        notes.append("These cases are too few ever to pass, so they block only by failing.")
    sample = result.look.sample
    if sample and (elsewhere := size_of(sample.strata, BandKind.ELSEWHERE)):
        notes.append(
            f"In {counted(elsewhere, 'group')} this sample picked a case outside the segment, so "
            "they count at their worst. A new queue picks within it."
        )
    return replace(result, notes=[*result.notes, *notes])


def _is_being_read(sample: SampleFacts) -> bool:
    grows = sample.until_decided and sample.later_sizes and not sample.part
    return sample.is_open and not sample.stopped and bool(sample.labels_due or grows)


def _on_the_evidence(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    scores = facts.scores
    if rule.max_failures is not None:
        result = count_failures(policy, rule, facts)
    elif scores is None or not facts.reads_scores or facts.samples:
        result = _on_people(policy, rule, facts)
    else:
        result = _on_scores(policy, rule, facts, scores)
    if facts.uncounted:
        note = (
            f"This leaves out {counted(facts.uncounted, 'sample')} with fewer than the "
            f"{facts.labels_per_case} reviewers per case that the project requires."
        )
        result = replace(result, notes=[*result.notes, note])
    # A count that has failed does so however a split is resolved.
    if facts.splits and result.reason != "too_many_failures":
        cases = counted(sum(count for _, count in facts.splits), "case")
        why = f"Reviewers split on {cases}, so nothing is decided on “{facts.criterion}” yet."
        result = _for_review(result, "unresolved_disagreement", why)
    return result


def _on_people(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    result = _on_looks(policy, rule, facts)
    current = [sample for sample in facts.samples if sample.queue_id not in facts.superseded]
    if result.decision != Decision.PASS or len(current) == len(facts.samples):
        return result
    result = _on_looks(policy, rule, replace(facts, samples=current))
    earlier = counted(len(facts.samples) - len(current), "sample")
    note = f"This leaves out {earlier} labelled under another rubric than the latest."
    return replace(result, notes=[*result.notes, note])


def _on_looks(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    looks = looks_at(facts.samples, facts.bounds, policy.confidence_level)
    results = [_read(rule, facts, look, "people") for look in looks or [_no_look(policy, facts)]]
    decided = [one for one in results if one.decision != Decision.INSUFFICIENT_EVIDENCE]
    result = min(decided or results, key=lambda one: width(one.interval))
    if len({one.decision for one in decided}) > 1:
        why = "One look at these answers passes the rule and another fails it."
        result = _for_review(result, "contradicting_looks", why)
    elif note := _why_an_earlier_look(result, looks):
        result = replace(result, notes=[*result.notes, note])
    # The judge's figure is set beside people's only where the two are on one scale.
    if (scores := facts.scores) and scores.bounds == facts.bounds and scores.observed:
        result = replace(result, judge=scores.judge, judge_estimate=scores.mean)
    return result


def _why_an_earlier_look(result: RuleResult, looks: Sequence[Look]) -> str | None:
    shown = result.counts.observed
    most = max((look.counts.observed for look in looks), default=0)
    if most <= shown:
        return None
    why = "its interval is narrower"
    if result.decision != Decision.INSUFFICIENT_EVIDENCE:
        why = "of the looks that decide the rule, it has the narrowest interval"
    return (
        f"These figures are from a look at {counted(shown, 'case')}, and not the one at "
        f"{most:,}, because {why}. Later looks are read more strictly, and count unlabelled "
        "cases at their worst."
    )


def _no_look(policy: Policy, facts: RuleFacts) -> Look:
    nothing = stats.mean_interval([], bounds=facts.bounds, confidence=policy.confidence_level)
    unanswered = facts.total - facts.answered
    return Look(nothing, Counts(facts.total, unanswered, 0, unanswered), 1.0)


def _on_scores(policy: Policy, rule: Rule, facts: RuleFacts, scores: ScoreFacts) -> RuleResult:
    look = look_at_scores(scores, facts.total, policy.confidence_level)
    if scores.scoring_gap:
        why = (
            f"The two runs were scored differently ({scores.scoring_gap}), so the gap between "
            "their scores decides nothing."
        )
        result = _read(rule, facts, look, "check" if scores.deterministic else "judge")
        return _for_review(result, "scored_differently", why)
    if scores.deterministic:
        return _read(rule, facts, look, "check")
    result = _read(rule, facts, look, "judge")
    result = replace(result, judge=scores.judge, judge_estimate=look.interval.estimate)
    if not scores.observed:
        return result
    if policy.require_validated_evaluators:
        result = _through_a_check(policy, rule, facts, scores, result)
    if result.decision == Decision.MANUAL_REVIEW:
        return result
    return _within_bias_bar(policy, rule, facts, result)


def _through_a_check(
    policy: Policy, rule: Rule, facts: RuleFacts, scores: ScoreFacts, raw: RuleResult
) -> RuleResult:
    """The judge's scores, corrected by its check, or else why people have to look."""
    if facts.segment:
        why = "A judge's check on a whole run does not vouch for a segment, so people have to look."
        return _for_review(raw, "needs_people", why)
    if facts.question == "score" or not facts.checks:
        return _for_review(raw, "needs_people", judge_correction.why_not(facts, scores))
    relied = judge_status.reliance(facts.checks[0], policy)
    if relied.check is None:
        why = judge_correction.why_unchecked(scores, relied.withdrawn_by)
        return _for_review(raw, "judge_not_checked", why)
    look = replace(raw.look, interval=judge_correction.corrected(scores, facts.total, relied.check))
    result = replace(
        _read(rule, facts, look, "corrected judge"),
        judge=raw.judge,
        judge_estimate=raw.judge_estimate,
        check_queue_id=relied.check.facts.sample.queue_id,
        judge_passes=judge_checks.pass_rates(relied.check, policy),
        notes=[judge_correction.assumption(relied.check)],
    )
    if result.decision == Decision.FAIL:
        return result
    if run := _first_not_passed(policy, rule, facts):
        why = (
            f"Over half of these answers are also in run “{run.run}”, which people's labels "
            "have not passed on this rule, so the judge cannot pass them."
        )
        return _for_review(result, "needs_people", why)
    return result


def _first_not_passed(policy: Policy, rule: Rule, facts: RuleFacts) -> AlikeFacts | None:
    """Of the runs much like this one. There may be hundreds, so each keeps what it came to."""
    asked = (rule.bar, rule.max_missing_fraction, policy.confidence_level, facts.bounds)
    question = f"passes {asked} {facts.superseded}"
    for run in facts.alike:
        key = f"{question} {run.digest}"
        if key not in run.memo.figures:
            by_people = _on_people(policy, rule, replace(facts, samples=run.samples))
            run.memo.figures[key] = by_people.decision == Decision.PASS
        if not run.memo.figures[key]:
            return run
    return None


def _within_bias_bar(
    policy: Policy, rule: Rule, facts: RuleFacts, result: RuleResult
) -> RuleResult:
    if rule.judge_bias_bar is None:
        return result
    bar = stats.Bar("equivalence", rule.judge_bias_bar)
    biases = [
        b for one in facts.bias_checks for b in judge_checks.biases(one, policy.confidence_level)
    ]
    verdicts = {stats.decide(bar, bias): bias for bias in biases}
    inside = None if Decision.FAIL in verdicts else verdicts.get(Decision.PASS)
    bias = inside or verdicts.get(Decision.FAIL) or min(biases, key=width, default=None)
    result = replace(result, judge_bias=bias)
    if inside or result.decision == Decision.INSUFFICIENT_EVIDENCE:
        return result
    found = "no paired verdicts measure it"
    if bias and bias.estimate is not None:
        found = f"people's paired verdicts put it at {span(bias, facts.unit)}"
    why = f"The judge's bias between the versions must be {demand(bar, facts.unit)}, and {found}."
    return _for_review(result, "judge_bias_not_bounded", why)


def _for_review(result: RuleResult, reason: str, sentence: str) -> RuleResult:
    return replace(result, decision=Decision.MANUAL_REVIEW, reason=reason, sentence=sentence)


def _read(rule: Rule, facts: RuleFacts, look: Look, read_from: str) -> RuleResult:
    interval = look.interval
    bar = rule.bar
    limit = rule.max_missing_fraction
    decision = Decision.INSUFFICIENT_EVIDENCE
    if interval.estimate is None:
        who = "No case has a score"
        if read_from == "people":
            who = _NO_LABELS.get(facts.question, "People have labelled no sampled case")
        reason = "nothing_observed"
        sentence = f"{who} on “{facts.criterion}”."
    elif limit is not None and round(look.missing_fraction, 12) > limit:
        reason = "too_much_missing"
        sentence = (
            f"{percent(look.missing_fraction)} of the suite is missing, "
            f"and the rule allows {percent(limit)}."
        )
    else:
        decision = stats.decide(bar, interval)
        reason, conclusion = _CONCLUSIONS[decision]
        sentence = (
            f"{conclusion} {_SOURCES[read_from]} {figure(interval.estimate, facts.unit)}. "
            f"On all cases like these, that is very likely {span(interval, facts.unit)} "
            f"(at {level(interval.confidence)} confidence). It must be {demand(bar, facts.unit)}."
        )
    return RuleResult(
        id=rule.id,
        metric=rule.metric,
        criterion=facts.criterion,
        bar=bar,
        bounds=facts.bounds,
        unit=facts.unit,
        decision=decision,
        reason=reason,
        sentence=sentence,
        read_from=read_from,
        look=look,
    )


_CONCLUSIONS = {
    Decision.PASS: ("interval_meets_rule", "Good enough."),
    Decision.FAIL: ("interval_misses_rule", "Not good enough."),
    Decision.INSUFFICIENT_EVIDENCE: ("interval_spans_threshold", "Cannot tell yet."),
}
_NO_LABELS = {
    "paired_verdict": "This rule reads a pass or fail on both answers, and people have given none",
    "preference": "This rule reads which answer people prefer, and they have given no preference",
}
_SOURCES = {
    "people": "People's labels give",
    "check": "The deterministic check gives",
    "judge": "The judge gives",
    "corrected judge": "The judge, corrected by its check, gives",
}
