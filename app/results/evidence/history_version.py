"""What is read from all of a workspace's samples, kept until any of them could have changed."""

from collections.abc import Callable, Hashable
from functools import reduce
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Select, Text, cast, func, select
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
_COLUMNS: dict[str, Select[Any]] = {
    "queues": select(func.aggregate_strings(_QUEUES.c.state, "\n")),
    "complete_runs": select(func.count()).where(Run.status == RunState.COMPLETE, ~Run.staged),
    "last_run": select(func.max(Run.id)),
    "last_removal": select(func.max(Removal.id)),
    "last_event": select(func.max(Event.id)),
    "deactivated": select(func.aggregate_strings(_GONE.subquery().c.id, " ")),
}


class HistoryVersion(NamedTuple):
    queues: str | None
    complete_runs: int
    last_run: int | None
    # Runs and people are renamed or deleted only with a `Removal`.
    last_removal: int | None
    last_event: int | None
    deactivated: str | None


_VERSION = select(*(_COLUMNS[name].scalar_subquery() for name in HistoryVersion._fields))


def history_version(session: Session) -> HistoryVersion:
    return HistoryVersion._make(session.execute(_VERSION).one())


def of_history(session: Session, what: Hashable, suite: Suite, compute: Callable[[], T]) -> T:
    """Compute once for this suite, while the samples, runs and reviewers stay as they are."""
    subject = (suite.criterion, *(run.uid for run in suite.runs))
    key = (what, subject, suite.run.project.reviewers_per_case, history_version(session))
    return remembered(key, compute, large=True)
