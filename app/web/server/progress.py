"""The page on which a browser waits for the worker's reply to a long request."""

from urllib.parse import quote

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.models import LongRequest
from secondread.app.progress import Progress
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.long_work import (
    find_long_request,
    gone,
    has_worker,
    stored_reply,
    tasks_ahead_of,
)
from secondread.app.web.shared.once import repeatable

bp = Blueprint("progress", __name__, url_prefix="/progress/<int:long_request_id>")


@bp.get("")
@allow(Access.ADMIN)
def show(long_request_id: int) -> ResponseReturnValue:
    handed = find_long_request(long_request_id)
    if handed.reply is None:
        page = render_template(
            "progress/waiting.html",
            handed=handed,
            reached=handed.progress and Progress(*handed.progress),
            ahead=tasks_ahead_of(handed),
            has_worker=has_worker(),
        )
        return page, {"Refresh": "1"}
    if "Content-Disposition" in dict(handed.reply["headers"]):
        # A download leaves the page as it is, which must not be one that says to wait.
        file = url_for(".file", long_request_id=handed.id)
        return render_template("progress/ready.html", file=file), {"Refresh": f"0; url={file}"}
    if handed.request.get("only_prepares") and handed.reply["status"] == 200:
        return redirect(_first_address(handed), 303)
    return stored_reply(handed)


@bp.get("/file")
@allow(Access.ADMIN)
def file(long_request_id: int) -> ResponseReturnValue:
    handed = find_long_request(long_request_id)
    if handed.reply is None:
        raise gone()
    return stored_reply(handed)


@bp.post("")
@allow(Access.ADMIN)
@repeatable
def pass_on(long_request_id: int) -> ResponseReturnValue:
    """A form that names no action, in a reply shown here, is meant for the address that made it."""
    return redirect(_first_address(find_long_request(long_request_id)), 307)


def _first_address(handed: LongRequest) -> str:
    first = handed.request
    query = f"?{first['query']}" if first["query"] else ""
    return f"{request.script_root}{quote(first['path'])}{query}"
