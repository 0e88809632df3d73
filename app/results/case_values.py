"""What people made of single cases, for the pages that list them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from secondread.app.labels.case_state import Reading
from secondread.app.labels.items import ItemReader, load_items
from secondread.app.models import (
    Case,
    Item,
    Label,
    Queue,
    QueueKind,
    QueueStatus,
    Resolution,
    Source,
)
from secondread.app.questions import Question
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.settings import settings_of


@dataclass(frozen=True)
class ReviewedCase:
    queue: Queue
    item: Item
    labels: list[Label]
    reading: Reading
    resolution: Resolution | None

    @property
    def outcome(self) -> str | None:
        """The case's value in a word or two, where the queue asks one question."""
        settings = settings_of(self.queue)
        final = self.reading.final[settings.question.name]
        if len(settings.questions) > 1 or final is None:
            return None
        return describe_final(settings.question, final)


def describe_final(question: Question, final: object) -> str:
    if isinstance(final, float):
        return f"{final:+z.2g}" if question.paired else f"{final:.3g}"
    return question.describe(final)


def reviewed(session: Session, item_ids: Iterable[int]) -> list[ReviewedCase]:
    readers: dict[int, ItemReader] = {}
    cases = []
    for item, labels in load_items(session, item_ids).values():
        if item.queue_id not in readers:
            readers[item.queue_id] = ItemReader(session, session.get_one(Queue, item.queue_id))
        reader = readers[item.queue_id]
        resolution = session.get(Resolution, item.resolution_id) if item.resolution_id else None
        cases.append(
            ReviewedCase(
                queue=reader.queue,
                item=item,
                labels=labels,
                reading=reader.read(item, labels),
                resolution=resolution,
            )
        )
    return sorted(cases, key=lambda case: case.item.id)


def reviews_of(
    session: Session, cases: Sequence[Case], blindfold: Blindfold
) -> dict[int, list[ReviewedCase]]:
    """By identity. A drawn case with no label is left out, so that no page shows a draw."""
    fingerprints = [case.fingerprint for case in cases]
    labelled = select(Label.id).where(Label.item_id == Item.id, Label.standing).exists()
    ids = session.scalars(
        select(Item.id)
        .join(Queue)
        .where(or_(Item.fingerprint.in_(fingerprints), Item.baseline_fingerprint.in_(fingerprints)))
        .where(
            Queue.source != Source.LOCAL, Queue.status.in_([QueueStatus.OPEN, QueueStatus.CLOSED])
        )
        .where(or_(labelled, Queue.kind == QueueKind.FLAGGED), blindfold.shows_item())
    )
    found = defaultdict(list)
    for case in reviewed(session, ids.all()):
        for identity in {case.item.identity, case.item.baseline_identity or 0}:
            found[identity].append(case)
    return found
