"""The worker's side of `long_work`: running a stored request's view, and storing its reply."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Any, BinaryIO
from urllib.parse import quote
from wsgiref.types import WSGIEnvironment

from flask import Flask, current_app, g, request, session
from flask.typing import ResponseReturnValue
from sqlalchemy import delete, update
from sqlalchemy.orm import Session
from werkzeug.test import EnvironBuilder
from werkzeug.wrappers import Response

from secondread.app import clock, memory, progress
from secondread.app.errors import Conflict, Forbidden, Refusal
from secondread.app.long_requests import REPLY_LIFETIME
from secondread.app.models import Account, LongRequest, SentForm, Upload
from secondread.app.remedies import on_a_page
from secondread.app.uploads import copy_upload, discard_upload, store_upload
from secondread.app.web.shared.access import enforce
from secondread.app.web.shared.context import db, is_api, workspace
from secondread.app.web.shared.security import MAX_UPLOAD_BYTES

REPORT_EVERY_SECONDS = 0.5


def answer_long_request(app: Flask, jobs: Session, long_request_id: int) -> None:
    """Its view runs at most once, for a worker that died in it may have saved what it did."""
    handed = jobs.get(LongRequest, long_request_id)
    if handed is None or handed.reply:
        return
    # A removal drops the stored passes, and one that is remembered here would not be stored again.
    memory.forget_all()
    with ExitStack() as cleanup:
        body = cleanup.enter_context(TemporaryFile())
        obstacle = _start(jobs, handed, body)
        cleanup.enter_context(app.request_context(_environ(handed.request, body)))
        app.config["BANNER"] = handed.request["banner"]
        session["csrf_token"] = handed.request["csrf_token"]
        request.max_content_length = MAX_UPLOAD_BYTES
        g.long_request = handed
        g.viewer = db().get_one(Account, handed.account_id)
        cleanup.callback(on_a_page.reset, on_a_page.set(not is_api()))
        cleanup.callback(progress.listener.reset, progress.listener.set(_reporter(handed.id)))
        response = cleanup.enter_context(app.make_response(_dispatch(obstacle)))
        db().rollback()
        _store_reply(jobs, handed, response)


def _start(jobs: Session, handed: LongRequest, body: BinaryIO) -> Refusal | None:
    """Move the request's body out of the database, or say why its view must not run."""
    unstarted = update(LongRequest).filter_by(id=handed.id, started_at=None)
    is_first = jobs.scalar(unstarted.values(started_at=clock.now()).returning(LongRequest.id))
    jobs.commit()
    upload = jobs.get(Upload, handed.body_id or 0)
    if upload:
        size = upload.size
        copy_upload(jobs, upload, body)
        discard_upload(jobs, upload.id)
    if not is_first:
        return Conflict(
            "The worker stopped while doing this, so it was done either in full or not at all."
            " See which, before you try again."
        )
    if upload is None or body.tell() != size:
        return Conflict("An erasure took this away while it waited. Nothing was saved: try again.")
    if not jobs.get_one(Account, handed.account_id).active:
        return Forbidden("This account has been deactivated.")
    return None


def _environ(stored: dict[str, Any], body: BinaryIO) -> WSGIEnvironment:
    environ = EnvironBuilder(
        quote(stored["path"]), stored["base_url"], method=stored["method"]
    ).get_environ()
    for name, value in stored["headers"].items():
        key = name.upper().replace("-", "_")
        environ[key if key == "CONTENT_TYPE" else f"HTTP_{key}"] = value
    environ["QUERY_STRING"] = stored["query"]
    environ["CONTENT_LENGTH"] = str(body.tell())
    environ["wsgi.input"] = body
    body.seek(0)
    return environ


def _dispatch(obstacle: Refusal | None) -> ResponseReturnValue:
    """The web process has checked the sender and the form. Their role may have changed since."""
    try:
        try:
            if obstacle:
                raise obstacle
            enforce()
            return current_app.dispatch_request()
        except Exception as error:
            return current_app.handle_user_exception(error)
    except Exception as error:
        db().rollback()
        return current_app.handle_exception(error)


def _reporter(long_request_id: int) -> Callable[[progress.Progress], None]:
    reported_at = 0.0

    def report(reached: progress.Progress) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > REPORT_EVERY_SECONDS:
            own = update(LongRequest).filter_by(id=long_request_id)
            with workspace().engine.begin() as connection:
                connection.execute(own.values(progress=list(reached)))
            reported_at = time.monotonic()

    return report


def _store_reply(jobs: Session, handed: LongRequest, response: Response) -> None:
    with TemporaryFile() as content:
        content.writelines(response.iter_encoded())
        body = store_upload(jobs, content, "reply", jobs.get_one(Account, handed.account_id))
    reply = {
        "status": response.status_code,
        "headers": [list(header) for header in response.headers if header[0] != "Set-Cookie"],
        "flashes": [message for _, message in session.get("_flashes", [])],
    }
    own = update(LongRequest).filter_by(id=handed.id)
    jobs.execute(own.values(reply=reply, body_id=body.id, expires_at=clock.now() + REPLY_LIFETIME))
    if response.status_code >= 400:
        # A refused form may be sent again.
        jobs.execute(delete(SentForm).filter_by(digest=handed.request["form_digest"]))
    jobs.commit()
