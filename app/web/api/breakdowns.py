from datetime import datetime

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.results.breakdown.report import Breakdown
from secondread.app.results.breakdown.stored_breakdowns import latest_breakdown
from secondread.app.web.api.openapi import describe
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at

bp = Blueprint("breakdowns", __name__)


class BreakdownReply(Breakdown):
    as_of: datetime
    current: bool


@bp.get("/projects/<project>/runs/<run>/breakdown")
@allow(Access.ADMIN)
@describe(BreakdownReply, query={"field": "By default, the one with the fewest values."})
def show(project: str, run: str) -> ResponseReturnValue:
    """Each criterion by a metadata field.

    While `current` is false, the worker is bringing it up to date. Until its first, the reply is
    202 and holds nothing else.
    """
    found = run_at(project, run)
    blindfold().check_figures(found)
    stored = latest_breakdown(db(), found, request.args.get("field", "").strip())
    if stored is None:
        return {"current": False}, 202, {"Retry-After": "2"}
    if stored.breakdown.problem:
        raise Refusal(stored.breakdown.problem)
    reply = BreakdownReply(**dict(stored.breakdown), as_of=stored.as_of, current=stored.is_current)
    return reply.model_dump(mode="json")
