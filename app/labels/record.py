"""The one way in for a label, whether from a key press, a sheet, the terminal or the API."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Conflict, Forbidden, NotFound, Refusal
from secondread.app.labels import leases
from secondread.app.labels.availability import can_undo
from secondread.app.labels.case_state import Answers, fills_a_place
from secondread.app.labels.coin import candidate_first
from secondread.app.labels.items import AnyLabel, ItemReader, NewLabel, load_items
from secondread.app.labels.reasons import reasons_to_store
from secondread.app.models import (
    Account,
    Item,
    ItemValue,
    Label,
    Queue,
    Retraction,
    Reviewer,
    Source,
)
from secondread.app.models.quick_rows import Row, add_now
from secondread.app.names import folded
from secondread.app.questions.text import clean_text
from secondread.app.queues.lock import lock_queue


@dataclass(frozen=True)
class Entry:
    reviewer: Reviewer
    item_id: int
    answers: Answers
    note: str = ""
    # Why it fails, from the project's list.
    reasons: Sequence[str] = ()
    # Replaces the reviewer's standing label on the case.
    revision: bool = False
    # From a row of a vendor's sheet, which stays valid whatever has changed since it went out.
    given_out: bool = False


class AlreadyLabelled(Conflict):
    """The reviewer has a standing label on the case, as after a resend or a double press."""


class CaseFull(Conflict):
    """Others have the labels that the case is due, as after a lease ran out."""


def record(
    session: Session,
    queue: Queue,
    entries: Sequence[Entry],
    *,
    by: Account | None = None,
) -> list[Label]:
    """Record the labels. After a Refusal, the caller rolls back."""
    lock_queue(session, queue.id)
    check_open(queue)
    reader = ItemReader(session, queue)
    items = items_of(session, entries)
    new = []
    with session.no_autoflush:
        for entry in entries:
            item, labels = items.get(entry.item_id, (None, []))
            new.append(record_one(reader, entry, item, labels))
    if any(label.replaces_id for label in new):
        # A revised label must stand down before its replacement can stand.
        session.flush()
    recorded = [_store(reader, label, by) for label in new]
    leases.mark_shown(queue)
    queue.version += 1
    # A session forgets the rows that nothing refers to, and `may_undo` would read these again.
    session.info["last_labelled"] = items
    return recorded


def _store(reader: ItemReader, new: NewLabel, by: Account | None) -> Label:
    """With the values that its item has come to."""
    source = {"standing": True, "recorded_by_id": by.id if by else None}
    values = [Row(ItemValue, row._asdict()) for row in reader.values_of(new.item_id)]
    label: Label = add_now(reader.session, Row(Label, vars(new) | source), put=values)
    return label


def items_of(session: Session, entries: Sequence[Entry]) -> dict[int, tuple[Item, list[AnyLabel]]]:
    """The entries' items by id, each with the list of labels that `record_one` keeps up."""
    loaded = load_items(session, {entry.item_id for entry in entries})
    return {item_id: (item, list(labels)) for item_id, (item, labels) in loaded.items()}


def record_one(
    reader: ItemReader, entry: Entry, item: Item | None, labels: list[AnyLabel]
) -> NewLabel:
    """The rules for one label. It changes the rows in memory, and its caller stores them."""
    queue = reader.queue
    reviewer = entry.reviewer
    now = clock.now()
    if reviewer.queue_id != queue.id or not (reviewer.active or entry.given_out):
        raise Forbidden("This queue is not assigned to you.")
    if item is None or item.queue_id != queue.id:
        raise NotFound("This queue did not draw that case.")
    try:
        note = clean_text(entry.note)
    except ValueError as error:
        raise Refusal(f"The note cannot be saved: {error}.") from None
    earlier = next((label for label in labels if label.reviewer_id == reviewer.id), None)
    if isinstance(earlier, NewLabel):
        raise AlreadyLabelled(f"{reviewer.name} has already labelled case {item.case_key}.")
    holds = reviewer.held_item_id == item.id
    if earlier:
        _check_revision(reader, entry, item, earlier)
    elif not entry.given_out:
        _check_room(queue, reviewer, item, holds)

    label = NewLabel(
        queue_id=queue.id,
        item_id=item.id,
        reviewer_id=reviewer.id,
        answers=entry.answers,
        note=note,
        reasons=reasons_to_store(queue, entry.answers, entry.reasons),
        candidate_first=candidate_first(queue, reviewer.id, item.id) if queue.baseline_id else None,
        from_boost=item.boosted and item.filled >= item.required_annotations,
        created_at=now,
    )
    if earlier:
        label.replaces_id = earlier.id
        label.from_boost = earlier.from_boost
        earlier.stand_down()
        labels.remove(earlier)
    else:
        reviewer.labelled += 1
        queue.label_count += 1
    if holds and reviewer.held_since:
        label.seconds = (now - reviewer.held_since).total_seconds()
        reviewer.held_item_id = reviewer.held_since = None
    reviewer.last_label_at = now
    reviewer.undoable_item_id = item.id
    labels.append(label)
    reader.update(item, labels, item.leases - holds)
    if reviewer.at_quota:
        leases.release(reader.session, reviewer)
    return label


def says_the_same(label: Label, entry: Entry) -> bool:
    same_reasons = set(map(folded, label.reason_names)) == set(map(folded, entry.reasons))
    return same_reasons and (label.answers, label.note) == (entry.answers, clean_text(entry.note))


def check_open(queue: Queue) -> None:
    if not queue.is_open:
        raise Conflict(f"This queue is {queue.status}, and takes no more labels.")


def _check_room(queue: Queue, reviewer: Reviewer, item: Item, holds: bool) -> None:
    if reviewer.at_quota:
        raise Conflict(f"{reviewer.name} has reached their quota of {reviewer.quota:,} cases.")
    # A case may be resolved while a vendor's sheet is still out, and that must not refuse it.
    late = queue.source == Source.VENDOR and item.resolution_id
    was_due = late and item.filled < item.required_annotations
    if not (holds or item.free or was_due or queue.source == Source.LOCAL):
        raise CaseFull(f"Case {item.case_key} has all the labels that it is due.")


def _check_revision(reader: ItemReader, entry: Entry, item: Item, earlier: Label) -> None:
    if not entry.revision:
        raise AlreadyLabelled(f"{entry.reviewer.name} has already labelled case {item.case_key}.")
    if reader.queue.is_measurement:
        raise Conflict("A label in a measurement queue is final.")
    if says_the_same(earlier, entry):
        raise AlreadyLabelled(f"That is already the label of case {item.case_key}.")
    _check_place_is_kept(reader, item, earlier.answers, entry.answers)


def _check_place_is_kept(reader: ItemReader, item: Item, old: Answers, new: Answers) -> None:
    """A can't tell gives its place away, and cannot become an answer once that is taken."""
    needs_place = fills_a_place(reader.settings, new) and not fills_a_place(reader.settings, old)
    if needs_place and not _has_room(reader, item):
        raise Conflict(f"Case {item.case_key} has gone to another reviewer since.")


def _has_room(reader: ItemReader, item: Item) -> bool:
    due = reader.settings.due_count(item.required_annotations, item.boosted)
    return item.filled + item.leases < due or reader.queue.source == Source.LOCAL


def undo(session: Session, reviewer: Reviewer) -> Label:
    """Take back the reviewer's last label. If its case still has room, they hold it again."""
    lock_queue(session, reviewer.queue_id)
    queue = reviewer.queue
    check_open(queue)
    item_id = reviewer.undoable_item_id
    if item_id is None or not can_undo(reviewer):
        raise Conflict("There is nothing to undo: only your last label can be, for 60 seconds.")
    item, labels = load_items(session, [item_id])[item_id]
    label = next(label for label in labels if label.reviewer_id == reviewer.id)
    if item.resolution_id:
        raise Conflict("That case has been resolved since, so the label stands.")
    reader = ItemReader(session, queue)
    earlier = session.get(Label, label.replaces_id) if label.replaces_id else None
    if earlier:
        _check_place_is_kept(reader, item, label.answers, earlier.answers)

    label.stand_down()
    reviewer.undoable_item_id = None
    labels.remove(label)
    session.add(Retraction(label_id=label.id))
    session.flush()
    if earlier:
        earlier.standing = True
        labels = sorted([*labels, earlier], key=lambda one: one.id)
    else:
        reviewer.labelled -= 1
        queue.label_count -= 1
    reader.update(item, labels)
    reader.store_values(session)
    if item.free and not earlier:
        leases.release(session, reviewer)
        leases.hold(reviewer, item)
    queue.version += 1
    return label
