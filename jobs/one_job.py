"""Running one job. Its row alone says whose turn it is, so handing it out twice does no harm."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import Update, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Outage, Refusal
from secondread.app.models import Job, JobState
from secondread.app.models.processes import has_gone, this_process
from secondread.app.workspace import Workspace
from secondread.jobs.job_kinds import JOB_KINDS, JobKind
from secondread.jobs.tasks import TASKS

CLAIM = timedelta(minutes=3)
RENEWAL_SECONDS = 30.0
LONGEST_WAIT_SECONDS = 300

log = logging.getLogger("jobs")


def run_due(workspace: Workspace, kind: JobKind, stop: threading.Event | None = None) -> bool:
    """Run the due jobs of one kind, and say whether there were any."""
    with workspace.session() as session:
        due = kind.due(session)
    for job_id in due:
        if not (stop and stop.is_set()):
            run_job(workspace, kind, job_id)
    return bool(due)


def run_job(workspace: Workspace, kind: JobKind, job_id: int) -> None:
    """Claim a job and run it, unless it is not due or another worker has it."""
    with workspace.session() as session:
        job = _claim(session, job_id)
        if job is None:
            return
        # Read now, for a task that fails rolls the session back.
        task = job.task
        attempts = job.attempts
        mine = _while_claimed(job)
        with _renewing(workspace, mine):
            try:
                TASKS[task](session, workspace.config, job)
                session.flush()
                outcome = {"state": JobState.DONE, "error": None, "finished_at": clock.now()}
            except Exception as error:
                session.rollback()
                # Any other error's text could hold case content, so admins get only its kind.
                worded = isinstance(error, Refusal | Outage)
                cause = str(error) if worded else f"{type(error).__name__}: see the worker's log."
                log.warning("Job %s (%s) failed: %s", job_id, task, cause, exc_info=not worded)
                outcome = _setback(kind, attempts, cause, final=isinstance(error, Refusal))
            session.execute(mine.values(outcome))
            session.commit()


def recover_abandoned(session: Session) -> None:
    """Take back the jobs of dead workers: at once on this machine, else when the claim lapses."""
    for kind in JOB_KINDS.values():
        running = select(Job).where(Job.state == JobState.RUNNING, kind.takes)
        for job in session.scalars(running).all():
            if has_gone(job.claimed_by) or job.run_after < clock.now():
                setback = _setback(kind, job.attempts, "The worker stopped while it ran this.")
                unrenewed = _while_claimed(job).where(Job.run_after == job.run_after)
                session.execute(unrenewed.values(setback))


def _claim(session: Session, job_id: int) -> Job | None:
    now = clock.now()
    due = update(Job).where(Job.id == job_id, Job.state == JobState.WAITING, Job.run_after <= now)
    taken = due.values(
        state=JobState.RUNNING,
        attempts=Job.attempts + 1,
        claimed_by=this_process(),
        run_after=now + CLAIM,
    )
    job = session.scalar(taken.returning(Job))
    session.commit()
    return job


def _while_claimed(job: Job) -> Update:
    """An update that does nothing once the job has passed to another worker."""
    claim = {"claimed_by": job.claimed_by, "attempts": job.attempts}
    return update(Job).filter_by(id=job.id, state=JobState.RUNNING, **claim)


def _setback(kind: JobKind, attempts: int, cause: str, final: bool = False) -> dict[str, Any]:
    if final or attempts >= kind.most_attempts:
        return {"state": JobState.FAILED, "error": cause, "finished_at": clock.now()}
    wait = timedelta(seconds=min(2 ** (attempts - 1), LONGEST_WAIT_SECONDS))
    return {"state": JobState.WAITING, "error": cause, "run_after": clock.now() + wait}


@contextmanager
def _renewing(workspace: Workspace, mine: Update) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(RENEWAL_SECONDS):
            # The claim outlasts several renewals, so one can be missed.
            with suppress(DBAPIError), workspace.engine.begin() as connection:
                connection.execute(mine.values(run_after=clock.now() + CLAIM))

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
