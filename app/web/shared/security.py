"""Cookies, CSRF, headers and size limits."""

from hashlib import sha256

from flask import Flask, Response, g, request
from flask.sessions import SecureCookieSessionInterface
from flask_wtf import CSRFProtect

from secondread.app.accounts import sessions
from secondread.app.errors import Refusal
from secondread.app.web.shared.context import is_api
from secondread.app.workspace import Workspace

MAX_FORM_BYTES = 6_000_000
# For admins alone: a 500 MB file, and the form around it.
MAX_UPLOAD_BYTES = 500 * 2**20 + MAX_FORM_BYTES

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or super().get_cookie_secure(app)


def reuse_csrf_token() -> None:
    """Put the token that the form came with on the reply's forms, which saves signing another.

    Only for a view that leaves the session as it is.
    """
    if token := request.form.get("csrf_token"):
        g.csrf_token = token


def install(app: Flask, workspace: Workspace) -> None:
    app.secret_key = workspace.secret_key
    app.session_interface = _Sessions()
    # Browsers share cookies between ports, so two workspaces on one host need two names.
    own = sha256(workspace.secret_key.encode()).hexdigest()[:8]
    app.config.update(
        SESSION_COOKIE_NAME=f"secondread_{own}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(workspace.config.base_url or "").startswith("https:"),
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=sessions.LIFETIME,
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_FORM_BYTES,
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,
    )
    csrf = CSRFProtect(app)

    @app.before_request
    def check_request() -> None:
        texts = [request.path, *request.args.values()]
        # The API writes only with a token, which no other site can make a browser send.
        if not is_api() and request.method not in ("GET", "HEAD") and request.endpoint:
            csrf.protect()
            texts += [text for values in request.form.listvalues() for text in values]
        if any("\0" in text for text in texts):
            raise Refusal("The request holds a NUL character, which cannot be stored.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
