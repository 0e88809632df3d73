from itertools import permutations

from sqlalchemy import Select, and_, bindparam, func, or_, select
from sqlalchemy.orm import Session, aliased, contains_eager

from secondread.app.errors import Conflict, NotFound
from secondread.app.models import Item, Project, Queue, QueueStatus, Run, Sample, Source

# Made once: a new alias costs more than the query that uses it.
QueueRun = aliased(Run)
QueueBaseline = aliased(Run)
_DIGESTS = (QueueRun.digest, func.coalesce(QueueBaseline.digest, ""))
_SAMPLES = (
    select(Sample)
    .join(Queue)
    .options(contains_eager(Sample.queue))
    .join(QueueRun, QueueRun.id == Queue.run_id)
    .outerjoin(QueueBaseline, QueueBaseline.id == Queue.baseline_id)
    .where(
        Queue.status.in_([QueueStatus.OPEN, QueueStatus.CLOSED]),
        Sample.criterion == bindparam("criterion"),
        Sample.question_type == bindparam("question"),
        Sample.segment_digest.is_(None),
        (Queue.source == Source.LOCAL) == bindparam("local"),
        # Two runs are the same pair whichever is the baseline.
        or_(
            *(
                and_(a == bindparam("one"), b == bindparam("other"))
                for a, b in permutations(_DIGESTS)
            )
        ),
    )
    .order_by(Queue.shown_at.nulls_last(), Queue.id)
)


def workspace_queues() -> Select[Queue]:
    """The queues that pages and the API know of, newest first."""
    opened = (Queue.source != Source.LOCAL, Queue.status != QueueStatus.OPENING, ~Queue.deleted)
    return select(Queue).where(*opened).order_by(Queue.id.desc())


def queues_of(project: Project) -> Select[Queue]:
    return workspace_queues().where(Queue.project_id == project.id)


def queues_on(run: Run) -> Select[Queue]:
    return workspace_queues().where(or_(Queue.run_id == run.id, Queue.baseline_id == run.id))


def find_queue(session: Session, queue_id: int) -> Queue:
    queue = session.scalar(workspace_queues().where(Queue.id == queue_id))
    if queue is None:
        if session.scalar(select(Queue.deleted).filter_by(id=queue_id)):
            raise NotFound(f"Queue {queue_id} was deleted with its run. Its verdicts still count.")
        raise NotFound(f"There is no queue {queue_id}.")
    if queue.drawing_round:
        raise Conflict(
            f"Round {queue.drawing_round} of this queue is being drawn. Try again in a minute."
        )
    return queue


def find_item(session: Session, queue: Queue, item_id: int) -> Item:
    item = session.get(Item, item_id)
    if item is None or item.queue_id != queue.id:
        raise NotFound("This queue did not draw that case.")
    return item


def samples_on(
    session: Session,
    run: Run,
    baseline: Run | None,
    criterion: str,
    question_type: str,
    *,
    local: bool = False,
) -> list[Sample]:
    """The samples of all these answers, whatever their runs or projects are called.

    They come in the order in which they count: that of their first case shown. By the order of
    opening, a team could label a later sample, and void the earlier if it liked the result.
    """
    wanted: dict[str, object] = {"criterion": criterion, "question": question_type, "local": local}
    wanted |= {"one": run.digest, "other": baseline.digest if baseline else ""}
    return list(session.scalars(_SAMPLES, wanted))
