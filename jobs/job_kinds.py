"""The kinds of job. They run side by side, so that no statistic or receiver holds up mail."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import IS_MAIL, IS_WEBHOOK
from secondread.app.models import Job, JobState

BATCH = 100


@dataclass(frozen=True, eq=False)
class JobKind:
    name: str
    takes: ColumnElement[bool]
    most_attempts: int
    # RQ stops a job after this long.
    timeout_seconds: int

    def due(self, session: Session) -> list[int]:
        ready = select(Job.id).where(Job.state == JobState.WAITING, Job.run_after <= clock.now())
        return list(session.scalars(ready.where(self.takes).order_by(Job.run_after).limit(BATCH)))


# Mail's attempts last for more than three days, so it outwaits a weekend's outage.
# A webhook's last for a day.
JOB_KINDS = {
    "mail": JobKind("mail", IS_MAIL, most_attempts=1000, timeout_seconds=300),
    "webhooks": JobKind("webhooks", IS_WEBHOOK, most_attempts=300, timeout_seconds=300),
    "statistics": JobKind(
        "statistics", ~(IS_MAIL | IS_WEBHOOK), most_attempts=5, timeout_seconds=4 * 3600
    ),
}
