"""Deciding one rule from its facts. Nothing here reads the database."""

from dataclasses import replace

import stats
from app.results import advice, checks
from app.results.facts import RuleFacts, ScoreFacts
from app.results.looks import Counts, Look, look_at_scores, looks_at, width
from app.results.policy import Policy, Rule
from app.results.report import RuleResult, demand, figure, span
from app.wording import counted, level, percent
from stats import Decision


def decide_rule(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    result = read_rule(policy, rule, facts)
    return replace(result, next_step=advice.next_step(policy, rule, result, facts))


def read_rule(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    """The decision without its next step, which takes longer to plan than the rule to decide."""
    scores = facts.scores
    if scores is None or not facts.reads_scores or facts.samples:
        result = _on_people(policy, rule, facts)
    else:
        result = _on_scores(policy, rule, facts, scores)
    if facts.splits:
        cases = counted(sum(count for _, count in facts.splits), "case")
        why = f"Reviewers split on {cases}, so nothing is decided on “{facts.criterion}” yet."
        result = _for_review(result, "unresolved_disagreement", why)
    return result


def _on_people(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    looks = looks_at(facts.samples, facts.bounds, policy.confidence_level)
    results = [_read(rule, facts, look, "people") for look in looks or [_no_look(policy, facts)]]
    decided = [one for one in results if one.decision != Decision.INSUFFICIENT_EVIDENCE]
    result = min(decided or results, key=lambda one: width(one.interval))
    if len({one.decision for one in decided}) > 1:
        why = "One look at these answers passes the rule and another fails it."
        result = _for_review(result, "contradicting_looks", why)
    # The judge's figure is set beside people's only where the two are on one scale.
    if (scores := facts.scores) and scores.bounds == facts.bounds and scores.observed:
        mean = sum(value * count for value, count in scores.histogram) / scores.observed
        result = replace(result, judge=scores.judge, judge_estimate=mean)
    return result


def _no_look(policy: Policy, facts: RuleFacts) -> Look:
    nothing = stats.mean_interval([], bounds=facts.bounds, confidence=policy.confidence_level)
    unanswered = facts.total - facts.answered
    return Look(nothing, Counts(facts.total, unanswered, 0, unanswered), 1.0)


def _on_scores(policy: Policy, rule: Rule, facts: RuleFacts, scores: ScoreFacts) -> RuleResult:
    look = look_at_scores(scores, facts.total, policy.confidence_level)
    if scores.deterministic:
        return _read(rule, facts, look, "check")
    result = _read(rule, facts, look, "judge")
    result = replace(result, judge=scores.judge, judge_estimate=look.interval.estimate)
    if not scores.observed:
        return result
    if policy.require_validated_evaluators:
        standings = [checks.standing(of_judge, policy) for of_judge in facts.checks]
        latest = [standing.latest for standing in standings if standing.latest]
        if len(latest) < len(standings):
            withdrawn = any(standing.withdrawn for standing in standings)
            cause = "agreed too little with" if withdrawn else "has passed no check against"
            why = f"The judge ({scores.judge}) {cause} people, so its scores decide nothing."
            return _for_review(result, "judge_not_checked", why)
        if not rule.kind:
            return _corrected(policy, rule, facts, result, latest[0])
        result = replace(result, check_queue_id=latest[-1].facts.sample.queue_id)
    return _within_bias_bar(policy, rule, facts, result)


def _corrected(
    policy: Policy, rule: Rule, facts: RuleFacts, raw: RuleResult, check: checks.Check
) -> RuleResult:
    bias = min(checks.biases(check.facts, policy.confidence_level), key=width)
    # The bias belongs to the scored cases only, so it must not move the missing ones inward.
    scored = 1 - raw.look.missing_fraction
    lower, upper = bias.lower or 0.0, bias.upper or 0.0
    carried = replace(bias, lower=min(lower, lower * scored), upper=max(upper, upper * scored))
    interval = stats.corrected_by_bias(raw.interval, carried, facts.bounds)
    sample = check.facts.sample
    kind = "local check" if sample.local else "check"
    note = (
        f"Corrected by the judge's bias in the {kind} “{sample.name}” "
        f"on run “{check.facts.run}”. That it has the same bias on this run is an assumption."
    )
    return replace(
        _read(rule, facts, replace(raw.look, interval=interval), "corrected judge"),
        judge=raw.judge,
        judge_estimate=raw.judge_estimate,
        check_queue_id=sample.queue_id,
        judge_bias=bias,
        notes=[note],
    )


def _within_bias_bar(
    policy: Policy, rule: Rule, facts: RuleFacts, result: RuleResult
) -> RuleResult:
    if rule.judge_bias_bar is None:
        return result
    bar = stats.Bar("equivalence", rule.judge_bias_bar)
    biases = [b for one in facts.bias_checks for b in checks.biases(one, policy.confidence_level)]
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
    interval, bar, limit = look.interval, rule.bar, rule.max_missing_fraction
    decision = Decision.INSUFFICIENT_EVIDENCE
    if interval.estimate is None:
        who = (
            "People have labelled no sampled case"
            if read_from == "people"
            else "No case has a score"
        )
        reason, sentence = "nothing_observed", f"{who} on “{facts.criterion}”."
    elif limit is not None and round(look.missing_fraction, 12) > limit:
        reason = "too_much_missing"
        sentence = (
            f"{percent(look.missing_fraction)} of the suite is missing, "
            f"and the rule allows {percent(limit)}."
        )
    else:
        decision = stats.decide(bar, interval)
        reason, verb = _CONCLUSIONS[decision]
        sentence = (
            f"{_SOURCES[read_from]} {figure(interval.estimate, facts.unit)} "
            f"({span(interval, facts.unit)} at {level(interval.confidence)}), "
            f"which {verb} {demand(bar, facts.unit)}."
        )
    return RuleResult(
        *(rule.id, rule.metric, facts.criterion, bar, facts.bounds, facts.unit),
        *(decision, reason, sentence, read_from, look),
    )


_CONCLUSIONS = {
    Decision.PASS: ("interval_meets_rule", "is"),
    Decision.FAIL: ("interval_misses_rule", "is not"),
    Decision.INSUFFICIENT_EVIDENCE: ("interval_spans_threshold", "may or may not be"),
}
_SOURCES = {
    "people": "People's labels give",
    "check": "The deterministic check gives",
    "judge": "The judge gives",
    "corrected judge": "The judge, corrected for its bias, gives",
}
