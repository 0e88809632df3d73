"""A few requests work at a time. One that waits, on its client or on the worker, takes no turn.

A server can then have a thread for each of many slow clients, and still only a few connections to
the database, and a few threads that contend for the interpreter.
"""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from io import BytesIO
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO
from weakref import WeakValueDictionary
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, g, request
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge
from werkzeug.wsgi import get_content_length, get_input_stream

from secondread.app.limits import MAX_JSON_BYTES
from secondread.app.web.shared.context import db, is_api

AT_ONCE = 4
# A body up to this size is received before anything is known of its sender.
SMALL_BODY_BYTES = 2**16
_TURNS = "secondread.turns"
_LABELS = re.compile(r"/queues/\d+/labels")


def install(app: Flask) -> None:
    """After `access`, which says how much the sender may send, and before any body is read."""
    turns = threading.Semaphore(AT_ONCE)
    lines: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
    answer = app.wsgi_app

    def line_for(environ: WSGIEnvironment) -> AbstractContextManager[object]:
        """A queue's labels are written one by one. They wait more cheaply here than at its lock."""
        path = environ["PATH_INFO"]
        if environ["REQUEST_METHOD"] == "POST" and _LABELS.fullmatch(path):
            return lines.setdefault(path, threading.Lock())
        return nullcontext()

    def answer_in_turn(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        is_received = 0 < (get_content_length(environ) or 0) <= SMALL_BODY_BYTES
        if is_received:
            try:
                environ["wsgi.input"] = BytesIO(_incoming(environ).read())
            except ClientDisconnected as error:
                return error(environ, start)
        environ[_TURNS] = turns
        with line_for(environ) if is_received else nullcontext(), turns:
            return answer(environ, start)

    app.wsgi_app = answer_in_turn  # type: ignore[method-assign, assignment]
    app.before_request(_receive_large_body)

    @app.teardown_request
    def discard_body(_error: BaseException | None) -> None:
        if "large_body" in g:
            g.pop("large_body").close()


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Let others work during a wait. It commits, which gives the database connection back."""
    db().commit()
    turns: threading.Semaphore = request.environ[_TURNS]
    turns.release()
    try:
        yield
    finally:
        turns.acquire()


def whole_body() -> IO[bytes]:
    """The request's body from its start, even if it has been read."""
    if not request.content_length:
        return BytesIO()
    if request.content_length > SMALL_BODY_BYTES and "large_body" not in g:
        raise RequestEntityTooLarge
    body: IO[bytes] = request.environ["wsgi.input"]
    body.seek(0)
    return body


def _incoming(environ: WSGIEnvironment, most: int | None = None) -> IO[bytes]:
    if get_content_length(environ) is not None:
        # Without this key, a body that ends before its stated length is an error.
        environ.pop("wsgi.input_terminated", None)
        most = None
    return get_input_stream(environ, max_content_length=most)


def _receive_large_body() -> None:
    environ = request.environ
    length = get_content_length(environ)
    is_chunked = "HTTP_TRANSFER_ENCODING" in environ
    if not (is_chunked or (length or 0) > SMALL_BODY_BYTES) or request.endpoint is None:
        return
    most = max(request.max_content_length or 0, MAX_JSON_BYTES if is_api() else 0)
    if (length or 0) > most:
        # Whatever reads it refuses it unread, and names its own limit.
        return
    with ExitStack() as cleanup, out_of_turn():
        body = cleanup.enter_context(TemporaryFile())
        copyfileobj(_incoming(environ, most + 1), body)
        if body.tell() > most:
            raise RequestEntityTooLarge
        g.large_body = cleanup.pop_all()
    environ.pop("HTTP_TRANSFER_ENCODING", None)
    environ["CONTENT_LENGTH"] = str(body.tell())
    environ["wsgi.input"] = body
    request.content_length = body.tell()
    body.seek(0)
    if not is_api():
        # Every form is taken apart for its CSRF token, which copies its file.
        with out_of_turn():
            request.files.to_dict()
