"""What people made of single cases, for the pages that list them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import or_, select
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from secondread.app.labels.case_state import Reading
from secondread.app.labels.items import ItemReader, load_items
from secondread.app.models import (
    Case,
    CaseState,
    Item,
    Label,
    Queue,
    QueueKind,
    QueueStatus,
    Resolution,
    Reviewer,
    Source,
)
from secondread.app.questions import Question
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.settings import settings_of


@dataclass(frozen=True)
class Outcome:
    question: str
    state: CaseState
    # The value in a word or two, if there is one.
    words: str | None
    wanted: int


@dataclass(frozen=True)
class ReviewedCase:
    queue: Queue
    item: Item
    labels: list[Label]
    reading: Reading
    resolution: Resolution | None

    @property
    def outcomes(self) -> list[Outcome]:
        """One for each criterion of a measurement queue, and otherwise one for the case."""
        questions = settings_of(self.queue).questions
        if len(questions) == 1:
            return [self._outcome(questions[0], self.reading.state, self.item.wanted)]
        if not self.queue.is_measurement:
            labelled = self.reading.state in (CaseState.SETTLED, CaseState.RESOLVED)
            return [
                Outcome("", self.reading.state, "labelled" if labelled else None, self.item.wanted)
            ]
        values = [self.reading.values[question.name] for question in questions]
        return [
            self._outcome(question, value.state, value.wanted)
            for question, value in zip(questions, values, strict=True)
        ]

    def _outcome(self, question: Question, state: CaseState, wanted: int) -> Outcome:
        final = self.reading.final[question.name]
        words = None if final is None else describe_final(question, final)
        return Outcome(question.name, state, words, wanted)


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
    _load_reviewers(session, [label for case in cases for label in case.labels])
    return sorted(cases, key=lambda case: case.item.id)


def _load_reviewers(session: Session, labels: Sequence[Label]) -> None:
    """In one query. A page that names them would make one for each."""
    if labels:
        theirs = select(Reviewer).where(Reviewer.id.in_({label.reviewer_id for label in labels}))
        by_id = {reviewer.id: reviewer for reviewer in session.scalars(theirs)}
        for label in labels:
            set_committed_value(label, "reviewer", by_id[label.reviewer_id])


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
        .where(~Queue.deleted)
    )
    found = defaultdict(list)
    for case in reviewed(session, ids.all()):
        for identity in {case.item.identity, case.item.baseline_identity or 0}:
            found[identity].append(case)
    return found
