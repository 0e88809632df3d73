"""What is read from all of a workspace's samples, kept until any of them could have changed."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session

from secondread.app.memory import remembered
from secondread.app.models import Account, Event, Queue, QueueKind, Removal, Run, RunState
from secondread.app.runs.suite import Suite

T = TypeVar("T")

# As text, because a time is slow to parse and is only compared.
_CHANGING = (
    Queue.coin_secret,
    Queue.version,
    Queue.name,
    *(cast(column, Text) for column in (Queue.status, Queue.shown_at, Queue.stopped)),
)
_QUEUES = select(*_CHANGING).where(Queue.kind == QueueKind.MEASUREMENT).order_by(Queue.id)
# Runs and people are renamed or deleted only with a `Removal`.
_LATEST = select(
    select(func.count()).where(Run.status == RunState.COMPLETE, ~Run.staged).scalar_subquery(),
    *(select(func.max(model.id)).scalar_subquery() for model in (Run, Removal, Event)),
)
_DEACTIVATED = select(Account.id).where(~Account.active).order_by(Account.id)


def of_history(session: Session, what: Hashable, suite: Suite, compute: Callable[[], T]) -> T:
    """Compute once for this suite, while the samples, runs and reviewers stay as they are."""
    version = tuple(tuple(session.execute(query)) for query in (_QUEUES, _LATEST, _DEACTIVATED))
    subject = (suite.criterion, *(run.uid for run in suite.runs))
    key = (what, subject, suite.run.project.reviewers_per_case, version)
    return remembered(key, compute, large=True)
