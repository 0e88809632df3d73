"""A sheet's worth of labels. They pass the same rules as one key press, but before the lock.

The rules are run on plain copies of the rows, which is several times faster than on tracked ones
and writes nothing. So a preview costs reviewers no wait, and storing costs them only the writes.
"""

from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import orjson
from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm import Session

from app.errors import Conflict, Refusal
from app.labelling.items import ItemReader
from app.labelling.leases import mark_shown
from app.labelling.reading import Reading
from app.labelling.recording import Entry, check_open, record_one
from app.models import Account, Item, Label, Queue, Reviewer, Source, Upload
from app.models.bulk import in_chunks
from app.queues.locking import lock_queue


class _Copy(SimpleNamespace):
    """Stands in for a row of any of the tables."""

    at_quota: Any = vars(Reviewer)["at_quota"]
    is_open: Any = vars(Queue)["is_open"]


class _RememberingReader(ItemReader):
    """Most of a sheet's cases have the same few combinations of labels."""

    def __init__(self, session: Session, queue: Queue) -> None:
        super().__init__(session, queue)
        self._readings: dict[bytes, Reading] = {}

    def read(self, item: Item, labels: Sequence[Label], leases: int | None = None) -> Reading:
        case = (item.required_annotations, item.boosted, item.resolution_id, item.leases, leases)
        key = orjson.dumps([case, [(label.reviewer_id, label.answers) for label in labels]])
        if key not in self._readings:
            self._readings[key] = super().read(item, labels, leases)
        return self._readings[key]


class _Copies:
    def __init__(self, session: Session, model: Any) -> None:
        self._session, self._table = session, model.__table__
        self._read: list[Any] = []
        self.by_id: dict[int, Any] = {}

    def load(self, *conditions: Any) -> None:
        found = self._session.connection().execute(select(self._table).where(*conditions))
        names = list(found.keys())
        for row in found.all():
            as_read = dict(zip(names, row, strict=True))
            self._read.append(as_read)
            self.by_id[as_read["id"]] = _Copy(**as_read)

    def write_back(self) -> None:
        pairs = [(old, vars(self.by_id[old["id"]])) for old in self._read]
        names = [
            name
            for name in self._table.columns.keys()  # noqa: SIM118
            if any(old[name] != new[name] for old, new in pairs)
        ]
        rows = [{"own": new["id"], **{name: new[name] for name in names}} for _, new in pairs]
        if names:
            statement = update(self._table).where(self._table.c.id == bindparam("own"))
            self._session.connection().execute(statement, rows)


class Batch:
    """New labels, never revisions. `refused` has the index and cause of each that cannot be."""

    def __init__(self, session: Session, queue: Queue, entries: Sequence[Entry]) -> None:
        self._session, self._queue, self.entries = session, queue, entries
        self._work_out()

    @property
    def still_due(self) -> int:
        return int(self._queues.by_id[self._queue.id].wanted)

    @property
    def states(self) -> list[str]:
        """Of the cases that it labels, once it is stored."""
        return [item.state for item in self._items.by_id.values()]

    def store(self, *, by: Account | None = None, upload: Upload | None = None) -> None:
        session, queue = self._session, self._queue
        lock_queue(session, queue.id)
        # Only a local sample has both sheets and leases, and a lease leaves the version as it is.
        if queue.version != self._version or queue.source == Source.LOCAL:
            self._work_out()
        if self.refused:
            causes = [refusal.message for _, refusal in self.refused]
            raise Conflict("The queue has changed meanwhile, and no label was stored.", causes)
        source = {"recorded_by_id": by and by.id, "upload_id": upload and upload.id}
        rows = [{"seconds": None, **vars(label), **source} for label in self._labels]
        session.connection().execute(insert(Label), rows)
        for copies in (self._items, self._reviewers, self._queues):
            copies.write_back()
        session.expire_all()
        mark_shown(queue)
        queue.version += 1

    def _work_out(self) -> None:
        session, queue_id = self._session, self._queue.id
        self._queues, self._reviewers, self._items = (
            _Copies(session, model) for model in (Queue, Reviewer, Item)
        )
        self._queues.load(Queue.id == queue_id)
        self._reviewers.load(Reviewer.queue_id == queue_id)
        queue = self._queues.by_id[queue_id]
        check_open(queue)
        self._version = queue.version
        standing: defaultdict[int, list[Any]] = defaultdict(list)
        for ids in in_chunks({entry.item_id for entry in self.entries}):
            self._items.load(Item.id.in_(ids))
            earlier = select(Label.item_id, Label.reviewer_id, Label.answers).order_by(Label.id)
            for label in session.execute(earlier.where(Label.item_id.in_(ids), Label.standing)):
                standing[label.item_id].append(label)

        reader = _RememberingReader(session, queue)
        new_label: Any = _Copy
        self._labels: list[Label] = []
        self.refused: list[tuple[int, Refusal]] = []
        for index, entry in enumerate(self.entries):
            reviewer = self._reviewers.by_id[entry.reviewer.id]
            own = Entry(reviewer, entry.item_id, entry.answers, entry.note)
            item, labels = self._items.by_id.get(entry.item_id), standing[entry.item_id]
            try:
                self._labels.append(record_one(reader, own, item, labels, new_label))
            except Refusal as refusal:
                self.refused.append((index, refusal))
