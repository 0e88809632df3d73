"""Downloads of a queue's labels and final values."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from secondread.app.results.exports import write_export
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, queue_at
from secondread.app.web.shared.downloads import download
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("exports", __name__, url_prefix="/queues/<int:queue_id>/export")
FILE = "/<any(labels, standing, values):what>.<any(csv, xlsx, jsonl):file_format>"


@bp.get("")
@allow(Access.ADMIN)
def choose(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    hidden = blindfold().reason_to_hide(queue)
    return render_template("sheets/export.html", queue=queue, hidden=hidden)


@bp.get(FILE)
@allow(Access.ADMIN)
@long_if(sizes.writes_out_large_queue, "Writing the export")
def export(queue_id: int, what: str, file_format: str) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    content = request.args.get("content", "").lower() not in ("", "0", "false")
    return download(
        f"queue-{queue.id}-{what}.{file_format}",
        lambda stream: write_export(
            db(), queue, what, file_format, stream, blindfold(), content=content
        ),
    )
