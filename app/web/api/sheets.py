"""A vendor queue's sheets, out and back."""

from dataclasses import asdict
from typing import Any

from flask import Blueprint
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from secondread.app.files.settings import Settings
from secondread.app.results.steps.progress import keep_up
from secondread.app.review.sheets.incoming import Revision
from secondread.app.review.sheets.revisions import AlreadyStored
from secondread.app.review.sheets.vendor_uploads import check_returned, keep_and_record
from secondread.app.runs.imports import plain_filename
from secondread.app.web.api.bodies import file_and_fields
from secondread.app.web.api.openapi import describe
from secondread.app.web.queues import sheets
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("sheets", __name__, url_prefix="/queues/<int:queue_id>")


class SheetUpload(Settings):
    file: bytes
    annotator: str | None = Field(None, description="Who filled in the rows that name nobody.")
    encoding: str | None = Field(None, description="Of a CSV that is not UTF-8, such as cp1252.")
    skip_stored: bool = Field(False, strict=False, description="Leave out rows already stored.")
    dry_run: bool = Field(False, strict=False, description="Check the file, and add nothing.")


class UploadedSheet(BaseModel):
    added: int
    revisions: list[Revision]
    already_stored: int
    blank: int
    labels_due: int
    dry_run: bool


@bp.get("/sheet.<any(csv, xlsx):file_format>")
@allow(Access.ADMIN)
@describe(gives_type="*/*", query={"annotator": "Only this annotator's rows."})
def sheet(queue_id: int, file_format: str) -> ResponseReturnValue:
    """Download a vendor's sheet, with the rows that have not come back yet."""
    return sheets.sheet(queue_id, file_format)


@bp.post("/sheets")
@allow(Access.ADMIN)
@describe(UploadedSheet, takes=SheetUpload, takes_type="multipart/form-data")
@long_if(sizes.sends_large_file, "Adding the labels")
def upload(queue_id: int) -> dict[str, Any]:
    """Add the labels and revisions in a vendor's returned file: all of them, or none."""
    queue = sheets.visible_queue(queue_id)
    stream, filename, asked = file_and_fields(SheetUpload)
    options = asked.model_dump(exclude={"file", "dry_run"})
    try:
        returned = check_returned(db(), queue, stream, plain_filename(filename), **options)
    except AlreadyStored as stored:
        raise stored.offering("send skip_stored=true") from None
    if not asked.dry_run:
        keep_and_record(db(), queue, returned, stream, viewer())
        keep_up(db(), queue)
    return {
        "added": len(returned.batch.entries) - len(returned.sheet.revisions),
        "revisions": list(map(asdict, returned.sheet.revisions)),
        "already_stored": len(returned.sheet.already_stored),
        "blank": returned.sheet.blank,
        "labels_due": returned.batch.still_due if asked.dry_run else queue.labels_due,
        "dry_run": asked.dry_run,
    }
