"""Heavy statistics: the worker computes them, and they are kept by the version of the evidence."""

from collections.abc import Callable
from importlib import import_module, metadata
from typing import Any

from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import ask_once
from secondread.app.models import Queue, StoredStatistic
from secondread.app.models.bulk import put_row

# A function of (session, queue) that returns JSON, by the name under which it is asked for.
STATISTICS = {
    "agreement": "secondread.app.results.agreement.of_queues:headline",
    "reliability": "secondread.app.results.agreement.of_queues:full_report",
}
# Up to here a statistic takes less time than asking the worker for it would.
LIGHT_LABELS = 5_000
_VERSION = metadata.version("secondread")
TASK = "compute_statistic"


def stored_name(what: str, subject: object) -> str:
    """Another version of Secondread may compute or lay out a result otherwise."""
    return f"{what}:{subject}:{_VERSION}"


def statistic(session: Session, queue: Queue, name: str) -> Any:
    """The queue's figures as it stands, or None while the worker computes them. May commit."""
    if queue.label_count <= LIGHT_LABELS:
        return _function(name)(session, queue)
    stored = session.get(StoredStatistic, stored_name(name, queue.id), populate_existing=True)
    if stored and stored.version == str(queue.version):
        return stored.result
    ask_once(session, TASK, name=name, queue_id=queue.id)
    return None


def latest_statistic(session: Session, queue: Queue, name: str) -> StoredStatistic | None:
    """What was last computed. A page may show it only as of `computed_at`, never as current."""
    return session.get(StoredStatistic, stored_name(name, queue.id), populate_existing=True)


def compute_statistic(session: Session, name: str, queue_id: int) -> None:
    """The worker's task."""
    queue = session.get_one(Queue, queue_id)
    # Read before the labels, so that one which arrives meanwhile makes the result out of date.
    version = str(queue.version)
    started = clock.now()
    result = _function(name)(session, queue)
    key = stored_name(name, queue_id)
    put_row(session, StoredStatistic, name=key, version=version, result=result, computed_at=started)


def _function(name: str) -> Callable[[Session, Queue], Any]:
    module, function = STATISTICS[name].split(":")
    found: Callable[[Session, Queue], Any] = getattr(import_module(module), function)
    return found
