"""The kinds of job. They run side by side, so that no import or receiver holds up mail."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import IS_LONG_WORK, IS_MAIL, IS_WEBHOOK
from secondread.app.models import Job, JobState

BATCH = 100


@dataclass(frozen=True, eq=False)
class JobKind:
    name: str
    takes: ColumnElement[bool]
    most_attempts: int
    # RQ stops a job after this long.
    timeout_seconds: int
    # It writes much, so no other thread may hold it up while it has the database's lock.
    needs_own_process: bool = False

    def due(self, session: Session) -> list[int]:
        ready = select(Job.id).where(Job.state == JobState.WAITING, Job.run_after <= clock.now())
        return list(session.scalars(ready.where(self.takes).order_by(Job.run_after).limit(BATCH)))


# Mail's attempts last for more than three days, so it outwaits a weekend's outage.
# A webhook's last for a day.
JOB_KINDS = {
    "mail": JobKind("mail", IS_MAIL, most_attempts=1000, timeout_seconds=300),
    "webhooks": JobKind("webhooks", IS_WEBHOOK, most_attempts=300, timeout_seconds=300),
    "statistics": JobKind(
        "statistics",
        ~(IS_MAIL | IS_WEBHOOK | IS_LONG_WORK),
        most_attempts=5,
        timeout_seconds=4 * 3600,
    ),
    "long": JobKind(
        "long", IS_LONG_WORK, most_attempts=5, timeout_seconds=4 * 3600, needs_own_process=True
    ),
}
