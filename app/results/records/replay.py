"""From a record to the decision, through the code that decides on the pages."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from secondread.app.models import CaseState
from secondread.app.queues.schedule import Schedule
from secondread.app.results.evidence.facts import (
    AlikeFacts,
    CheckFacts,
    Part,
    RuleFacts,
    SampleFacts,
)
from secondread.app.results.evidence.queries import ALIKE, tally_of
from secondread.app.results.gate.run_decision import decide, purpose_of
from secondread.app.results.policy.schema import Policy, Rule, parse_policy
from secondread.app.results.records.queue_settings import settings_from
from secondread.app.results.records.schema import (
    CheckUse,
    CountedUse,
    Evidence,
    Record,
    Sample,
    Use,
)


def policy_of(record: Record) -> tuple[Policy, list[Rule]]:
    """A record's policy, and the rule that each piece of evidence is for."""
    purpose = purpose_of(record.baseline.name if record.baseline else None)
    policy = parse_policy(record.policy.text, "The record's policy", purpose)
    rules = []
    for rule in policy.rules_for(purpose):
        ids = [one.rule for one in record.evidence if one.segment and one.segment.rule == rule.id]
        rules += (
            [rule.model_copy(update={"id": one}) for one in ids] if rule.each and ids else [rule]
        )
    return policy, rules


def replay_decision(record: Record) -> dict[str, Any]:
    policy, rules = policy_of(record)
    samples = {sample.id: sample for sample in record.samples}
    facts = [_rule_facts(evidence, samples) for evidence in record.evidence]
    baseline = record.baseline.name if record.baseline else None
    result = decide(policy, list(zip(rules, facts, strict=True)), record.run.name, baseline)
    return replace(result, notices=record.notices).as_json()


def later_sizes(sample: Sample) -> list[int]:
    if sample.thinned or not sample.open:
        return []
    return Schedule(sample.strata, sample.first_round_size).sizes_after(sample.round)


def _rule_facts(evidence: Evidence, samples: Mapping[int, Sample]) -> RuleFacts:
    def check(use: CheckUse) -> CheckFacts:
        return CheckFacts(
            sample=_sample_facts(samples[use.sample], use, use.judged),
            run=use.run,
            bounds=use.bounds,
            cells=use.cells,
            bands=use.bands,
            fresh=use.fresh,
            rounds_before=use.rounds_before,
        )

    def read(uses: list[Use]) -> list[SampleFacts]:
        return [_sample_facts(samples[use.sample], use, {}) for use in uses]

    def counted(use: CountedUse) -> SampleFacts:
        sample = samples[use.sample]
        by_id = {case.id: case for case in sample.cases}
        cases = [by_id[key] for key in use.cases]
        known = {
            case.id: case.value
            for case in cases
            if case.value is not None or case.state == CaseState.SPLIT
        }
        return replace(_sample_facts(sample, use, {}), values=known)

    own = read(evidence.samples)
    splits = Counter({sample.queue_id: sample.splits for sample in own})
    return RuleFacts(
        criterion=evidence.criterion,
        question=evidence.question,
        bounds=evidence.bounds,
        unit=evidence.unit,
        total=evidence.total,
        answered=evidence.answered,
        reads_scores=evidence.reads_scores,
        scores=evidence.scores,
        samples=own,
        checks=[list(map(check, of_judge)) for of_judge in evidence.checks],
        judges=evidence.judges,
        bias_checks=list(map(check, evidence.bias_checks)),
        splits=sorted((splits + Counter(dict(evidence.other_splits))).items()),
        seconds_per_label=evidence.seconds_per_label,
        labels_per_case=evidence.labels_per_case,
        alike=[AlikeFacts(one.run, read(one.samples)) for one in evidence.alike],
        uncounted=evidence.uncounted,
        superseded=evidence.superseded,
        grouping=evidence.grouping,
        segment=evidence.segment,
        counted=list(map(counted, evidence.counted)),
    )


def _sample_facts(sample: Sample, use: Use, judged: Mapping[str, float]) -> SampleFacts:
    cases = sample.cases
    if within := use.within:
        cases = [
            case.model_copy(update={"group_size": within.cases[case.id]})
            for case in cases
            if case.id in within.cases
        ]
    alike = Counter(
        (*(getattr(case, column.key) for column in ALIKE), judged.get(case.id)) for case in cases
    )
    return SampleFacts(
        id=sample.id,
        queue_id=sample.queue,
        name=sample.name,
        local=sample.local,
        number=use.number,
        is_open=sample.open,
        question=sample.question.type,
        bounds=settings_from(sample).question.bounds,
        strata=within.strata if within else sample.strata,
        part=Part(sample.strata, within.cases) if within else None,
        tallies=[tally_of((*row, count), use.sign) for row, count in alike.items()],
        round=sample.round,
        later_sizes=later_sizes(sample),
        labels_per_case=sample.reading.labels_due,
        thinned=sample.thinned,
        until_decided=sample.first_round_size is None,
        checks_judge=sample.checks_judge,
        stopped=sample.stopped,
    )
