"""Storing a run while a harness executes it, on this machine or through the API."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Conflict, NotFound, Refusal
from secondread.app.files.case_images import ImageTaker
from secondread.app.files.records import CaseRecord
from secondread.app.files.sources import MAX_CASES
from secondread.app.models import Account, Case, Criterion, Execution, Project, Run, RunState
from secondread.app.names import clean_name
from secondread.app.runs import quota
from secondread.app.runs.group_fields import group_option
from secondread.app.runs.judged_parts import add_parts_to_versions
from secondread.app.runs.kept_cases import copy_cases, whole_positions
from secondread.app.runs.queries import find_run, runs_of
from secondread.app.runs.store import CaseWriter, finish_run, start_run
from secondread.app.runs.stored_cases import Line, PlannedCriterion
from secondread.app.wording import examples

MOST_CASES_A_CALL = 2_000
# The key of the system's settings among a plan's digests.
SYSTEM = "the system"
# The key, among them, of the stored run whose answers are scored again.
JUDGED = "the run that is judged"


class Plan(BaseModel):
    """What a harness is about to execute. It holds no settings, and so no secret."""

    model_config = ConfigDict(extra="forbid")

    run: str
    resume: bool = False
    # A complete run whose whole cases this one takes over, at no cost to the quota.
    retries: Line | None = None
    source: Line = "run"
    cases: int = Field(ge=1, le=MAX_CASES)
    at_most: int = Field(default=MAX_CASES, ge=1)
    # Declared now, so that a run whose every case errors still has them, with all cases missing.
    criteria: list[PlannedCriterion] = Field(default_factory=list, max_length=1000)
    # Of the data set, the system and each evaluator. A resume must bring the same ones.
    digests: dict[Line, Line] = Field(default_factory=dict)
    # The version of each criterion's rubric judge. The complete run adds the parts that it read.
    rubric_judges: dict[Line, Line] = Field(default_factory=dict)
    # Of the user's source files, by path.
    modules: dict[Line, Line] = Field(default_factory=dict)
    process: Line | None = None
    # The field to group the cases by, or "none". A resume keeps the one that the run began with.
    group: Line | None = None


class Begun(BaseModel):
    execution: int
    run: str
    run_uid: str = Field(pattern=r"^\w+$")
    stored_cases: list[str]


def begin(session: Session, project: Project, plan: Plan, by: Account | None = None) -> Begun:
    name = clean_name(plan.run, "run", in_address=True)
    try:
        if plan.resume:
            execution = _resume(session, find_run(session, project, name), plan)
        else:
            execution = _start(session, project, name, plan, by)
    except Refusal:
        session.rollback()
        raise
    run = execution.run
    stored = session.scalars(select(Case.key).where(Case.run_id == run.id))
    return Begun(execution=execution.id, run=run.name, run_uid=run.uid, stored_cases=list(stored))


def append(session: Session, execution_id: int, first: int, cases: Sequence[CaseRecord]) -> int:
    """Store finished cases. `first` counts those before, and so tells a resent batch apart."""
    execution = _find(session, execution_id)
    run = _hold(session, execution)
    if first + len(cases) == run.case_count:
        cases = []
    elif first != run.case_count:
        raise Conflict(f"Run '{run.name}' has {run.case_count:,} cases, not {first:,}.")
    if execution.done + len(cases) > execution.reserved:
        raise Refusal(f"These are more cases than run '{run.name}' was begun with.")
    declared = {criterion.name for criterion in run.criteria}
    if unknown := sorted({name for case in cases for name in case.scores} - declared):
        raise Refusal(f"Run '{run.name}' was not begun with the criteria {examples(unknown)}.")
    keys = {case.id for case in cases}
    repeats = select(Case.key).where(Case.run_id == run.id, Case.key.in_(keys)).limit(1)
    if len(keys) < len(cases) or session.scalar(repeats) is not None:
        raise Refusal(f"A case can be stored in run '{run.name}' only once.")
    execution.done += len(cases)
    # Cases that are judged again must stay the same cases, or their labels would not hold.
    is_copy = JUDGED in run.config["digests"]
    CaseWriter(session, run).add(cases, None if is_copy else ImageTaker())
    return run.case_count


def finish(session: Session, execution_id: int, state: RunState) -> Run:
    execution = _find(session, execution_id)
    if execution.ended_at and execution.run.status == state:
        return execution.run
    run = _hold(session, execution)
    if state == RunState.COMPLETE and run.case_count != run.planned_cases:
        raise Refusal(
            f"Run '{run.name}' is not complete:"
            f" it has {run.case_count:,} of {run.planned_cases:,} cases."
        )
    if state == RunState.COMPLETE:
        add_parts_to_versions(session, run, run.config.get("rubric_judges", {}))
    execution.ended_at = clock.now()
    finish_run(session, run, state)
    return run


def _start(
    session: Session, project: Project, name: str, plan: Plan, by: Account | None
) -> Execution:
    earlier = session.scalar(runs_of(project).where(Run.name == name))
    if earlier and earlier.config and earlier.state not in (RunState.COMPLETE, RunState.RUNNING):
        raise Refusal(
            f"Run '{name}' exists and is {earlier.state}. Go on with --resume, or pick a new name."
        )
    if len({criterion.name for criterion in plan.criteria}) < len(plan.criteria):
        raise Refusal("Each criterion needs a name of its own.")
    retried = find_run(session, project, plan.retries) if plan.retries else None
    kept = _kept_positions(session, retried, plan) if retried else []
    execution = Execution(reserved=min(plan.cases - len(kept), plan.at_most))
    quota.make_room(session, execution.reserved)
    run = start_run(
        session,
        project,
        name,
        by=by,
        source=plan.source,
        planned_cases=plan.cases,
        group_option=group_option(plan.group),
        config=plan.model_dump(include={"digests", "modules", "rubric_judges"}),
        harness_process=plan.process,
        criteria=[Criterion(**each.model_dump(mode="json")) for each in plan.criteria],
        executions=[execution],
    )
    if retried:
        copy_cases(session, retried, kept, run)
    return execution


def _kept_positions(session: Session, run: Run, plan: Plan) -> Sequence[int]:
    """The cases of `run` that a retry of its errors keeps. Refused if it would mix two systems."""
    if not run.config or SYSTEM not in run.config["digests"]:
        raise Refusal(
            f"Run '{run.name}' was not made by `secondread run`, so its errors cannot be retried."
        )
    if run.state != RunState.COMPLETE:
        raise Refusal(f"Run '{run.name}' is {run.state}. Finish it first, with --resume.")
    if plan.modules and "modules" not in run.config:
        raise Refusal(
            f"Run '{run.name}' has no record of your modules, so a retry could mix the answers of"
            " two systems. Start a run with a new name."
        )
    _refuse_changes(run, plan, "retried")
    kept = whole_positions(session, run)
    if len(kept) >= plan.cases:
        raise Refusal(f"Nothing is missing in run '{run.name}', so there is nothing to retry.")
    return kept


def _refuse_changes(run: Run, plan: Plan, action: str) -> None:
    assert run.config
    settings = {part for part, _ in run.config["digests"].items() ^ plan.digests.items()}
    modules = {path for path, _ in run.config.get("modules", {}).items() - plan.modules.items()}
    if changed := sorted(settings) + sorted(modules):
        raise Refusal(
            f"Run '{run.name}' cannot be {action}, because these have changed since it began:"
            f" {examples(changed)}. Put them back, or start a run with a new name."
        )


def _resume(session: Session, run: Run, plan: Plan) -> Execution:
    _lock(session, run)
    if run.state == RunState.COMPLETE:
        raise Refusal(f"Run '{run.name}' is complete, so there is nothing to resume.")
    if run.state == RunState.RUNNING:
        raise Conflict(f"Run '{run.name}' is still running. Stop it before you resume it.")
    if not run.config or not run.planned_cases:
        raise Refusal(f"Run '{run.name}' was imported, so it cannot be resumed here.")
    _refuse_changes(run, plan, "resumed")
    reserved = min(run.planned_cases - run.case_count, plan.at_most)
    # A harness that only fell silent must not write beside this one.
    session.execute(
        update(Execution).filter_by(run_id=run.id, ended_at=None).values(ended_at=clock.now())
    )
    quota.make_room(session, reserved)
    execution = Execution(run=run, reserved=reserved)
    session.add(execution)
    run.config = run.config | {"rubric_judges": plan.rubric_judges}
    run.status = RunState.RUNNING
    run.finished_at = None
    run.digest = None
    run.heartbeat_at = clock.now()
    run.harness_process = plan.process
    session.commit()
    return execution


def _find(session: Session, execution_id: int) -> Execution:
    execution = session.get(Execution, execution_id)
    if execution is None:
        raise NotFound(f"There is no execution {execution_id}.")
    return execution


def _hold(session: Session, execution: Execution) -> Run:
    run = execution.run
    _lock(session, run)
    session.refresh(execution, ["done", "ended_at"])
    if execution.ended_at:
        raise Conflict(f"Run '{run.name}' has ended, or was resumed elsewhere.")
    return run


def _lock(session: Session, run: Run) -> None:
    session.execute(update(Run).filter_by(id=run.id).values(status=Run.status))
    session.refresh(run)
