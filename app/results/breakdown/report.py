"""Each criterion's figures for each value of one field, from the code that decides rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict, Refusal
from secondread.app.models import Run
from secondread.app.queues.settings import question_of
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import Bounds, RuleFacts, Unit
from secondread.app.results.evidence.for_rules import UNIT_OF, human_facts
from secondread.app.results.evidence.for_segments import SegmentReader
from secondread.app.results.evidence.segment_values import (
    MOST_VALUES,
    FieldValue,
    fields_of,
    values_of,
)
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.schema import HumanMetric, Policy, Rule
from secondread.app.results.policy.versions import confidence_of
from secondread.app.runs.people_conditions import PeopleOn
from secondread.app.runs.segments import Segment
from secondread.app.runs.suite import Suite


class Figure(BaseModel):
    estimate: float
    lower: float
    upper: float
    confidence: float
    observed: int
    missing: int


class Row(BaseModel):
    # None for the cases without the field, and for the whole suite.
    value: str | None
    cases: int
    # None where there is no label, or no score.
    people: Figure | None
    scores: Figure | None


class Table(BaseModel):
    criterion: str
    unit: Unit
    bounds: Bounds
    # What gave the rows' `scores`, if anything did.
    scored_by: Literal["judge", "check"] | None
    scorer: str | None
    whole: Row
    rows: list[Row]


class Breakdown(BaseModel):
    run: str
    # None if no field was named, and none is fit to start with.
    field: str | None
    # Each field's number of values, which stops at one more than can be shown.
    fields: dict[str, int]
    tables: list[Table] = []
    # Why the run cannot be split by this field.
    problem: str | None = None


def field_values(session: Session, run: Run, field: str) -> tuple[Breakdown, list[FieldValue]]:
    """A breakdown with no tables yet. With no field named, the one that has the fewest values."""
    if Suite(run).unfinished:
        raise Conflict(f"Run '{run.name}' is {run.state}, and only a complete run has figures.")
    fields = fields_of(session, Suite(run))
    fit = [name for name, count in fields.items() if 1 < count <= MOST_VALUES]
    chosen = field or min(fit, key=fields.__getitem__, default=None)
    bare = Breakdown(run=run.name, field=chosen, fields=fields)
    try:
        return bare, values_of(session, Suite(run), chosen) if chosen else []
    except Refusal as refusal:
        bare.problem = f"This run cannot be broken down: {refusal.message.removesuffix('.')}."
        return bare, []


def breakdown(session: Session, run: Run, field: str, *, with_local: bool = False) -> Breakdown:
    """With nothing hidden. That is the caller's to do."""
    found, values = field_values(session, run, field)
    if not (found.field and values):
        return found
    policy = Policy(
        confidence_level=confidence_of(session, run.project, "release"),
        require_validated_evaluators=False,
        rules=[],
    )
    for whole in measures(session, run, with_local=with_local):
        reader = SegmentReader(session, Suite(run), whole)
        rows = [
            _row(policy, one.value, one.cases, reader.facts(Segment.of({found.field: [one.value]})))
            for one in values
        ]
        scores = whole.scores
        table = Table(
            criterion=whole.criterion,
            unit=whole.unit,
            bounds=whole.bounds,
            scored_by=("check" if scores.deterministic else "judge") if scores else None,
            scorer=scores.judge if scores else None,
            whole=_row(policy, None, run.case_count, whole),
            rows=rows,
        )
        found.tables.append(table)
    return found


def measures(session: Session, run: Run, *, with_local: bool = False) -> Iterator[RuleFacts]:
    """Each criterion's facts. People and the scores share theirs only if they share a scale."""
    people = PeopleOn(run, None, with_local)
    names = (
        [one.name for one in run.criteria] + people.criteria("verdict") + people.criteria("score")
    )
    for name in dict.fromkeys(names):
        suite = Suite(run, None, name)
        metrics = [HumanMetric(id=name, type="human_rate", criterion=name)]
        if scored := queries.numbered_samples(session, suite, "score", with_local=with_local):
            scale = question_of(scored[-1][0]).bounds
            metrics.append(HumanMetric(id=name, type="human_score", criterion=name, scale=scale))
        asked = [human_facts(session, suite, one, with_local=with_local) for one in metrics]
        scores = asked[0].scores
        criterion = run.criterion(name)
        for facts in filter(lambda one: one.samples, asked):
            on = criterion and scores and (criterion.question_type, scores.bounds)
            if on == (facts.question, facts.bounds):
                yield facts
                scores = None
            else:
                yield replace(facts, scores=None)
        if scores and criterion:
            unit = UNIT_OF[criterion.question_type]
            yield replace(asked[0], samples=[], bounds=scores.bounds, unit=unit)


def _row(policy: Policy, value: str | None, cases: int, facts: RuleFacts) -> Row:
    of_scores = replace(facts, samples=[], reads_scores=True)
    return Row(
        value=value,
        cases=cases,
        people=_figure(policy, facts) if facts.samples else None,
        scores=_figure(policy, of_scores) if facts.scores else None,
    )


def _figure(policy: Policy, facts: RuleFacts) -> Figure | None:
    """Every look meets this rule, so the narrowest under the latest rubric is read."""
    rule = Rule(id="any", metric=facts.criterion, min=facts.bounds[0])
    look = read_rule(policy, rule, facts).look
    interval = look.interval
    if interval.estimate is None or interval.lower is None or interval.upper is None:
        return None
    return Figure(
        estimate=interval.estimate,
        lower=interval.lower,
        upper=interval.upper,
        confidence=interval.confidence,
        observed=look.counts.observed,
        missing=look.counts.missing,
    )
