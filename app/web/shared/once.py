"""Every form acts once, however often a double click or a reload sends it.

`ui.csrf()` gives each form on a page an id. The first request with that id and content runs the
view. Any other waits for it, and gets the same reply. A refused form is forgotten.
"""

import time
from copy import deepcopy
from functools import partial
from hashlib import file_digest, sha256
from secrets import token_hex
from typing import Any

import orjson
from flask import Flask, Response, current_app, g, request, session
from flask.sessions import session_json_serializer
from sqlalchemy.exc import DBAPIError

from secondread.app.accounts.submissions import Submission
from secondread.app.errors import Conflict
from secondread.app.models.engine import cause_of
from secondread.app.web.shared.access import Access, View, route_rule
from secondread.app.web.shared.context import db, is_api, viewer, workspace
from secondread.app.web.shared.turns import out_of_turn

WAIT_SECONDS = 60
POLL_SECONDS = 0.05


class AlreadySent(Conflict):
    """The form was sent before, and there is no reply to show."""


def repeatable(view: View) -> View:
    """Exempt a view that stores nothing, or that must run each time."""
    view.repeatable = True  # type: ignore[attr-defined]
    return view


def install(app: Flask) -> None:
    app.jinja_env.globals["new_form_id"] = partial(token_hex, 16)
    app.before_request(_claim_or_repeat)
    app.after_request(_keep_reply)


def _is_guarded() -> bool:
    # A reviewer's forms name their case, so the code that records labels knows a repeat itself.
    if request.method != "POST" or route_rule() == Access.REVIEWER:
        return False
    if request.endpoint is None or is_api():
        return False
    view = current_app.view_functions[request.endpoint]
    return "form_id" in request.form and not hasattr(view, "repeatable")


def _secret() -> bytes:
    """Who sent what, and where. A form that was changed and sent again is another form."""
    files = []
    for name, file in request.files.items(multi=True):
        with out_of_turn():
            content = file_digest(file.stream, "sha256")  # type: ignore[call-overload]
        files.append([name, file.filename, content.hexdigest()])
        file.stream.seek(0)
    # Joining signs the browser in, perhaps between the two clicks.
    sender = None if route_rule() == Access.ANYONE else viewer().id
    fields = list(request.form.items(multi=True))
    return sha256(orjson.dumps([sender, request.full_path, fields, files])).digest()


def _claim_or_repeat() -> Response | None:
    if not _is_guarded():
        return None
    submission = Submission(workspace().engine, _secret())
    # A read comes first, because a write would wait behind the first request's own.
    while submission.is_claimed() or not submission.claim():
        _wait_for(submission)
        if reply := submission.recent_reply():
            return _repeat(session_json_serializer.loads(reply.decode()))
        if submission.is_claimed() and not submission.is_under_way():
            raise AlreadySent("This form was sent earlier, so nothing was done a second time.")
    g.submission = submission
    g.session_before = deepcopy(dict(session))
    return None


def _wait_for(submission: Submission) -> None:
    give_up = time.monotonic() + WAIT_SECONDS
    while submission.is_under_way():
        if time.monotonic() > give_up:
            raise AlreadySent(
                "This form was sent before, and is still being worked on. Reload to see how it "
                "ends. If the server has restarted since, look at what was saved and start again."
            )
        with out_of_turn():
            time.sleep(POLL_SECONDS)


def _keep_reply(response: Response) -> Response:
    submission: Submission | None = g.pop("submission", None)
    if submission is None:
        return response
    try:
        # What the view left uncommitted would hold SQLite's lock against the write below.
        db().rollback()
        if response.status_code >= 400 or response.direct_passthrough:
            submission.release()
        else:
            submission.finish(session_json_serializer.dumps(_described(response)).encode())
    except DBAPIError as error:
        # The view's own reply is still true, and the claim that stays stops any repeat.
        current_app.logger.error("%s kept no reply: %s", request.endpoint, cause_of(error))
    return response


def _described(response: Response) -> dict[str, Any]:
    """With its changes to the session: a browser drops the first reply, cookie and all."""
    before = g.session_before
    return {
        "status": response.status_code,
        "headers": list(response.headers),
        "body": response.get_data(),
        "session_set": {key: value for key, value in session.items() if before.get(key) != value},
        "session_removed": [key for key in before if key not in session],
    }


def _repeat(reply: dict[str, Any]) -> Response:
    session.update(reply["session_set"])
    for key in reply["session_removed"]:
        session.pop(key, None)
    return Response(reply["body"], reply["status"], reply["headers"])
