"""A vendor queue's sheets: the one that goes out, and those that come back."""

import re
from typing import BinaryIO, cast

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import Conflict, NotFound, Refusal
from secondread.app.labels.shortage import unfillable
from secondread.app.models import Queue, Reviewer, Source, Upload
from secondread.app.queues.stops import stop_sentence
from secondread.app.results.steps.progress import keep_up
from secondread.app.review.sheets.incoming import tally
from secondread.app.review.sheets.outgoing import annotator_named, instructions, write_vendor_sheet
from secondread.app.review.sheets.revisions import AlreadyStored
from secondread.app.review.sheets.vendor_uploads import (
    Returned,
    check_returned,
    kept_files,
    record_returned,
)
from secondread.app.runs.imports import plain_filename
from secondread.app.uploads import copy_upload, discard_upload, open_upload, store_upload
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, queue_at, viewer
from secondread.app.web.shared.downloads import download
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import text_of
from secondread.app.web.shared.long_work import long_if
from secondread.app.wording import counted

bp = Blueprint("sheets", __name__, url_prefix="/queues/<int:queue_id>")


@bp.get("/sheets")
@allow(Access.ADMIN)
def show(queue_id: int) -> ResponseReturnValue:
    return render_template("sheets/show.html", **_page(_vendor_queue(queue_id)))


@bp.get("/sheet.<any(csv, xlsx):file_format>")
@allow(Access.ADMIN)
@long_if(sizes.writes_out_large_queue, "Writing the sheet")
def sheet(queue_id: int, file_format: str) -> ResponseReturnValue:
    queue = visible_queue(queue_id)
    annotator = request.args.get("annotator")
    name = f"queue-{queue.id}"
    if annotator:
        name += f"-{_file_name_of(annotator_named(queue, annotator))}"
    return download(
        f"{name}.{file_format}",
        lambda stream: write_vendor_sheet(db(), queue, file_format, stream, annotator),
    )


@bp.post("/sheets")
@allow(Access.ADMIN)
@long_if(sizes.sends_large_file, "Checking the sheet")
def preview(queue_id: int) -> ResponseReturnValue:
    queue = visible_queue(queue_id)
    file = request.files.get("file")
    try:
        if not (file and file.filename):
            raise Refusal("Choose the file that the vendor sent back.")
        filename = plain_filename(file.filename)
        stream = cast(BinaryIO, file.stream)
        repeats = None
        try:
            returned = _checked(queue, stream, filename, skip_stored=False)
        except AlreadyStored as stored:
            repeats = stored
            stream.seek(0)
            returned = _checked(queue, stream, filename, skip_stored=True)
    except Refusal as refusal:
        return form_again("sheets/show.html", refusal, **_page(queue))
    return render_template(
        "sheets/preview.html",
        queue=queue,
        returned=returned,
        repeats=repeats,
        tally=tally(queue, returned.batch),
        upload=store_upload(db(), stream, filename, viewer(), queue.id),
    )


@bp.post("/sheets/<int:upload_id>")
@allow(Access.ADMIN)
@long_if(sizes.names_large_file, "Adding the labels")
def commit(queue_id: int, upload_id: int) -> ResponseReturnValue:
    queue = visible_queue(queue_id)
    upload = _upload(queue, upload_id)
    if upload.committed_at:
        flash(f"The labels of {upload.filename} have already been added.")
    elif upload.account_id != viewer().id:
        raise NotFound("That preview is another admin's. Upload the file yourself.")
    elif "discard" in request.form:
        discard_upload(db(), upload.id)
        flash("Nothing was added.")
    else:
        try:
            with open_upload(db(), upload) as stream:
                skip_stored = bool(text_of("skip_stored"))
                returned = _checked(queue, stream, upload.filename, skip_stored=skip_stored)
            if str(len(returned.sheet.revisions)) != (text_of("revisions") or "0"):
                raise Conflict("Other labels have come in since that preview. Check it again.")
            record_returned(db(), queue, returned, upload)
        except Refusal as refusal:
            db().rollback()
            # After a double press, the other request has stored these very labels.
            if not upload.committed_at:
                return form_again("sheets/show.html", refusal, **_page(queue))
        db().commit()
        keep_up(db(), queue)
        left = stop_sentence(queue) or f"{counted(queue.wanted, 'label')} to go."
        flash(f"Added the labels of {upload.filename}. {left}")
    return redirect(url_for(".show", queue_id=queue.id), 303)


@bp.get("/sheets/<int:upload_id>")
@allow(Access.ADMIN)
def kept(queue_id: int, upload_id: int) -> ResponseReturnValue:
    upload = _upload(visible_queue(queue_id), upload_id)
    if not upload.committed_at:
        raise NotFound("That file's labels were never added, so it is not kept.")
    if upload.erased:
        raise NotFound("That file was erased. Its labels stay.")
    return download(upload.filename, lambda stream: copy_upload(db(), upload, stream))


def _checked(queue: Queue, stream: BinaryIO, filename: str, *, skip_stored: bool) -> Returned:
    options = {name: text_of(name) or None for name in ("annotator", "encoding")}
    return check_returned(db(), queue, stream, filename, skip_stored=skip_stored, **options)


def _file_name_of(annotator: Reviewer) -> str:
    """The name in its own script. One that has to be changed gets an id, to stay distinct."""
    plain = re.sub(r"\W+", "_", annotator.name)
    return plain if plain == annotator.name else f"{plain}-{annotator.id}"


def _page(queue: Queue) -> dict[str, object]:
    return {
        "queue": queue,
        "hidden": blindfold().reason_to_hide(queue),
        "blocked": unfillable(db(), queue),
        "files": kept_files(db(), queue),
        "instructions": instructions(queue),
    }


def _vendor_queue(queue_id: int) -> Queue:
    queue = queue_at(queue_id)
    keep_up(db(), queue)
    if queue.source != Source.VENDOR:
        raise NotFound("This queue is not labelled by a vendor, so it has no sheets.")
    return queue


def visible_queue(queue_id: int) -> Queue:
    queue = _vendor_queue(queue_id)
    blindfold().check_whole_queue(queue)
    return queue


def _upload(queue: Queue, upload_id: int) -> Upload:
    upload = db().get(Upload, upload_id)
    if upload is None or upload.queue_id != queue.id:
        raise NotFound("This queue has no such file. A preview lasts a day: upload it again.")
    return upload
