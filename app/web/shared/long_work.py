"""Handing a request to the worker, which runs the same view (`replay`) and stores its reply.

A browser is sent to a progress page. A program waits, out of turn, and gets the reply as if a web
process had made it.
"""

import threading
import time
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, BinaryIO, cast

from flask import Flask, Response, current_app, flash, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import ColumnElement, Engine, delete, func, select

from secondread.app import clock
from secondread.app.background import IS_PENDING, LONG_REQUEST_TASK, enqueue, worker_status
from secondread.app.errors import NotFound, Outage
from secondread.app.models import Job, LongRequest, Upload, UploadChunk
from secondread.app.results.evidence.run_summaries import before_heavy_pass
from secondread.app.uploads import PREVIEW_LIFETIME, discard_upload, store_upload
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, View
from secondread.app.web.shared.context import db, from_htmx, is_api, viewer, workspace
from secondread.app.web.shared.turns import out_of_turn, whole_body

# Well under a server's threads, so that programs that wait can never hold them all.
MOST_WAITING = 100
POLL_SECONDS = 0.2
# The worker needs no other, and must not be given a cookie or a token.
HEADERS_KEPT = ("Content-Type", "HX-Request")
_PENDING = select(func.count()).where(IS_PENDING, Job.task == LONG_REQUEST_TASK)
# One body at a time, so that a label never waits behind a piece of each of many.
_storing = threading.Lock()


class LongPass(Exception):
    """A view has come to a pass over a large run that nobody has made yet."""


def install(app: Flask) -> None:
    """After the views. Any page of the admins' may be the first to read a large run."""
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        only_reads = rule.methods == {"GET", "HEAD", "OPTIONS"}
        if only_reads and getattr(view, "access", None) == Access.ADMIN:
            app.view_functions[rule.endpoint] = long_at_first(view)


def long_if(is_large: Callable[..., bool], title: str) -> Callable[[View], View]:
    """Have the worker run an admins' view whenever `is_large`, given the view's arguments, holds.

    With no worker at work, the web process runs it all the same.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def here_or_there(*arguments: Any, **named: Any) -> Any:
            if "long_request" in g or not is_large(**request.view_args or {}) or not has_worker():
                return view(*arguments, **named)
            return _hand_over(title)

        return cast(View, here_or_there)

    return decorate


def long_at_first(view: View) -> View:
    """Have the worker start the view again if it comes to a new pass over a large run.

    Passes are stored, so the next such request is quick. The view must be safe to start twice.
    """

    @wraps(view)
    def here_unless_first(*arguments: Any, **named: Any) -> Any:
        if "long_request" in g:
            return view(*arguments, **named)
        outside = before_heavy_pass.set(_stop_if_long)
        try:
            return view(*arguments, **named)
        except LongPass:
            db().rollback()
            return _hand_over("Reading the cases", only_prepares=request.method == "GET")
        finally:
            before_heavy_pass.reset(outside)

    return cast(View, here_unless_first)


def _stop_if_long(cases: int) -> None:
    if cases > sizes.MANY_CASES and has_worker():
        raise LongPass


def has_worker() -> bool:
    status = worker_status(db())
    return not (status.silent or status.problem)


def find_long_request(own_id: int) -> LongRequest:
    """The viewer's own, as it now stands."""
    # Read first, because a job ends only after its reply is stored.
    is_pending = db().scalar(_PENDING.where(_is_job_of(own_id)))
    found = db().get(LongRequest, own_id, populate_existing=True)
    if found is None or found.account_id != viewer().id or found.expires_at <= clock.now():
        raise gone()
    if not (found.reply or is_pending):
        raise Outage("The worker failed at this, and its log has the cause. See what was saved.")
    return found


def tasks_ahead_of(handed: LongRequest) -> int:
    own = select(Job.id).where(IS_PENDING, _is_job_of(handed.id)).correlate(None)
    return db().scalar(_PENDING.where(Job.id < own.scalar_subquery())) or 0


def _is_job_of(long_request_id: int) -> ColumnElement[bool]:
    return Job.arguments == {"long_request_id": long_request_id}


def gone() -> NotFound:
    return NotFound(
        "That result is no longer kept: it lasts an hour, or until something is deleted or erased."
        " Whatever it saved is still saved."
    )


def stored_reply(answered: LongRequest) -> Response:
    assert answered.reply
    body = db().get(Upload, answered.body_id or 0)
    if body is None:
        raise gone()
    for message in answered.reply["flashes"]:
        flash(message)
    content = _chunks(workspace().engine, body.id)
    response = Response(content, answered.reply["status"], answered.reply["headers"])
    response.content_length = body.size
    return response


def _hand_over(title: str, *, only_prepares: bool = False) -> ResponseReturnValue:
    """If it `only_prepares`, a browser then goes back to the page, for a stored one grows stale."""
    if (db().scalar(_PENDING) or 0) >= MOST_WAITING:
        raise Outage(f"{MOST_WAITING} large requests are waiting already. Try again later.")
    with out_of_turn(), _storing:
        body = store_upload(db(), cast(BinaryIO, whole_body()), "request", viewer())
    handed = LongRequest(
        account_id=viewer().id,
        title=title,
        request=_described() | {"only_prepares": only_prepares},
        body_id=body.id,
        expires_at=clock.now() + PREVIEW_LIFETIME,
    )
    db().add(handed)
    db().flush()
    enqueue(db(), LONG_REQUEST_TASK, long_request_id=handed.id)
    db().commit()
    if is_api() or from_htmx():
        return _awaited(handed)
    return redirect(url_for("progress.show", long_request_id=handed.id), 303)


def _described() -> dict[str, Any]:
    return {
        "method": request.method,
        "base_url": request.url_root,
        "path": request.path,
        "query": request.query_string.decode("latin-1"),
        "headers": {
            name: request.headers[name] for name in HEADERS_KEPT if name in request.headers
        },
        # What the forms and the header of a page in reply are made from.
        "csrf_token": session.get("csrf_token"),
        "banner": current_app.config.get("BANNER"),
        "form_digest": g.submission.digest if "submission" in g else None,
    }


def _awaited(handed: LongRequest) -> Response:
    while not handed.reply:
        with out_of_turn():
            time.sleep(POLL_SECONDS)
        handed = find_long_request(handed.id)
        # What has started needs no Redis to finish.
        can_finish = not worker_status(db()).silent if handed.started_at else has_worker()
        if not (handed.reply or can_finish):
            raise _withdrawn(handed)
    return stored_reply(handed)


def _withdrawn(handed: LongRequest) -> Outage:
    body_id = handed.body_id
    unstarted = delete(LongRequest).filter_by(id=handed.id, started_at=None)
    if db().scalar(unstarted.returning(LongRequest.id)) is None:
        return Outage("The worker stopped while doing this. See what was saved, then try again.")
    discard_upload(db(), body_id or 0)
    return Outage("The worker has stopped, and nothing was saved. Try again.")


def _chunks(engine: Engine, upload_id: int) -> Iterator[bytes]:
    """No connection is held while a slow client takes a chunk."""
    own = select(UploadChunk.content).filter_by(upload_id=upload_id)
    number = 0
    while True:
        with engine.connect() as connection:
            content = connection.scalar(own.filter_by(number=number))
        if content is None:
            return
        yield content
        number += 1
