"""A workspace's samples on one criterion, as plain rows: there may be hundreds to look through."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session, contains_eager

from secondread.app.models import Project, Queue, QueueStatus, Sample, Source
from secondread.app.queues.queries import QueueBaseline, QueueRun
from secondread.app.queues.settings import stored_settings
from secondread.app.queues.strata import BandKind
from secondread.app.results.evidence.history_version import QUEUE_STATE
from secondread.app.results.evidence.queries import counts_in


class Listed(NamedTuple):
    sample_id: int
    queue_id: int
    name: str
    opened_at: datetime
    run_id: int
    run_name: str
    digest: str | None
    baseline_id: int | None
    baseline_name: str | None
    baseline_digest: str | None
    # The labels still due in its queue.
    wanted: int
    carries: bool
    # Its queue's `coin_secret`, which tells it from a queue of that id in another workspace.
    secret: str
    state: str
    settings: str


_COLUMNS = {
    "sample_id": Sample.id,
    "queue_id": Queue.id,
    "name": Queue.name,
    "opened_at": Queue.created_at,
    "run_id": Queue.run_id,
    "run_name": QueueRun.name,
    "digest": QueueRun.digest,
    "baseline_id": Queue.baseline_id,
    "baseline_name": QueueBaseline.name,
    "baseline_digest": QueueBaseline.digest,
    "wanted": Queue.wanted,
    "carries": cast(Sample.strata, Text).contains(BandKind.CARRIED.value),
    "secret": Queue.coin_secret,
    "state": QUEUE_STATE,
    "settings": Queue.settings,
}
_SAMPLES = (
    select(*(_COLUMNS[name] for name in Listed._fields))
    .join_from(Sample, Queue)
    .join(QueueRun, QueueRun.id == Queue.run_id)
    .outerjoin(QueueBaseline, QueueBaseline.id == Queue.baseline_id)
    .where(
        Queue.status.in_([QueueStatus.OPEN, QueueStatus.CLOSED]), Sample.segment_digest.is_(None)
    )
    .order_by(Queue.shown_at.nulls_last(), Sample.id)
)


def listed_samples(
    session: Session, project: Project, criterion: str, question: str, *, with_local: bool
) -> list[tuple[Listed, int]]:
    """Those of any answers that count in this project, in order, numbered on their own answers."""
    query = _SAMPLES.where(Sample.criterion == criterion, Sample.question_type == question)
    if not with_local:
        query = query.where(Queue.source != Source.LOCAL)
    listed = list(map(Listed._make, session.execute(query).all()))
    counting = {
        text
        for text in {one.settings for one in listed}
        if counts_in(project, stored_settings(text))
    }
    taken: Counter[frozenset[str | None]] = Counter()
    numbered = []
    for one in listed:
        answers = frozenset([one.digest, one.baseline_digest or one.digest])
        taken[answers] += 1
        if one.settings in counting:
            numbered.append((one, taken[answers]))
    return numbered


def sample_of(session: Session, listed: Listed) -> Sample:
    """With its queue, as they stand now: the session may hold them from before the listing."""
    query = select(Sample).filter_by(id=listed.sample_id).join(Queue)
    query = query.options(contains_eager(Sample.queue)).execution_options(populate_existing=True)
    return session.scalars(query).one()
