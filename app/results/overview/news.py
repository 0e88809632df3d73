"""Which changes of a decision admins are told of. A policy can change a whole history at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from secondread.app.models import (
    Event,
    Notice,
    NoticeKind,
    Project,
    Queue,
    Reviewer,
    Run,
    RunState,
    Source,
    StoredStatistic,
)
from secondread.app.notices.pending import add_notice, drop_pending, last_notice, news_since
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.policy.versions import policy_history
from secondread.app.runs.queries import runs_of
from secondread.stats import Decision

REACHED = (Decision.PASS, Decision.FAIL)


@dataclass(frozen=True)
class Subject:
    """A run, or a comparison and any queue that it has."""

    run: Run
    baseline: Run | None = None
    queue_id: int | None = None

    @property
    def name(self) -> str:
        """By ids, for an erasure gives a run a new uid, and what was told of it must be found."""
        against = f":{self.baseline.id}" if self.baseline else ""
        return f"decision:{self.run.id}{against}"


def stored_comparisons(session: Session, project_id: int) -> Iterator[Subject]:
    """Those of the project whose decision is kept."""
    runs = {run.id: run for run in session.scalars(runs_of(session.get_one(Project, project_id)))}
    names = select(StoredStatistic.name).where(StoredStatistic.name.like("decision:%:%"))
    for name in session.scalars(names).all():
        run_id, baseline_id = map(int, name.split(":")[1:])
        if run_id in runs and baseline_id in runs:
            yield Subject(runs[run_id], runs[baseline_id])


def forget_decisions(session: Session, run: Run) -> None:
    """Its own, and those of the comparisons that it is in."""
    name = StoredStatistic.name
    own = Subject(run).name
    either_side = name.like(f"{own}:%") | name.like(f"decision:%:{run.id}")
    session.execute(delete(StoredStatistic).where((name == own) | either_side))


def is_newest(session: Session, run: Run) -> bool:
    complete = runs_of(run.project).where(Run.status == RunState.COMPLETE)
    return session.scalar(complete.with_only_columns(Run.id).limit(1)) == run.id


def lately_worked_on(session: Session) -> ColumnElement[bool]:
    """A condition on runs: one of its queues has had a label or another change of late."""
    since = news_since(session)
    labelled = exists().where(Reviewer.queue_id == Queue.id, Reviewer.last_label_at > since)
    changed = exists().where(Event.queue_id == Queue.id, Event.created_at > since)
    return Run.id.in_(select(Queue.run_id).where(labelled | changed))


def is_news(session: Session, subject: Subject, *, newest: bool, first_look: bool) -> bool:
    """The project's newest is, and so is one that has been worked on under today's policy."""
    run = subject.run
    policy = session.scalars(
        policy_history(run.project, purpose_of(subject.baseline)).limit(1)
    ).one()
    since = news_since(session)
    # At a first look under an old policy, what is found may have been so for months.
    if newest and (not first_look or policy.created_at > since):
        return True
    return _last_worked_on(session, subject) > max(since, policy.created_at)


def notice_change(
    session: Session, subject: Subject, decision: Decision | None, *, news: bool
) -> None:
    """For the one process that stored a changed decision, in the same transaction."""
    drop_pending(session, subject.name)
    told = last_notice(session, subject.name)
    believed = told.outcome if told and told.kind == NoticeKind.DECIDED else None
    reached = decision.value if decision in REACHED else None
    if not news or reached == believed:
        return
    notice = Notice(
        project_id=subject.run.project_id,
        run_id=subject.run.id,
        baseline_id=subject.baseline.id if subject.baseline else None,
        queue_id=subject.queue_id,
        subject=subject.name,
        kind=NoticeKind.DECIDED if reached else NoticeKind.WITHDRAWN,
        outcome=reached or believed,
    )
    add_notice(session, notice)


def _last_worked_on(session: Session, subject: Subject) -> datetime:
    """When the run came in, or one of its queues last had a label or another change."""
    run = subject.run
    baseline_id = subject.baseline.id if subject.baseline else None
    queues = select(Queue.id).filter_by(run_id=run.id, baseline_id=baseline_id)
    queues = queues.where(Queue.source != Source.LOCAL)
    labelled = select(func.max(Reviewer.last_label_at)).where(Reviewer.queue_id.in_(queues))
    changed = select(func.max(Event.created_at)).where(Event.queue_id.in_(queues))
    moments = [run.finished_at, session.scalar(labelled), session.scalar(changed)]
    return max([run.created_at, *filter(None, moments)])
