"""A stored run as a harness reads it, to judge its answers again or to diagnose them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.models import ERASED, Case, Criterion, Run, RunState, Score
from secondread.app.runs.case_filter import CaseFilter, scores_of
from secondread.app.runs.groups import describe_groups

Line = Annotated[str, Field(max_length=1100, pattern=r"^[^\x00]*$")]

PAGE = 1000


class PlannedCriterion(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: Line
    numeric: bool = False
    scale: tuple[float, float] | None = None
    deterministic: bool = False
    judge: Line | None = None
    judge_version: Line | None = None


class ScoredCriterion(PlannedCriterion):
    scored_count: int
    mean: float | None

    def planned(self) -> PlannedCriterion:
        return PlannedCriterion(**self.model_dump(exclude={"scored_count", "mean"}))


class RunFacts(BaseModel):
    name: str
    state: RunState
    total: int
    stored: int
    answered: int
    digests: dict[str, str]
    criteria: list[ScoredCriterion]
    group_option: str | None = None
    # A sentence, if some cases share a group.
    grouping: str | None = None


class Answers(BaseModel):
    run: RunFacts
    cases: list[CaseRecord]
    # The `start` of the next page, or None after the last.
    following: int | None


def facts_of(run: Run) -> RunFacts:
    return RunFacts(
        name=run.name,
        state=run.state,
        total=run.planned_cases or run.case_count,
        stored=run.case_count,
        answered=run.answered_count,
        digests=(run.config or {}).get("digests", {}),
        criteria=[ScoredCriterion.model_validate(c, from_attributes=True) for c in run.criteria],
        group_option=run.group_option,
        grouping=describe_groups(run),
    )


def answers_of(session: Session, run: Run, start: int, failed_on: str | None) -> Answers:
    failed = CaseFilter(criterion=failed_on, show="fail").conditions(run) if failed_on else []
    wanted = select(Case).where(Case.run_id == run.id, Case.position >= start, *failed)
    cases = list(session.scalars(wanted.order_by(Case.position).limit(PAGE)))
    scores = scores_of(session, run, cases)
    return Answers(
        run=facts_of(run),
        cases=[as_record(run, case, scores[case.position]) for case in cases],
        following=cases[-1].position + 1 if len(cases) == PAGE else None,
    )


def as_record(run: Run, case: Case, scores: dict[int, Score]) -> CaseRecord:
    named = {each.name: _score(each, scores[each.id]) for each in run.criteria if each.id in scores}
    return CaseRecord(
        id=case.key,
        input=case.input,
        output=None if case.erased else case.output,
        expected=case.expected,
        # So that no judge scores what stands in its place.
        error=ERASED if case.erased else case.error,
        metadata=case.fields,
        scores=named,
        group=case.group,
        context=case.context,
        steps=case.steps,
    )


def _score(criterion: Criterion, score: Score) -> ScoreRecord:
    return ScoreRecord(
        value=score.value if criterion.numeric or score.value is None else bool(score.value),
        judge=criterion.judge,
        judge_version=criterion.judge_version,
        reason=score.reason,
        deterministic=criterion.deterministic,
        scale=criterion.bounds if criterion.numeric else None,
    )
