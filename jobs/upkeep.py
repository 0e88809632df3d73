"""What every worker does between jobs: say that it lives, take back lost jobs, prune old ones."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.accounts.submissions import forget_old_replies
from secondread.app.background import HEARTBEAT, IS_MAIL, ask_once, report_alive
from secondread.app.config import Config
from secondread.app.long_requests import discard_expired
from secondread.app.models import (
    AccountLink,
    AttemptCount,
    Job,
    JobState,
    Notice,
    SentForm,
    SignIn,
    WebhookDelivery,
)
from secondread.app.models.engine import cause_of
from secondread.app.notices.pending import due_notices
from secondread.app.notices.splits import sweep_splits
from secondread.app.queues.stops import queues_to_keep_up
from secondread.app.results.overview.evidence_versions import Evidence
from secondread.app.workspace import Workspace
from secondread.jobs.one_job import recover_abandoned

POLL_SECONDS = 0.5
# A letter on its way gets time to leave. What is cut short runs again under the next worker.
GRACE_SECONDS = 3
KEEP_MAIL = timedelta(days=30)
KEEP_OTHERS = timedelta(days=1)
SWEEP_EVERY = timedelta(seconds=30)
DECIDE_EVERY = timedelta(minutes=2)
PRUNE_EVERY = timedelta(hours=1)

log = logging.getLogger("jobs")


@contextmanager
def outlasting_the_database() -> Iterator[None]:
    """A worker waits for a database that is down."""
    try:
        yield
    except DBAPIError as error:
        log.error("The database failed: %s", cause_of(error))
        time.sleep(5)


class Upkeep:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.reported_at = self.pruned_at = datetime.min
        self.swept_at = datetime.min
        self.problem: str | None = None
        # Versions of the evidence: at the last sweep, and when decisions were last asked for.
        self.seen = ""
        self.decided = ""
        self.decided_at = clock.now()

    def tend(self, problem: str | None = None) -> None:
        now = clock.now()
        with self.workspace.session() as session:
            recover_abandoned(session)
            if problem != self.problem:
                log.warning("%s", problem or "Working again.")
            if problem != self.problem or now - self.reported_at > HEARTBEAT:
                report_alive(session, problem)
                self.reported_at = now
                self.problem = problem
            if now - self.pruned_at > PRUNE_EVERY:
                prune(session, self.workspace.config)
                self.pruned_at = now
            session.commit()
            if now - self.swept_at > SWEEP_EVERY:
                self.swept_at = now
                discard_expired(session)
                sweep_queues(session)
                sweep_splits(session)
                self.sweep_decisions(session)
            ask_for_announcements(session)

    def sweep_decisions(self, session: Session) -> None:
        """Have decisions brought up to date once the evidence rests, or has long failed to."""
        evidence = Evidence(session)
        now = clock.now()
        has_rested = evidence.version == self.seen
        self.seen = evidence.version
        if evidence.version == self.decided:
            self.decided_at = now
        elif (has_rested or now - self.decided_at > DECIDE_EVERY) and not _is_deciding(session):
            for project_id in evidence.projects_with_a_policy:
                ask_once(session, "decide_runs", project_id=project_id)
            for project_id in evidence.compare_policies:
                ask_once(session, "decide_comparisons", project_id=project_id)
            self.decided = evidence.version
            self.decided_at = now


def _is_deciding(session: Session) -> bool:
    """A job that has begun may have read older evidence, so it cannot stand in for a new one."""
    deciding = Job.task.in_(["decide_runs", "decide_comparisons"])
    begun = select(Job.id).where(deciding, Job.state == JobState.RUNNING)
    return session.scalar(begun.limit(1)) is not None


def ask_for_announcements(session: Session) -> None:
    projects = due_notices().with_only_columns(Notice.project_id).distinct()
    for project_id in session.scalars(projects).all():
        ask_once(session, "announce", project_id=project_id)


def sweep_queues(session: Session) -> None:
    """Grow or stop the queues that nobody is looking at, as after a process was killed."""
    for queue in session.scalars(queues_to_keep_up()).all():
        # Loaded only now, so that an idle worker stays small.
        from secondread.app.results.steps.progress import keep_up

        try:
            keep_up(session, queue)
        except Exception:
            # One queue must not hold up the others, or the mail.
            session.rollback()
            log.exception("A queue could not be brought up to date.")


def prune(session: Session, config: Config) -> None:
    """Delete old mail, jobs, links and sign-ins. Failed mail stays until an admin deals with it."""
    now = clock.now()
    for path in config.mail_folder.glob("*.eml"):
        # A file's name starts with its day.
        if path.name < f"{now - KEEP_MAIL:%Y%m%d}":
            path.unlink(missing_ok=True)
    dealt_with = Job.state.in_([JobState.DONE, JobState.DISMISSED])
    session.execute(delete(Job).where(dealt_with, Job.finished_at < now - KEEP_MAIL))
    session.execute(delete(Job).where(~IS_MAIL, Job.finished_at < now - KEEP_OTHERS))
    session.execute(delete(WebhookDelivery).where(WebhookDelivery.created_at < now - KEEP_MAIL))
    # Invitations stay, as the record of who let whom in.
    of_accounts = delete(AccountLink).where(AccountLink.account_id.is_not(None))
    session.execute(of_accounts.where(AccountLink.expires_at < now))
    for table in (AttemptCount, SentForm, SignIn):
        session.execute(delete(table).where(table.expires_at < now))
    forget_old_replies(session)
