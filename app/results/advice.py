"""What to do next about a rule that is not decided."""

from collections import Counter

import stats
from app.queues.strata import NO_ANSWER
from app.results.facts import Bounds, RuleFacts, SampleFacts
from app.results.looks import reach_of
from app.results.policy import Policy
from app.results.report import NextStep, RuleResult
from app.wording import counted, duration
from stats import Decision

# Enough to learn roughly where a system stands, when nothing is known of it.
FIRST_SAMPLE = 100


def next_step(policy: Policy, result: RuleResult, facts: RuleFacts) -> NextStep | None:
    if result.decision in (Decision.PASS, Decision.FAIL):
        return None
    if facts.splits:
        cases = counted(sum(count for _, count in facts.splits), "case")
        return NextStep(f"Resolve {cases}.", "resolve", facts.splits[0][0])
    if result.reason == "contradicting_looks":
        return NextStep("Compare the samples' rubrics and reviewers, and decide by hand.")
    about_bias = result.reason == "judge_bias_not_bounded"
    relied_on = facts.bias_checks if about_bias else [one for of in facts.checks for one in of]
    for sample in [*facts.samples, *(check.sample for check in relied_on if check.fresh)]:
        if due := sample.labels_due:
            text = f"Finish “{sample.name}”: {counted(due, 'label')} to go{_time(facts, due)}."
            return NextStep(text, "label", sample.queue_id)
    if about_bias:
        return _more_paired_verdicts(facts)
    if result.reason == "judge_not_checked" and result.bar.kind not in ("min", "max"):
        return _check_the_judge(policy, facts)
    if result.read_from in ("judge", "check") and result.reason != "judge_not_checked":
        if result.counts.missing:
            return NextStep(f"Run the {counted(result.counts.missing, 'missing case')} again.")
        return NextStep("Add cases to the suite: these are too few to tell.")
    if result.reason == "too_much_missing" and result.read_from != "people":
        return NextStep(f"Run the {counted(result.counts.missing, 'missing case')} again.")
    if result.reason == "too_much_missing":
        return NextStep(
            "Mend what is missing: cases with no answer, or that people could not tell."
        )
    return _more_labels(policy, result.bar, facts)


def plan_for(bar: stats.Bar, facts: RuleFacts, confidence: float) -> stats.Plan | None:
    """The sample that would decide the rule, going by the labels so far, or else by the judge."""
    labelled = [one for one in facts.samples if any(t.value is not None for t in one.tallies)]
    if labelled:
        strata = _as_labelled(max(labelled, key=lambda sample: sample.size), facts.bounds)
    elif facts.scores and facts.scores.observed and facts.scores.bounds == facts.bounds:
        values, weights = zip(*facts.scores.histogram, strict=True)
        strata = [
            stats.PlannedStratum(facts.answered, facts.bounds, values, weights),
            stats.PlannedStratum(facts.total - facts.answered, facts.bounds, (), ()),
        ]
    else:
        return None
    return stats.labels_to_decide(bar, strata, confidence=confidence)


def _as_labelled(sample: SampleFacts, bounds: Bounds) -> list[stats.PlannedStratum]:
    seen: list[Counter[float]] = [Counter() for _ in sample.strata]
    for tally in sample.tallies:
        if reach := reach_of(sample, tally, bounds):
            seen[tally.stratum][reach[1]] += tally.count
    overall = sum(seen, Counter())
    assumed = [
        Counter[float]() if band.name == NO_ANSWER else own or overall
        for band, own in zip(sample.strata, seen, strict=True)
    ]
    return [
        stats.PlannedStratum(band.size, bounds, list(counts), list(counts.values()))
        for band, counts in zip(sample.strata, assumed, strict=True)
    ]


def _more_labels(policy: Policy, bar: stats.Bar, facts: RuleFacts) -> NextStep:
    growing = next((sample for sample in facts.samples if sample.later_sizes), None)
    if growing is None:
        return _new_sample(policy, bar, facts)
    rounds = list(enumerate(growing.later_sizes, growing.round + 1))
    needed = 0
    for round_number, size in rounds:
        if size < needed:
            continue
        confidence = stats.look_confidence(policy.confidence_level, growing.number, round_number)
        plan = plan_for(bar, facts, confidence)
        if plan and plan.size is None:
            break
        needed = plan.size or 0 if plan else 0
        if size >= needed:
            return _extend(growing, round_number, size, facts, "")
    caveat = " Going by the labels so far, no sample is likely to decide this rule."
    return _extend(growing, *rounds[0], facts, caveat)


def _extend(
    sample: SampleFacts, round_number: int, size: int, facts: RuleFacts, caveat: str
) -> NextStep:
    more = size - sample.size
    time = _time(facts, more * sample.labels_per_case)
    text = f"Label {counted(more, 'more case')}{time}.{caveat}"
    return NextStep(text, "extend", sample.queue_id, round_number, more)


def _new_sample(policy: Policy, bar: stats.Bar, facts: RuleFacts) -> NextStep:
    if not facts.answered:
        return NextStep("Run the system again: no case has an answer to label.")
    number = 1 + sum(not sample.local for sample in facts.samples)
    plan = plan_for(bar, facts, stats.look_confidence(policy.confidence_level, number, 1))
    if plan and plan.size is None and facts.samples:
        return NextStep(
            "Improve the system or add cases: no sample of this suite is likely to decide."
        )
    size = min(plan.size if plan and plan.size else FIRST_SAMPLE, facts.answered)
    text = f"Have people label a sample of {counted(size, 'case')}{_time(facts, size)}."
    if plan and plan.size is None:
        text += " Going by the judge, no sample is likely to decide this rule."
    return NextStep(text, "sample", size=size, question=facts.question)


def _check_the_judge(policy: Policy, facts: RuleFacts) -> NextStep:
    # Only the judge's differences are at hand, so plan for one that fails a quarter of the answers.
    bands = [facts.answered // 4, facts.answered - facts.answered // 4]
    bar, confidence = policy.minimum_evaluator_agreement, policy.confidence_level
    size = stats.judge_check_size(bands, bar, confidence=confidence).size or facts.answered
    text = f"Check the judge on a sample of {counted(size, 'case')}{_time(facts, size)}."
    return NextStep(text, "sample", size=size, question=facts.question)


def _more_paired_verdicts(facts: RuleFacts) -> NextStep:
    for sample in (check.sample for check in facts.bias_checks):
        if sample.later_sizes:
            return _extend(sample, sample.round + 1, sample.later_sizes[0], facts, "")
    if facts.bias_checks:
        return NextStep("Read where the judge and people differ, and decide by hand.")
    size = min(FIRST_SAMPLE, facts.answered)
    text = f"Have people give paired verdicts on {counted(size, 'case')}."
    return NextStep(text, "sample", size=size, question="paired_verdict")


def _time(facts: RuleFacts, labels: int) -> str:
    pace = facts.seconds_per_label
    return f" (about {duration(labels * pace)} at your reviewers' pace)" if pace else ""
