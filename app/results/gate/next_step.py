"""What to do next about a rule that is not decided, or a judge that is not checked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from secondread import stats
from secondread.app.memory import remembered
from secondread.app.results.evidence.facts import JudgeFacts, RuleFacts, SampleFacts
from secondread.app.results.gate import judge_checks
from secondread.app.results.gate.dead_ends import errors_step, no_size_step
from secondread.app.results.gate.failure_count import count_step, splits_in_the_way
from secondread.app.results.gate.forecast import Forecast, forecast
from secondread.app.results.gate.judge_status import Standing, standing
from secondread.app.results.gate.report import NextStep, RuleResult
from secondread.app.results.policy.schema import Policy, Rule
from secondread.app.wording import counted, duration
from secondread.stats import Decision

# Enough to learn roughly where a system stands, when nothing is known of it.
FIRST_SAMPLE = 100
_TO_DO = {"paired_verdict": "give paired verdicts on", "preference": "say which is better in"}
YOUR_PACE = "at your reviewers' pace"


def next_step(policy: Policy, rule: Rule, result: RuleResult, facts: RuleFacts) -> NextStep | None:
    if result.decision == Decision.PASS or result.is_waived:
        return None
    if result.decision == Decision.FAIL:
        worst = "where the versions differ" if rule.kind else "that did worst"
        return NextStep(f"Read the cases {worst}, mend the system, and decide its next run.")
    if facts.splits:
        return _resolve(facts.splits)
    # A wider sample would have to grow many times over to give a segment a few more cases.
    own = [one for one in facts.samples if not one.part or (one.labels_due and not one.stopped)]
    if rule.max_failures is not None:
        if splits := splits_in_the_way(rule, result, facts):
            return _resolve(splits)
        return _finish(own, facts.seconds_per_label) or count_step(rule, result, facts)
    if result.reason == "contradicting_looks":
        return NextStep("Compare the samples' rubrics and reviewers, and decide by hand.")
    if result.reason == "long_groups_differ":
        return NextStep(
            "Read the failures and errors in the longest groups. Mend them, or decide by hand "
            "which figure matters."
        )
    if result.reason == "scored_differently":
        return NextStep(
            "Run the baseline again with the candidate's checks and expected answers, or put "
            "the rule on a human metric."
        )
    if errors := errors_step(rule, facts):
        return errors
    if result.reason == "judge_bias_not_bounded":
        return _more_paired_verdicts(rule, result, facts)
    pace = facts.seconds_per_label
    if result.reason == "judge_not_checked" and rule.kind:
        known = standing(facts.checks[0], policy)
        # Once withdrawn from these runs, the judge is not brought back to them by another check.
        if not (known.largest or known.set_back_by):
            return check_step(policy, facts.judges[0], known, facts.labels_per_case, pace)
    if result.reason == "needs_people" and rule.kind and facts.question == "score":
        return NextStep(
            "Put the rule on a human_preference or human_difference metric, and have people "
            "compare a sample of the two runs."
        )
    if unfinished := _finish(own, pace):
        return unfinished
    on_scores_alone = result.read_from in ("judge", "check") and (
        result.decision != Decision.MANUAL_REVIEW
    )
    too_much_missing = result.reason == "too_much_missing"
    if too_much_missing and result.read_from == "people":
        return NextStep(
            "Mend what is missing: cases with no answer, or that people could not tell."
        )
    if too_much_missing or (on_scores_alone and result.counts.missing):
        return NextStep(f"Run the {counted(result.counts.missing, 'missing case')} again.")
    if on_scores_alone:
        new = "groups of cases" if facts.grouping else "cases"
        return NextStep(f"Add {new} to the suite: these are too few to tell.")
    growing = [one for one in own if one.later_sizes and not (one.until_decided or one.part)]
    growing.sort(key=lambda sample: sample.stranding is not None)
    if growing:
        return _later_round(policy, result, facts, growing[0])
    return _new_sample(policy, result, facts)


def plan_new_sample(
    policy: Policy, result: RuleResult, facts: RuleFacts, *, guided: bool = True
) -> Forecast | None:
    """At the confidence that one more sample would be read at."""
    number = 1 + max([len(facts.samples) + facts.uncounted, *(s.number for s in facts.samples)])
    confidence = stats.look_confidence(policy.confidence_level, number, 1)
    mean = result.interval.estimate if result.read_from == "corrected judge" else None
    if _judge_is_below_bar(policy, facts):
        facts = replace(facts, scores=None)
    # The few labels that a wider sample has in a segment are too few to plan on.
    facts = replace(facts, samples=[sample for sample in facts.samples if not sample.part])
    return forecast(result.bar, facts, confidence, guided=guided, mean=mean)


def _judge_is_below_bar(policy: Policy, facts: RuleFacts) -> bool:
    """Its scores then say nothing of where people will put the system."""
    known = standing(facts.checks[0], policy) if facts.checks else None
    last = known.set_back_by if known and not known.largest else None
    return last is not None and last.outcome == judge_checks.Outcome.BELOW_BAR


def next_check_confidence(policy: Policy, judge: JudgeFacts, known: Standing) -> float:
    on_these_answers = [c.facts.sample.number for c in known.checks if c.facts.run == judge.run]
    attempt = 1 + max([known.attempts, *on_these_answers])
    return stats.look_confidence(policy.confidence_level, attempt, 1)


def plan_check(
    policy: Policy, judge: JudgeFacts, known: Standing, *, guided: bool = True
) -> stats.Plan:
    """The sample with which a good judge is likely to pass its next attempt."""
    confidence = next_check_confidence(policy, judge, known)
    # No sample shows a judge to be perfect, but a bar of 1 still needs a plan.
    bar = min(policy.minimum_evaluator_agreement, 0.999)
    return remembered(
        ("check size", tuple(judge.bands), bar, confidence, guided),
        lambda: stats.judge_check_size(judge.bands, bar, confidence=confidence, guided=guided),
    )


def check_step(
    policy: Policy,
    judge: JudgeFacts,
    known: Standing,
    labels_per_case: int,
    pace: float | None,
) -> NextStep:
    """For a judge that does not count as checked."""
    fresh = [one for one in known.checks if one.facts.fresh]
    last = fresh[-1] if fresh else None
    # A sample that cannot validate the judge is no way to a check, however far it is taken.
    samples = [one.facts.sample for one in fresh if one.facts.sample.checks_judge]
    if last and last.outcome == judge_checks.Outcome.BELOW_BAR:
        return NextStep(
            "Read where the judge and people differ, mend its rubric or model, and check the "
            "new version on a fresh sample."
        )
    if unfinished := _finish(samples, pace):
        return unfinished
    if splits := [(sample.queue_id, sample.splits) for sample in samples if sample.splits]:
        return _resolve(splits)
    # More rounds of the check that withdrew the judge cannot bring it back.
    can_grow = last and last is not known.set_back_by and last.facts.sample.later_sizes
    if last and can_grow and last.facts.sample.checks_judge and len(last.facts.bands) > 1:
        promising = (last.agreement.estimate or 0) > policy.minimum_evaluator_agreement
        caveat = "" if promising else " Going by the labels so far, the judge will not pass."
        return _extend(last.facts.sample, last.facts.sample.round + 1, pace, caveat)
    if known.was_tuned_on(judge.run):
        return NextStep(
            "Check the judge on a run with other answers: people labelled over a quarter of "
            "these before this version, which may have been fitted to them."
        )
    if len(judge.bands) < 2:
        return NextStep(
            "Check the judge on a run where its scores differ: on this one, nothing can show "
            "that it tells passes from fails."
        )
    plan = plan_check(policy, judge, known)
    size = plan.size or sum(judge.bands)
    sample = "fresh sample" if known.checks else "sample"
    text = (
        f"Check the judge on a {sample}, which stops once that is decided. A good judge needs "
        f"about {counted(size, 'case')}{at_pace(size * labels_per_case, pace)}."
    )
    if plan.size is None:
        text += " Even that may be too few for a good judge to pass."
    return NextStep(
        text,
        "sample",
        size=size,
        question=judge.question,
        check_judge=True,
        again=bool(known.checks),
        run=judge.run,
    )


def at_pace(labels: int, pace: float | None, pace_is: str = YOUR_PACE) -> str:
    return f" (about {duration(labels * pace)} {pace_is})" if pace else ""


def _resolve(splits: Sequence[tuple[int, int]]) -> NextStep:
    cases = counted(sum(count for _, count in splits), "case")
    return NextStep(f"Resolve {cases}.", "resolve", splits[0][0])


def _finish(samples: Sequence[SampleFacts], pace: float | None) -> NextStep | None:
    unfinishable = [one for one in samples if one.stranding and one.stranding.unfinishable]
    for sample in samples:
        if sample.until_decided and sample.is_open and not sample.stranding:
            if step := _let_it_run(sample):
                return step
        elif sample not in unfinishable and (due := sample.labels_due):
            text = f"Finish “{sample.name}”: {counted(due, 'label')} to go{at_pace(due, pace)}."
            return NextStep(text, "label", sample.queue_id)
    return _instead_of(samples[-1]) if unfinishable and samples[-1] in unfinishable else None


def _let_it_run(sample: SampleFacts) -> NextStep | None:
    """For a sample that grows by itself. None once it has nothing more to give."""
    if not (sample.labels_due or sample.later_sizes):
        return None
    text = f"Go on labelling “{sample.name}”: it stops when enough is read."
    if sample.stopped:
        text = f"“{sample.name}” has stopped, and its page says why and how to go on."
    return NextStep(text, "label", sample.queue_id)


def _instead_of(sample: SampleFacts) -> NextStep | None:
    """A new sample in place of this one, if it is stranded."""
    if sample.stranding is None:
        return None
    return NextStep(
        sample.stranding.sentence, "sample", size=sample.size, question=sample.question, again=True
    )


def _later_round(
    policy: Policy, result: RuleResult, facts: RuleFacts, sample: SampleFacts
) -> NextStep:
    """The first round that is likely to decide at its own confidence."""
    needed = 0
    plan = None
    # Each round is read more strictly than the last, and in the end a second sample costs less.
    anew = plan_new_sample(policy, result, facts)
    for number, size in enumerate(sample.later_sizes, sample.round + 1):
        if size < needed:
            continue
        confidence = stats.look_confidence(policy.confidence_level, sample.number, number)
        plan = forecast(result.bar, facts, confidence, sample=sample)
        if plan and plan.size is None:
            break
        needed = (plan.size or 0) if plan else 0
        if size >= needed:
            hint = ""
            if anew and anew.size and anew.size < size - sample.size:
                hint = f" A new sample of {counted(anew.size, 'case')} is likely to decide it too."
            return _extend(sample, number, facts.seconds_per_label, hint)
    if anew and anew.size:
        step = _new_sample(policy, result, facts)
        return replace(step, text=f"No further round is likely to decide this rule. {step.text}")
    if hopeless := anew or plan:
        return no_size_step(hopeless, facts)
    return _extend(sample, sample.round + 1, facts.seconds_per_label)


def _extend(sample: SampleFacts, number: int, pace: float | None, caveat: str = "") -> NextStep:
    if instead := _instead_of(sample):
        return instead
    more = sample.later_sizes[number - sample.round - 1] - sample.size
    time = at_pace(more * sample.labels_per_case, pace)
    text = f"Label {counted(more, 'more case')}{time}.{caveat}"
    return NextStep(text=text, action="extend", queue_id=sample.queue_id, round=number, size=more)


def _new_sample(policy: Policy, result: RuleResult, facts: RuleFacts) -> NextStep:
    if not facts.answered:
        return NextStep("Run the system again: no case has an answer to label.")
    plan = plan_new_sample(policy, result, facts)
    drawn_for_it = any(not sample.part for sample in facts.samples)
    if plan and plan.size is None and result.counts.observed and drawn_for_it:
        return no_size_step(plan, facts)
    size = min(plan.size if plan and plan.size else FIRST_SAMPLE, facts.answered)
    sample = "new sample" if facts.samples else "sample"
    to_do = _TO_DO.get(facts.question, "label")
    text = f"Have people {to_do} a {sample}, which stops once this is decided."
    if plan and plan.size:
        time = at_pace(size * facts.labels_per_case, facts.seconds_per_label)
        text += f" About {counted(size, 'case')}{time} are likely to do if {plan.assumption}."
    elif plan:
        # A judge is often several points off, so its word alone is no reason not to look.
        text += f" If {plan.assumption}, no size will do: {plan.reason}."
        if plan.suite_needed:
            text += f" The suite would then need about {counted(plan.suite_needed, 'case')}."
    if facts.segment:
        text += " The queue also reads a sample of the whole suite, which takes more."
    unchecked = result.reason == "judge_not_checked" and not _judge_is_below_bar(policy, facts)
    return NextStep(
        text,
        "sample",
        size=size,
        question=facts.question,
        check_judge=unchecked,
        again=bool(facts.samples),
    )


def _more_paired_verdicts(rule: Rule, result: RuleResult, facts: RuleFacts) -> NextStep:
    samples = [check.sample for check in facts.bias_checks]
    pace = facts.seconds_per_label
    bar = stats.Bar("equivalence", rule.judge_bias_bar or 0)
    if not (result.judge_bias and stats.decide(bar, result.judge_bias) == Decision.FAIL):
        if unfinished := _finish(samples, pace):
            return unfinished
        if growing := next((sample for sample in samples if sample.later_sizes), None):
            return _extend(growing, growing.round + 1, pace)
    if samples:
        return NextStep("Read where the judge and people differ, and decide by hand.")
    size = min(FIRST_SAMPLE, facts.answered)
    text = "Have people give paired verdicts on a sample, which stops once this is decided."
    return NextStep(text, "sample", size=size, question="paired_verdict")
