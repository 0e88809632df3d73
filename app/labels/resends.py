"""A label or an undo that comes a second time, because the reply to the first was lost."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict
from secondread.app.labels import record
from secondread.app.labels.availability import can_undo
from secondread.app.labels.record import AlreadyLabelled, Entry
from secondread.app.models import Account, Item, Label, Retraction, Reviewer
from secondread.app.queues.lock import lock_queue


def standing_label(session: Session, reviewer: Reviewer, item_id: int) -> Label | None:
    return session.scalar(
        select(Label).filter_by(item_id=item_id, reviewer_id=reviewer.id, standing=True)
    )


def taken_back(session: Session, reviewer: Reviewer, item_id: int) -> Label | None:
    """The reviewer's latest label on the case, if they took it back."""
    own = select(Label).filter_by(item_id=item_id, reviewer_id=reviewer.id)
    latest = session.scalar(own.order_by(Label.id.desc()).limit(1))
    return latest if latest and session.get(Retraction, latest.id) else None


def may_undo(session: Session, reviewer: Reviewer) -> bool:
    """Whether an undo would be accepted now."""
    if not can_undo(reviewer):
        return False
    return session.get_one(Item, reviewer.undoable_item_id).resolution_id is None


def may_replace(session: Session, reviewer: Reviewer, label: Label) -> bool:
    if not reviewer.queue.is_measurement:
        return reviewer.queue.is_open
    return reviewer.undoable_item_id == label.item_id and may_undo(session, reviewer)


def replace_label(session: Session, label: Label, entry: Entry, by: Account) -> None:
    """Put the entry in the label's place: by a revision, or where labels are final by an undo."""
    queue = entry.reviewer.queue
    if not queue.is_measurement:
        record.record(session, queue, [replace(entry, revision=True)], by=by)
        return
    if not may_replace(session, entry.reviewer, label):
        raise AlreadyLabelled("A label in a measurement queue is final.")
    record.undo(session, entry.reviewer)
    (new,) = record.record(session, queue, [entry], by=by)
    new.seconds = label.seconds


def undo_once(session: Session, reviewer: Reviewer, item_id: int | None) -> Label:
    """Take back the last label, but only if it is on the case that the reviewer means."""
    lock_queue(session, reviewer.queue_id)
    if item_id is not None and item_id != reviewer.undoable_item_id:
        if label := taken_back(session, reviewer, item_id):
            return label
        if can_undo(reviewer):
            last = session.get_one(Item, reviewer.undoable_item_id)
            raise Conflict(
                f"Nothing was taken back. Your answer to case {last.case_key} was saved after "
                "that one, and only your last label can be undone."
            )
    return record.undo(session, reviewer)
