"""For load balancers and monitors. Anyone may ask, so it tells nothing of the workspace."""

from flask import Blueprint, current_app
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import DBAPIError

from secondread.app.background import worker_status
from secondread.app.errors import Refusal
from secondread.app.models.engine import cause_of
from secondread.app.models.migrations import readable_revision
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db

bp = Blueprint("health", __name__)


@bp.get("/health")
@allow(Access.ANYONE)
def health() -> ResponseReturnValue:
    try:
        readable_revision(db().connection())
        worker = worker_status(db())
    except DBAPIError as error:
        current_app.logger.error("The database failed: %s", cause_of(error))
        return {"status": "down", "database": "unreachable"}, 503
    except Refusal:
        return {"status": "down", "database": "upgraded by a newer version"}, 503
    # People can label with no worker, so its silence takes no server out of service.
    working = "silent" if worker.silent else "stuck" if worker.problem else "ok"
    return {"status": "ok", "database": "ok", "worker": working}
