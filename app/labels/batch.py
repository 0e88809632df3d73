"""A sheet's worth of labels. They pass the same rules as one key press, but before the lock.

The rules run on rows of a session of their own, which is closed without writing. So a preview
costs reviewers no wait, and storing costs them only the writes.
"""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import orjson
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import instance_state

from secondread.app.errors import Conflict, Refusal
from secondread.app.labels.case_state import Reading
from secondread.app.labels.items import AnyLabel, ItemReader, NewLabel
from secondread.app.labels.leases import mark_shown
from secondread.app.labels.record import Entry, check_open, items_of, record_one
from secondread.app.models import Account, Item, ItemValue, Label, Queue, Source, Upload
from secondread.app.models.bulk import as_plain_rows, insert_rows, tell_planner, update_rows
from secondread.app.queues.lock import lock_queue

_LABEL_COLUMNS = [one.name for one in fields(NewLabel)]
_LABEL_COLUMNS += ["standing", "recorded_by_id", "upload_id"]


class _RememberingReader(ItemReader):
    """Most of a sheet's cases have the same few combinations of labels."""

    def __init__(self, session: Session, queue: Queue) -> None:
        super().__init__(session, queue)
        self._readings: dict[bytes, Reading] = {}

    def read(self, item: Item, labels: Sequence[AnyLabel], leases: int | None = None) -> Reading:
        case = (item.required_annotations, item.boosted, item.resolution_id, item.erased)
        said = [(label.reviewer_id, label.answers) for label in labels]
        key = orjson.dumps([case, item.leases, leases, said])
        if key not in self._readings:
            self._readings[key] = super().read(item, labels, leases)
        return self._readings[key]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch's rows all stay in use, and searching them for garbage takes 40% of its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _changes_to(
    session: Session, items: Iterable[Item]
) -> dict[tuple[str, ...], list[tuple[Any, ...]]]:
    """For `update_rows`, by the columns that have changed. A flush takes far longer."""
    alike: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for item in items:
        now = vars(item)
        before = instance_state(item).committed_state
        if columns := tuple(name for name in before if before[name] != now[name]):
            alike[columns].append(now)
    return {
        columns: as_plain_rows(session, Item, [*columns, "id"], rows)
        for columns, rows in alike.items()
    }


class Batch:
    """Labels that are checked and not yet stored.

    `refused` has the index and cause of each entry that cannot be. `states` (of the cases that it
    labels) and `still_due` are as they will be once it is stored.
    """

    def __init__(self, session: Session, queue: Queue, entries: Sequence[Entry]) -> None:
        self._session = session
        self._queue = queue
        self.entries = entries
        self._work_out()

    @_collector_paused()
    def store(self, *, by: Account | None = None, upload: Upload | None = None) -> None:
        session = self._session
        queue = self._queue
        label_rows = self._label_rows(by, upload)
        lock_queue(session, queue.id)
        # Only a local sample has both sheets and leases, and a lease leaves the version as it is.
        if queue.version != self._version or queue.source == Source.LOCAL:
            self._work_out()
            label_rows = self._label_rows(by, upload)
        if self.refused:
            causes = [refusal.message for _, refusal in self.refused]
            raise Conflict("The queue has changed meanwhile, and no label was stored.", causes)
        with self._side_session() as side:
            side.add_all(self._changed)
            side.flush()
        for columns, rows in self._item_rows.items():
            update_rows(session, Item, columns, rows)
        insert_rows(session, Label, _LABEL_COLUMNS, label_rows)
        self._reader.store_values(session)
        tell_planner(session, len(label_rows), Label, ItemValue)
        session.expire_all()
        mark_shown(queue)
        queue.version += 1

    def _label_rows(self, by: Account | None, upload: Upload | None) -> list[tuple[Any, ...]]:
        rest = {"standing": True, "recorded_by_id": by and by.id, "upload_id": upload and upload.id}
        rows = [vars(label) | rest for label in self._labels]
        return as_plain_rows(self._session, Label, _LABEL_COLUMNS, rows)

    def _side_session(self) -> Session:
        """A session in the caller's transaction, whose rows the caller's commit does not write."""
        return Session(self._session.connection(), autoflush=False)

    @_collector_paused()
    def _work_out(self) -> None:
        with self._side_session() as side:
            queue = side.get_one(Queue, self._queue.id)
            check_open(queue)
            self._version = queue.version
            reviewers = {reviewer.id: reviewer for reviewer in queue.reviewers}
            items = items_of(side, self.entries)
            self._reader = _RememberingReader(side, queue)
            self._labels: list[NewLabel] = []
            self.refused: list[tuple[int, Refusal]] = []
            for index, entry in enumerate(self.entries):
                own = replace(entry, reviewer=reviewers[entry.reviewer.id])
                item, labels = items.get(entry.item_id, (None, []))
                try:
                    self._labels.append(record_one(self._reader, own, item, labels))
                except Refusal as refusal:
                    self.refused.append((index, refusal))
            self._changed = [row for row in side.dirty if not isinstance(row, Item)]
            self._item_rows = _changes_to(side, (item for item, _ in items.values()))
            self.states = [item.state for item, _ in items.values()]
            self.still_due = queue.wanted
