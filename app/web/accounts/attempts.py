"""Limits on guessing passwords and on asking for emails with a link.

Every limit is on one name, so nobody's failures lock out others who share their address. A
browser that has signed in under a name has a count of its own, which no stranger can use up.
"""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import wraps

from flask import Flask, current_app, make_response, request
from flask.typing import ResponseReturnValue
from limits import parse
from limits.storage import Storage
from limits.strategies import FixedWindowRateLimiter
from sqlalchemy import bindparam, delete, select, text
from sqlalchemy.exc import DBAPIError
from werkzeug.exceptions import TooManyRequests
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.wrappers import Response

from secondread.app import clock
from secondread.app.accounts.tokens import token_digest
from secondread.app.config import setting
from secondread.app.errors import Refusal
from secondread.app.models import Account, AttemptCount
from secondread.app.names import folded
from secondread.app.web.shared.context import viewer, workspace

KNOWN_FOR = timedelta(days=365)
MOST_MARKS = 10
GUESSING = "Too many wrong passwords. Try again in {}, or reset the password."
ASKING = "Too many requests for a reset link. Look in your inbox, or try again in an hour."
CHANGING = "Too many requests to change your email. Try again in an hour."

_COUNT = text(
    "INSERT INTO attempt_counts (digest, count, expires_at) VALUES (:digest, :count, :expires_at) "
    "ON CONFLICT (digest) DO UPDATE SET count = attempt_counts.count + :count RETURNING count"
).bindparams(bindparam("expires_at", type_=AttemptCount.expires_at.type))


class DatabaseStorage(Storage):
    """Counts that all web processes share, and that do not depend on Redis being up.

    Keys are stored as digests, because people sometimes type a password as their name.
    """

    @property
    def base_exceptions(self) -> type[Exception]:
        return DBAPIError

    def incr(self, key: str, expiry: int, amount: int = 1) -> int:
        digest = token_digest(key)
        now = clock.now()
        row = {"digest": digest, "count": amount, "expires_at": now + timedelta(seconds=expiry)}
        lapsed = delete(AttemptCount).filter_by(digest=digest).where(AttemptCount.expires_at <= now)
        with workspace().engine.begin() as connection:
            connection.execute(lapsed)
            return int(connection.execute(_COUNT, row).scalar_one())

    def get(self, key: str) -> int:
        return self._window(key)[0]

    def get_expiry(self, key: str) -> float:
        return self._window(key)[1].replace(tzinfo=UTC).timestamp()

    def check(self) -> bool:
        return True

    def reset(self) -> int:
        with workspace().engine.begin() as connection:
            return connection.execute(delete(AttemptCount)).rowcount

    def clear(self, key: str) -> None:
        with workspace().engine.begin() as connection:
            connection.execute(delete(AttemptCount).filter_by(digest=token_digest(key)))

    def _window(self, key: str) -> tuple[int, datetime]:
        now = clock.now()
        counts = select(AttemptCount.count, AttemptCount.expires_at)
        live = counts.filter_by(digest=token_digest(key)).where(AttemptCount.expires_at > now)
        with workspace().engine.connect() as connection:
            count, expiry = connection.execute(live).first() or (0, now)
        return count, expiry


def _typed_name() -> str:
    """Not the account that it names, or a limit would tell which names exist."""
    return folded(request.form.get("name", "")[:1000])


def _mark(name: str) -> str:
    message = f"known browser {name}".encode(errors="replace")
    return hmac.new(workspace().secret_key.encode(), message, "sha256").hexdigest()[:32]


def _cookie_name() -> str:
    return f"{current_app.config['SESSION_COOKIE_NAME']}_known"


def _marks() -> list[str]:
    return request.cookies.get(_cookie_name(), "").split(".")


def remember_browser(response: Response, account: Account) -> None:
    marks = dict.fromkeys([_mark(account.folded_name), _mark(folded(account.email)), *_marks()])
    response.set_cookie(
        _cookie_name(),
        ".".join(list(marks)[:MOST_MARKS]),
        max_age=KNOWN_FOR,
        httponly=True,
        samesite="Lax",
        secure=current_app.session_interface.get_cookie_secure(current_app),
    )


def _name_from(address: str | None) -> str:
    name = _typed_name()
    return f"{'known' if _mark(name) in _marks() else address} {name}"


def _name_here() -> str:
    return _name_from(request.remote_addr)


def _name_anywhere() -> str:
    return _name_from("anywhere")


def _own_account() -> str:
    return str(viewer().id)


@dataclass(frozen=True)
class Limit:
    """A view's decorator, which turns away those who are over the rate."""

    name: str
    rate: str
    key: Callable[[], str]
    message: str
    only_wrong_tries: bool = True

    def __call__(self, view: Callable[[], ResponseReturnValue]) -> Callable[[], Response]:
        rate = parse(self.rate)

        @wraps(view)
        def limited() -> Response:
            key = self.key()
            check = _limiter.test if self.only_wrong_tries else _limiter.hit
            if not check(rate, self.name, key):
                raise TooManyRequests(self.message)
            response = make_response(view())
            if self.only_wrong_tries and response.status_code == Refusal.http_status:
                _limiter.hit(rate, self.name, key)
            return response

        return limited


_limiter = FixedWindowRateLimiter(DatabaseStorage())
guesses_here = Limit("guesses", "10 per 15 minutes", _name_here, GUESSING.format("15 minutes"))
# More than one address can make in an hour, so that one stranger cannot reach it.
guesses_anywhere = Limit("guesses", "100 per hour", _name_anywhere, GUESSING.format("an hour"))
own_guesses = Limit("own", "10 per 15 minutes", _own_account, GUESSING.format("15 minutes"))
resets_here = Limit("resets", "3 per hour", _name_here, ASKING, only_wrong_tries=False)
resets_anywhere = Limit("resets", "10 per hour", _name_anywhere, ASKING, only_wrong_tries=False)
new_emails = Limit("emails", "10 per hour", _own_account, CHANGING, only_wrong_tries=False)


def install(app: Flask) -> None:
    if proxies := setting("PROXIES"):
        if not proxies.isdecimal():
            raise Refusal("SECONDREAD_PROXIES: give the number of proxies in front, such as 1.")
        count = int(proxies)
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=count, x_proto=count)  # type: ignore[method-assign]
