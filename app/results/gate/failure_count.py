"""Deciding a rule that counts failures. It speaks of this suite alone, so it has no interval."""

from secondread import stats
from secondread.app.queues.strata import BandKind, size_of
from secondread.app.results.evidence.facts import RuleFacts
from secondread.app.results.evidence.looks import Counts, Look
from secondread.app.results.gate.report import NextStep, RuleResult
from secondread.app.results.policy.schema import Policy, Rule
from secondread.app.wording import counted
from secondread.stats import Decision

NO_INTERVAL = "a count of this suite's cases has no interval"


def count_failures(policy: Policy, rule: Rule, facts: RuleFacts) -> RuleResult:
    allowed = rule.max_failures or 0
    total = facts.grouping.cases if facts.grouping else facts.total
    by_check = facts.reads_scores and facts.scores is not None and facts.scores.deterministic
    failed, passed = _by_check(facts) if by_check else map(len, _by_people(facts))
    split = len(_split_when_read_again(facts))
    passed -= split
    missing = total - failed - passed
    who = "The deterministic check fails" if by_check else "People fail"
    sentence = f"{who} {failed:,} of {counted(total, 'case')}, and the rule allows {allowed:,}."
    if failed > allowed:
        decision, reason = Decision.FAIL, "too_many_failures"
    elif failed + missing <= allowed:
        decision, reason = Decision.PASS, "few_enough_failures"
    else:
        decision, reason = Decision.INSUFFICIENT_EVIDENCE, "missing_could_fail"
    if missing:
        sentence += f" There is no value for {counted(missing, 'case')}."
    interval = stats.Interval(None, None, None, policy.confidence_level, "count", NO_INTERVAL)
    return RuleResult(
        id=rule.id,
        metric=rule.metric,
        criterion=facts.criterion,
        bar=rule.bar,
        bounds=(0, total),
        unit="failures",
        decision=decision,
        reason=reason,
        sentence=sentence,
        read_from="check" if by_check else "people",
        look=Look(interval, Counts(total, total, failed + passed, missing), missing / total),
        failures=failed,
        counts_carried=any(size_of(one.whole_strata, BandKind.CARRIED) for one in facts.counted),
        split_elsewhere=split,
        notes=[] if by_check else _on_second_readings(facts),
    )


def _on_second_readings(facts: RuleFacts) -> list[str]:
    own = {sample.queue_id for sample in facts.samples}
    splits = _split_when_read_again(facts)
    notes = []
    for one in facts.counted:
        where = f"on reading again in “{one.name}” (queue {one.queue_id})"
        failed = sum(value is not None for value in one.values.values())
        if failed and one.queue_id not in own:
            answers = counted(failed, "unchanged answer")
            notes.append(f"This counts {answers} that people failed {where}.")
        if split := sum(value is None and key in splits for key, value in one.values.items()):
            answers = counted(split, "unchanged answer")
            notes.append(
                f"Reviewers split on {answers} {where}. A split is missing until resolved."
            )
    return notes


def _by_check(facts: RuleFacts) -> tuple[int, int]:
    scores = facts.scores
    counts = dict((scores.by_case if facts.grouping else scores.histogram) if scores else [])
    return counts.get(0, 0), counts.get(1, 0)


def _by_people(facts: RuleFacts) -> tuple[set[str], set[str]]:
    """A case that any sample failed has failed: reading it again gives no second chance."""
    failed: set[str] = set()
    passed: set[str] = set()
    for one in facts.counted:
        values = {key: value for key, value in one.values.items() if value is not None}
        failed.update(key for key, value in values.items() if value < 1)
        if one.queue_id not in facts.superseded:
            passed.update(values)
    return failed, passed - failed


def _split_when_read_again(facts: RuleFacts) -> dict[str, int]:
    """The passed cases that a resolver may yet fail, each with the queue in which it waits."""
    _, passed = _by_people(facts)
    return {
        key: one.queue_id
        for one in facts.counted
        for key, value in one.values.items()
        if value is None and key in passed
    }


def splits_in_the_way(rule: Rule, result: RuleResult, facts: RuleFacts) -> list[tuple[int, int]]:
    """(queue, cases) for the splits on second readings, if only they keep the count open."""
    could_fail = (result.failures or 0) + result.counts.missing - result.split_elsewhere
    if could_fail > (rule.max_failures or 0):
        return []
    queues = list(_split_when_read_again(facts).values())
    return [(queue_id, queues.count(queue_id)) for queue_id in sorted(set(queues))]


def count_step(rule: Rule, result: RuleResult, facts: RuleFacts) -> NextStep:
    """For a count that missing cases leave open, and that no open queue will settle."""
    missing = counted(result.counts.missing - result.split_elsewhere, "missing case")
    if result.read_from == "check":
        return NextStep(f"Run the {missing} again: any of them could be a failure.")
    answered = facts.grouping.answered_cases if facts.grouping else facts.answered
    unanswered = result.counts.total - answered
    if unanswered + (result.failures or 0) > (rule.max_failures or 0):
        cases = counted(unanswered, "case")
        return NextStep(f"Run the {cases} with no answer again: any of them could be a failure.")
    if facts.grouping and facts.total < facts.grouping.cases:
        return NextStep(
            "A sample takes one case of each group, and this rule needs them all. Import the run "
            "again with no groups, or put the rule on a deterministic check."
        )
    if any(sample.size >= answered and not sample.labels_due for sample in facts.samples):
        return NextStep(f"People could not tell on the {missing}. Mend them, or the rubric.")
    return NextStep(
        f"Have people label the {missing}. The queue stops once the count is decided.",
        "sample",
        size=answered,
        question=facts.question,
        again=bool(facts.samples),
    )
