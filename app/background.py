"""Asking the worker for a job by name, and what admins see of how it gets on."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import and_, func, or_, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.models import Job, JobState
from secondread.app.models.workspace_settings import read_setting, write_setting

IS_MAIL = Job.task.in_(
    ["send_assignment", "send_confirmation", "send_invitation", "send_notices", "send_reset"]
)
WEBHOOK_TASK = "deliver_webhook"
IS_WEBHOOK = Job.task == WEBHOOK_TASK
LONG_REQUEST_TASK = "answer_long_request"
FINISH_ROUND_TASK = "finish_round"
IS_LONG_WORK = Job.task.in_([LONG_REQUEST_TASK, FINISH_ROUND_TASK])
IS_PENDING = Job.state.in_([JobState.WAITING, JobState.RUNNING])
IS_STUCK = and_(Job.state.in_([JobState.WAITING, JobState.FAILED]), Job.error.is_not(None))
HEARTBEAT = timedelta(seconds=20)
SILENCE = timedelta(seconds=90)


def enqueue(session: Session, task: str, **arguments: Any) -> Job:
    """The job is a row in the caller's transaction, so it exists exactly when its cause does."""
    job = Job(task=task, arguments=arguments)
    session.add(job)
    return job


def ask_once(session: Session, task: str, **arguments: Any) -> None:
    """For a page that waits on the worker, and asks again every few seconds. It commits."""
    asked = select(Job.id).where(IS_PENDING, Job.task == task, Job.arguments == arguments)
    if session.scalar(asked.limit(1)) is None:
        enqueue(session, task, **arguments)
        session.commit()


def retry_stuck(session: Session) -> None:
    """Try at once every job that failed, or that waits for its next try."""
    afresh = {"state": JobState.WAITING, "run_after": clock.now(), "attempts": 0}
    session.execute(update(Job).where(IS_STUCK).values(**afresh, error=None, finished_at=None))


def give_up_stuck(session: Session, job_id: int) -> None:
    dismissed = {"state": JobState.DISMISSED, "finished_at": clock.now()}
    session.execute(update(Job).where(Job.id == job_id, IS_STUCK).values(dismissed))


@dataclass(frozen=True)
class WorkerStatus:
    last_heard: datetime | None
    # What keeps a running worker from working.
    problem: str | None
    pending: int

    @property
    def silent(self) -> bool:
        return self.last_heard is None or self.last_heard < clock.now() - SILENCE


def report_alive(session: Session, problem: str | None = None) -> None:
    write_setting(session, "worker", {"at": clock.now().isoformat(), "problem": problem})


def worker_status(session: Session) -> WorkerStatus:
    pending = session.scalar(select(func.count()).where(IS_PENDING)) or 0
    if report := read_setting(session, "worker"):
        return WorkerStatus(datetime.fromisoformat(report["at"]), report["problem"], pending)
    return WorkerStatus(None, None, pending)


def needs_attention(session: Session) -> bool:
    """Whether mail is stuck, or a job has long been due with nobody taking it up."""
    # Large tasks take turns, so one can wait long with nothing wrong.
    overdue = and_(IS_PENDING, ~IS_LONG_WORK, Job.run_after < clock.now() - SILENCE)
    troubled = select(Job.id).where(or_(and_(IS_MAIL, IS_STUCK), overdue))
    return session.scalar(troubled.limit(1)) is not None
