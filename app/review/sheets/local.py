"""Sheets of a local sample, in which anyone who brings labels is a reviewer."""

from typing import BinaryIO

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import Queue, Reviewer, Source
from secondread.app.review.local_samples import items_to_label
from secondread.app.review.queue_changes import add_reviewer
from secondread.app.review.sheets.incoming import (
    Sheet,
    check_belongs,
    labels_in,
    open_sheet,
    read_sheet,
    signed,
)
from secondread.app.review.sheets.outgoing import write_sheet
from secondread.app.review.sheets.row_ids import ANYONE

MOST_NAMES = 200


def write_local_sheet(
    session: Session,
    queue: Queue,
    reviewer: Reviewer | None,
    file_format: str,
    stream: BinaryIO,
    *,
    second_opinion: bool = False,
) -> int:
    items = items_to_label(session, queue, reviewer, second_opinion=second_opinion)
    due = dict.fromkeys(items, (reviewer.id if reviewer else ANYONE,))
    return write_sheet(session, queue, due, file_format, stream)


def import_labels(
    session: Session,
    stream: BinaryIO,
    filename: str,
    *,
    by: str | None = None,
    queue_id: int | None = None,
    encoding: str | None = None,
    skip_stored: bool = False,
) -> tuple[Queue, Sheet]:
    """Record every filled row. After a Refusal the caller rolls back."""
    sheet = read_sheet(open_sheet(stream, filename, encoding))
    queue = _sample_of(session, sheet, queue_id)
    check_belongs(sheet, queue)
    signed(sheet, by)
    first_rows = {row.annotator: row.number for row in reversed(sheet.filled)}
    if set(first_rows) == {""}:
        raise Refusal(f"{filename} names no annotator. Say who filled it in with --by NAME.")
    if len(first_rows) > MOST_NAMES:
        raise Refusal(f"{filename} names more than the limit of {MOST_NAMES} annotators.")
    for name in sorted(filter(None, first_rows), key=first_rows.__getitem__):
        try:
            add_reviewer(session, queue, name, None)
        except Refusal as refusal:
            if not queue.is_open:
                raise
            sheet.problems.add(first_rows[name], refusal.message)
    session.flush()
    labels_in(session, queue, sheet, skip_stored=skip_stored).store()
    return queue, sheet


def _only_sample(session: Session, sheet: Sheet) -> int:
    samples = session.scalars(
        select(Queue.id).filter_by(source=Source.LOCAL, deleted=False).limit(2)
    ).all()
    if len(samples) != 1:
        raise Refusal(
            f"{sheet.filename} has no row_id, so it does not say which sample it is of. "
            "Give that with --queue ID: `secondread queue list` shows the ids."
        )
    return samples[0]


def _sample_of(session: Session, sheet: Sheet, queue_id: int | None) -> Queue:
    queue_id = queue_id or min(sheet.queue_ids, default=None) or _only_sample(session, sheet)
    queue = session.get(Queue, queue_id)
    if queue is None:
        raise Refusal(
            f"This workspace has no sample {queue_id}. Import the sheet where it was exported."
        )
    if queue.source != Source.LOCAL:
        raise Refusal(
            f"Queue {queue_id} is the workspace's, and not a local sample. A vendor's sheet goes "
            f"back with `secondread queue upload {queue_id} FILE --as USER`."
        )
    return queue
