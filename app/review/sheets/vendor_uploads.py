"""A vendor's returned sheet. The workspace keeps the file, and who uploaded it."""

from collections import Counter
from dataclasses import dataclass
from typing import BinaryIO

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Refusal
from secondread.app.labels.batch import Batch
from secondread.app.labels.leases import commit_as_shown
from secondread.app.models import Account, CaseState, Label, Queue, Upload
from secondread.app.queues.history import log_event
from secondread.app.queues.settings import settings_of
from secondread.app.review.sheets.incoming import (
    Sheet,
    check_belongs,
    labels_in,
    open_sheet,
    read_sheet,
    signed,
)
from secondread.app.review.sheets.outgoing import annotator_named, check_takes_sheets
from secondread.app.review.sheets.revisions import describe_entries
from secondread.app.uploads import discard_upload, store_upload


@dataclass(frozen=True)
class Returned:
    """A sheet with nothing wrong in it, not yet recorded."""

    sheet: Sheet
    batch: Batch

    @property
    def adds(self) -> str:
        return describe_entries(self.batch.entries)

    @property
    def awaiting_resolver(self) -> int:
        states = Counter(self.batch.states)
        return states[CaseState.SPLIT] + states[CaseState.DISPUTED]


def check_returned(
    session: Session,
    queue: Queue,
    stream: BinaryIO,
    filename: str,
    *,
    annotator: str | None = None,
    encoding: str | None = None,
    skip_stored: bool = False,
) -> Returned:
    """Read and check a vendor's returned sheet, storing nothing.

    `annotator` stands for the rows that name none.
    """
    check_takes_sheets(queue)
    table = open_sheet(stream, filename, encoding)
    sheet = read_sheet(table, settings_of(queue))
    check_belongs(sheet, queue)
    if annotator:
        signed(sheet, annotator_named(queue, annotator).name)
    else:
        table.require("annotator")
    # Even a refusal tells which cases were drawn.
    commit_as_shown(session, queue)
    return Returned(sheet, labels_in(session, queue, sheet, skip_stored=skip_stored))


def record_returned(session: Session, queue: Queue, returned: Returned, upload: Upload) -> None:
    returned.batch.store(by=upload.account, upload=upload)
    upload.committed_at = clock.now()
    detail = {
        "name": upload.filename,
        "sha256": upload.sha256,
        "labels": len(returned.batch.entries),
    }
    log_event(session, queue, upload.account, "uploaded a sheet", **detail)


def keep_and_record(
    session: Session, queue: Queue, returned: Returned, stream: BinaryIO, by: Account
) -> None:
    """Store the file and its labels, or neither. Commits."""
    kept = store_upload(session, stream, returned.sheet.filename, by, queue.id)
    try:
        record_returned(session, queue, returned, kept)
    except Refusal:
        session.rollback()
        discard_upload(session, kept.id)
        raise
    session.commit()


def kept_files(session: Session, queue: Queue) -> list[tuple[Upload, int]]:
    """Newest first, each with the labels that it added."""
    added = select(Label.upload_id, func.count()).filter_by(queue_id=queue.id)
    counts = dict(session.execute(added.group_by(Label.upload_id)).all())
    kept = select(Upload).where(Upload.queue_id == queue.id, Upload.committed_at.is_not(None))
    return [(one, counts[one.id]) for one in session.scalars(kept.order_by(Upload.id.desc()))]
