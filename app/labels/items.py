"""Keeping each item in step with its standing labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from secondread.app.labels.case_state import Answers, Reading, fills_a_place, read_case
from secondread.app.labels.lanes import set_places
from secondread.app.models import Item, ItemValue, Label, Queue, Resolution, Reviewer, Source
from secondread.app.models.bulk import in_chunks, insert_rows
from secondread.app.models.prepared import Prepared
from secondread.app.models.quick_rows import QuickSelect
from secondread.app.queues.settings import settings_of

_WITH_LABELS = (
    select(Item, Label)
    .outerjoin(Label, (Label.item_id == Item.id) & Label.standing)
    .order_by(Label.id)
)
_ONE = QuickSelect(_WITH_LABELS.where(Item.id == bindparam("item_id")))
_MANY = _WITH_LABELS.where(Item.id.in_(bindparam("ids", expanding=True)))
_ACTIVE = Prepared(
    select(Reviewer.id).where(Reviewer.queue_id == bindparam("queue_id"), Reviewer.active)
)


@dataclass
class NewLabel:
    """The columns of a label that is not stored yet. It is far quicker to make than a `Label`."""

    queue_id: int
    item_id: int
    reviewer_id: int
    answers: Answers
    note: str
    reasons: list[list[str]] | None
    candidate_first: bool | None
    from_boost: bool
    created_at: datetime
    replaces_id: int | None = None
    seconds: float | None = None


AnyLabel = Label | NewLabel


def load_items(session: Session, ids: Iterable[int]) -> dict[int, tuple[Item, list[Label]]]:
    """Items by id, each with its standing labels, oldest first."""
    loaded: dict[int, tuple[Item, list[Label]]] = {}
    for chunk in in_chunks(ids):
        for item, label in _with_labels(session, chunk):
            _, labels = loaded.setdefault(item.id, (item, []))
            if label is not None:
                labels.append(label)
    return loaded


def _with_labels(session: Session, ids: list[int]) -> Iterable[Sequence[Any]]:
    if len(ids) > 1:
        return session.execute(_MANY, {"ids": ids})
    if session.autoflush:
        session.flush()
    return _ONE.rows(session, item_id=ids[0])


def standing_labels(session: Session, item: Item) -> list[Label]:
    return load_items(session, [item.id])[item.id][1]


class ValueRow(NamedTuple):
    item_id: int
    question: str
    state: str
    value: float | None
    filled: int
    wanted: int


class ItemReader:
    """Reads the items of one queue, within one transaction. After `update`, store their values."""

    def __init__(self, session: Session, queue: Queue) -> None:
        self.session = session
        self.queue = queue
        self.settings = settings_of(queue)
        self._updated: dict[int, Reading] = {}

    def read(self, item: Item, labels: Sequence[AnyLabel], leases: int | None = None) -> Reading:
        settings = self.settings
        filled = sum(fills_a_place(settings, label.answers) for label in labels)
        taken = filled + (item.leases if leases is None else leases)
        most = settings.due_count(item.required_annotations, boosted=True)
        resolution = (
            self.session.get(Resolution, item.resolution_id) if item.resolution_id else None
        )
        return read_case(
            settings,
            [label.answers for label in labels],
            required=item.required_annotations,
            reviewers_left=self._reviewers_left(item, labels, most) if filled < most else 0,
            keep_boost=item.boosted and taken > item.required_annotations,
            resolution=resolution.answers if resolution else None,
            erased=item.erased,
        )

    def update(self, item: Item, labels: Sequence[AnyLabel], leases: int | None = None) -> None:
        leases = item.leases if leases is None else leases
        reading = self.read(item, labels, leases)
        self._updated[item.id] = reading
        item.state = reading.state.value
        item.filled = reading.filled
        item.agreement = reading.agreement
        item.boosted = reading.boosted
        set_places(self.queue, item, wanted=reading.wanted, leases=leases)

    def values_of(self, item_id: int) -> list[ValueRow]:
        """Those of an item that was updated."""
        return [
            ValueRow(
                item_id=item_id,
                question=question,
                state=one.state.value,
                value=one.number,
                filled=one.filled,
                wanted=one.wanted,
            )
            for question, one in self._updated[item_id].values.items()
        ]

    def store_values(self, session: Session) -> None:
        """Write the values of the items that were updated, in one statement."""
        rows = [row for item_id in self._updated for row in self.values_of(item_id)]
        insert_rows(session, ItemValue, ValueRow._fields, rows, replace=True)

    def _reviewers_left(self, item: Item, labels: Sequence[AnyLabel], most: int) -> int:
        if item.erased:
            return 0
        if not labels:
            return item.required_annotations
        queue = self.queue
        if queue.source == Source.LOCAL or not (queue.is_open or queue.is_measurement):
            return 0
        present = len(self._active.difference(label.reviewer_id for label in labels))
        # Removing a reviewer leaves a vacancy, and lowers no case's due count.
        return max(present, most - len(labels))

    @cached_property
    def _active(self) -> set[int]:
        return {reviewer_id for (reviewer_id,) in _ACTIVE.run(self.session, queue_id=self.queue.id)}


def reread_items(session: Session, queue: Queue, items: Sequence[Item]) -> None:
    reader = ItemReader(session, queue)
    for item, labels in load_items(session, [item.id for item in items]).values():
        reader.update(item, labels)
    reader.store_values(session)
    queue.version += 1
