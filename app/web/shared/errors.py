"""Refusals and faults, worded for a page, for htmx or for the API."""

from urllib.parse import quote

from flask import Flask, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, generate_csrf
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge, Unauthorized

from secondread.app.errors import Outage, Refusal
from secondread.app.models.engine import cause_of
from secondread.app.queues.blindfold import Blinded
from secondread.app.web.shared.context import db, from_htmx, is_api
from secondread.app.web.shared.once import AlreadySent

# Once quoted. The sign-in page's address must fit gunicorn's request line of 4,094 bytes.
LONGEST_RETURN_ADDRESS = 4000


def install(app: Flask) -> None:
    app.register_error_handler(Refusal, _refused)
    app.register_error_handler(Unauthorized, _signed_out)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Outage, _outage)
    app.register_error_handler(OperationalError, _outage)


def form_again(template: str, refusal: Refusal, **values: object) -> ResponseReturnValue:
    """Show a form with what was typed and what is wrong with it, having stored nothing."""
    db().rollback()
    return render_template(template, refusal=refusal, **values), refusal.http_status


def _refused(refusal: Refusal) -> ResponseReturnValue:
    db().rollback()
    return _respond(refusal, refusal.http_status)


def _signed_out(_error: Unauthorized) -> ResponseReturnValue:
    if is_api():
        return _respond(Refusal("Send a valid API token as 'Authorization: Bearer TOKEN'."), 401)
    if from_htmx():
        return _respond(Refusal("You are signed out. Sign in in another tab, then try again."), 401)
    wanted = request.full_path.rstrip("?") if request.method == "GET" else "/"
    if len(quote(wanted, safe="")) > LONGEST_RETURN_ADDRESS:
        wanted = request.path
    return redirect(url_for("sign_in.form", next=None if wanted == "/" else wanted))


def _http_error(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    message = error.description or error.name
    if isinstance(error, CSRFError) and from_htmx():
        # The page takes the new token, and so needs no reload, which would lose its input.
        headers = {"Content-Type": "text/plain; charset=utf-8", "X-CSRFToken": generate_csrf()}
        return "Not saved: you have signed in again since. Try once more.", status, headers
    if isinstance(error, CSRFError):
        message = "This form has expired. Reload the page, then try again."
    elif isinstance(error, RequestEntityTooLarge):
        message = "That is too large: the limits are 500 MB for a file and 6 MB for a form."
    elif status == 404:
        message = "There is nothing at this address."
    elif status == 500:
        message = "Secondread broke while doing that. The server's log has the cause."
    return _respond(Refusal(message), status)


def _outage(error: Exception) -> ResponseReturnValue:
    current_app.logger.error("%s failed: %s", request.endpoint, cause_of(error))
    # The page's header would read the viewer from the database again.
    g.viewer = None
    message = "The database is not answering or its disk is full. Nothing was saved: try again."
    return _respond(Refusal(str(error) if isinstance(error, Outage) else message), 503)


def _respond(refusal: Refusal, status: int) -> ResponseReturnValue:
    if is_api():
        exit_code = 5 if status >= 500 else 2
        return {
            "error": refusal.message,
            "problems": refusal.problems,
            "exit_code": exit_code,
        }, status
    if from_htmx():
        return str(refusal), status, {"Content-Type": "text/plain; charset=utf-8"}
    if isinstance(refusal, Blinded):
        return render_template("review/blinded.html"), status
    repeated = isinstance(refusal, AlreadySent)
    page = render_template("error.html", problem=refusal, status=status, already_sent=repeated)
    return page, status
