"""What groups add to a decision. The facts count groups, and this sets the cases beside them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from secondread import stats
from secondread.app.results.evidence.facts import Grouping, RuleFacts, SampleFacts, ScoreFacts
from secondread.app.results.evidence.looks import Counts, reach_of
from secondread.app.results.gate.report import RuleResult, demand
from secondread.app.runs.groups import grouping_sentence
from secondread.app.wording import figure
from secondread.stats import Decision


def read_in_groups(facts: RuleFacts, read: Callable[[RuleFacts], RuleResult]) -> RuleResult:
    """Decide a rule, counting each group once.

    `read` decides a rule. Its PASS stands only if the estimate over cases meets the rule too.
    """
    result = read(facts)
    grouping = facts.grouping
    if grouping is None:
        return result
    if result.decision == Decision.PASS and grouping.unequal:
        estimates = _estimates_over_cases(facts, grouping, result, read)
        result = _held_to(result, estimates, _missing_in_long_groups(facts, grouping, result))
    notes = [grouping_sentence(grouping.cases, facts.total, grouping.sources)]
    if result.look.sample and result.look.sample.thinned:
        notes.append(
            f"“{result.look.sample.name}” was drawn before its cases were grouped, so only its "
            "labels on the one case picked from each group count. A new sample will say more."
        )
    look = replace(result.look, counts=_counts(facts, grouping, result))
    return replace(result, look=look, notes=[*notes, *result.notes])


def _held_to(result: RuleResult, estimates: list[float], missing: float) -> RuleResult:
    """Each estimate must meet the rule, also with a share `missing` at either end of the range."""
    figures = [(estimate, "each case") for estimate in estimates] + [
        (estimate + missing * (end - estimate), "each case, with missing ones at their worst,")
        for estimate in estimates
        for end in result.bounds
    ]
    for value, counting in figures:
        point = replace(result.interval, estimate=value, lower=value, upper=value)
        if stats.decide(result.bar, point) != Decision.PASS:
            return _held_back(result, value, counting)
    return result


def _missing_in_long_groups(facts: RuleFacts, grouping: Grouping, result: RuleResult) -> float:
    """The share of cases that is missing beyond what the interval has allowed for."""
    by_groups = facts.answered
    by_cases = grouping.answered_cases
    if result.read_from != "people" and facts.scores:
        by_groups = facts.scores.observed
        by_cases = sum(count for _, count in facts.scores.by_case)
    return max(0.0, by_groups / facts.total - by_cases / grouping.cases)


def _held_back(result: RuleResult, over_cases: float, counting: str) -> RuleResult:
    sentence = (
        f"Counting each group once gives {figure(result.interval.estimate, result.unit)}, "
        f"but counting {counting} gives {figure(over_cases, result.unit)}, "
        f"which is not {demand(result.bar, result.unit)}."
    )
    return replace(
        result, decision=Decision.MANUAL_REVIEW, reason="long_groups_differ", sentence=sentence
    )


def _counts(facts: RuleFacts, grouping: Grouping, result: RuleResult) -> Counts:
    """In cases. A sample's drawn cases are cases already."""
    counts = replace(result.counts, total=grouping.cases, groups=facts.total)
    if result.read_from == "people" or facts.scores is None:
        return counts
    observed = sum(count for _, count in facts.scores.by_case)
    missing = grouping.cases - observed
    return replace(counts, eligible=grouping.cases, observed=observed, missing=missing)


def _estimates_over_cases(
    facts: RuleFacts,
    grouping: Grouping,
    result: RuleResult,
    read: Callable[[RuleFacts], RuleResult],
) -> list[float]:
    scores = facts.scores
    sample = result.look.sample
    estimate = result.interval.estimate
    if result.read_from != "people" or sample is None or estimate is None:
        ungrouped = scores and replace(scores, histogram=scores.by_case, groups=[], by_case=[])
        by_case = read(replace(facts, total=grouping.cases, scores=ungrouped, grouping=None))
        return [] if by_case.interval.estimate is None else [by_case.interval.estimate]
    estimates = [_weighted_by_size(sample, result.look.round, facts)]
    # A sample can miss a few long groups altogether, and the scores cannot.
    if scores and scores.observed and scores.bounds == facts.bounds:
        estimates.append(max(facts.bounds[0], min(estimate + _shift(scores), facts.bounds[1])))
    return estimates


def _shift(scores: ScoreFacts) -> float:
    """How much higher the scores are over cases than over groups."""
    return fmean(*zip(*scores.by_case, strict=True)) - scores.mean


def _weighted_by_size(sample: SampleFacts, round_number: int, facts: RuleFacts) -> float:
    """People's mean, where a labelled case stands for all the cases of its group."""
    labelled = [
        (tally, reach[1])
        for tally in sample.tallies
        if tally.round <= round_number and (reach := reach_of(sample, tally, facts.bounds))
    ]
    seen: Counter[int] = Counter()
    for tally, _ in labelled:
        seen[tally.stratum] += tally.count
    weights = [
        tally.count * tally.group_size * sample.strata[tally.stratum].size / seen[tally.stratum]
        for tally, _ in labelled
    ]
    ties = [band.cases for band in sample.strata if band.cases]
    return fmean([value for _, value in labelled] + [0.0] * len(ties), weights + ties)
