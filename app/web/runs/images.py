"""The images in cases."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from secondread.app.errors import NotFound
from secondread.app.web.shared.access import Access, allow

bp = Blueprint("images", __name__)


@bp.get("/images/<digest>/<ticket>")
@allow(Access.SIGNED_IN)
def show(digest: str, ticket: str) -> ResponseReturnValue:
    raise NotFound("There is no such image.")
