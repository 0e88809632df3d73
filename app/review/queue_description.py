from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import object_session

from secondread.app.labels.stranded_samples import stranding_of
from secondread.app.models import Queue, QueueKind, QueueStatus, Source
from secondread.app.models.queues import Stop
from secondread.app.queues.known_cases import known_in
from secondread.app.queues.settings import settings_of
from secondread.app.queues.stops import stop_sentence
from secondread.app.queues.strata import BandKind


class Reviewer(BaseModel):
    name: str
    active: bool
    labelled: int
    quota: int | None


class Stopped(BaseModel):
    reason: Stop
    sentence: str
    budget_needed: int | None


class QueueDescription(BaseModel):
    id: int
    url: str
    review_url: str
    name: str
    project: str
    kind: QueueKind
    source: Source
    status: QueueStatus
    run: str
    baseline: str | None
    criterion: str | None
    questions: list[dict[str, Any]]
    reading: Literal["majority", "unanimous"]
    draw: str | None
    round: int
    deadline: str | None
    cases: int
    carried: int = Field(description="Further cases that have their labels in earlier queues.")
    tied: int = Field(description="Further cases whose two answers are identical.")
    labels: int
    labels_due: int = Field(description="Those still to come.")
    budget: int | None = Field(description="Null unless the queue runs until decided.")
    check_judge: bool
    stopped: Stopped | None
    stranded: str | None
    reviewers: list[Reviewer]


def describe_queue(queue: Queue) -> dict[str, Any]:
    """A queue as JSON. It holds nothing that a blind reviewer may not know."""
    settings = settings_of(queue)
    session = object_session(queue)
    stranding = stranding_of(session, queue) if session else None
    return QueueDescription(
        id=queue.id,
        url=f"/queues/{queue.id}",
        review_url=f"/queues/{queue.id}/review",
        name=queue.name,
        project=queue.project.name,
        kind=QueueKind(queue.kind),
        source=Source(queue.source),
        status=QueueStatus(queue.status),
        run=queue.run.name,
        baseline=queue.baseline.name if queue.baseline else None,
        criterion=queue.criterion,
        questions=[question.model_dump(mode="json") for question in settings.questions],
        reading="majority" if settings.majority else "unanimous",
        draw=queue.samples[0].draw if queue.samples else None,
        round=queue.round,
        deadline=queue.deadline.isoformat() if queue.deadline else None,
        cases=queue.item_count,
        carried=known_in(queue, BandKind.CARRIED),
        tied=known_in(queue, BandKind.TIED),
        labels=queue.label_count,
        labels_due=queue.labels_due,
        budget=queue.budget,
        check_judge=queue.check_judge,
        stopped=_stop(queue),
        stranded=stranding.sentence if stranding else None,
        reviewers=[
            Reviewer(name=one.name, active=one.active, labelled=one.labelled, quota=one.quota)
            for one in queue.reviewers
        ],
    ).model_dump(mode="json")


def _stop(queue: Queue) -> Stopped | None:
    sentence = stop_sentence(queue)
    if not (sentence and queue.stopped):
        return None
    return Stopped(reason=Stop(queue.stopped), sentence=sentence, budget_needed=queue.budget_needed)
