"""The images in cases."""

import hmac

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from sqlalchemy import or_, select

from secondread.app.errors import NotFound
from secondread.app.models import CaseImage, Queue, Reviewer
from secondread.app.review.resolutions import may_adjudicate
from secondread.app.runs.images import find_image
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer
from secondread.app.web.shared.image_addresses import ticket_for

bp = Blueprint("images", __name__)


@bp.get("/images/<digest>/<ticket>")
@allow(Access.SIGNED_IN)
def show(digest: str, ticket: str) -> ResponseReturnValue:
    """The ticket shows that a page gave the viewer a case with this image."""
    is_theirs = hmac.compare_digest(ticket.encode(), ticket_for(digest).encode())
    may_see = is_theirs and (viewer().is_admin or _still_works_on(digest))
    image = find_image(db(), digest) if may_see else None
    if image is None:
        raise NotFound("There is no such image.")
    response = Response(image.content, mimetype=image.media_type)
    # The browser keeps its copy, and asks each time whether it may still show it.
    response.headers["Cache-Control"] = "private, no-cache"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.set_etag(digest)
    return response.make_conditional(request)


def _still_works_on(digest: str) -> bool:
    """Whether the viewer reviews or resolves a queue on a run that holds the image."""
    runs = select(CaseImage.run_id).filter_by(digest=digest)
    queues = select(Queue).where(or_(Queue.run_id.in_(runs), Queue.baseline_id.in_(runs)))
    assigned = queues.join(Reviewer).where(Reviewer.account_id == viewer().id, Reviewer.active)
    if db().scalar(assigned.limit(1)):
        return True
    return any(may_adjudicate(viewer(), queue) for queue in db().scalars(queues))
