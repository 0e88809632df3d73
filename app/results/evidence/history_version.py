"""What is read from all of a workspace's samples, kept until any of them could have changed."""

from collections.abc import Callable, Hashable
from functools import reduce
from typing import TypeVar

from sqlalchemy import ColumnElement, Text, cast, func, select
from sqlalchemy.orm import Session

from secondread.app.memory import remembered
from secondread.app.models import Account, Event, Queue, QueueKind, Removal, Run, RunState
from secondread.app.runs.suite import Suite

T = TypeVar("T")

_CHANGING = (Queue.version, Queue.status, Queue.shown_at, Queue.stopped, Queue.drawing_round)
# A text that changes with all that is read from a queue, and that no other workspace has. The
# database makes it, which for hundreds of queues takes a tenth of the time that Python would.
QUEUE_STATE = reduce(
    ColumnElement.concat,
    (func.coalesce(cast(column, Text), "") + " " for column in (Queue.coin_secret, *_CHANGING)),
)
_QUEUES = (
    select((QUEUE_STATE + Queue.name).label("state"))
    .where(Queue.kind == QueueKind.MEASUREMENT)
    .order_by(Queue.id)
    .subquery()
)
_GONE = select(cast(Account.id, Text).label("id")).where(~Account.active).order_by(Account.id)
DEACTIVATED = select(func.aggregate_strings(_GONE.subquery().c.id, " ")).scalar_subquery()
_VERSION = select(
    select(func.aggregate_strings(_QUEUES.c.state, "\n")).scalar_subquery(),
    select(func.count()).where(Run.status == RunState.COMPLETE, ~Run.staged).scalar_subquery(),
    # Runs and people are renamed or deleted only with a `Removal`.
    *(select(func.max(model.id)).scalar_subquery() for model in (Run, Removal, Event)),
    DEACTIVATED,
)


def of_history(session: Session, what: Hashable, suite: Suite, compute: Callable[[], T]) -> T:
    """Compute once for this suite, while the samples, runs and reviewers stay as they are."""
    version = tuple(session.execute(_VERSION).one())
    subject = (suite.criterion, *(run.uid for run in suite.runs))
    key = (what, subject, suite.run.project.reviewers_per_case, version)
    return remembered(key, compute, large=True)
