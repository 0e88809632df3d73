"""Who may call which route. A route that declares no rule is refused to everyone."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, TypeVar

from flask import Flask, current_app, g, request
from flask_login import LoginManager, UserMixin, current_user
from sqlalchemy import bindparam, select
from sqlalchemy.orm.attributes import set_committed_value
from werkzeug.exceptions import Unauthorized

from secondread.app.accounts.sessions import account_for_session
from secondread.app.accounts.tokens import account_for_token
from secondread.app.errors import Forbidden
from secondread.app.models import Account, Queue, Reviewer, Role
from secondread.app.models.quick_rows import QuickSelect
from secondread.app.queues.lock import lock_queue
from secondread.app.review.resolutions import may_adjudicate
from secondread.app.web.shared.context import db, is_api, viewer
from secondread.app.web.shared.security import MAX_UPLOAD_BYTES

View = TypeVar("View", bound=Callable[..., Any])


class Access(StrEnum):
    ANYONE = "anyone"
    SIGNED_IN = "signed in"
    # These two are read against the route's `queue_id`.
    REVIEWER = "the queue's reviewers"
    ADJUDICATOR = "admins and the queue's adjudicators"
    ADMIN = "admins"
    OWNER = "Owners"


def allow(rule: Access) -> Callable[[View], View]:
    def declare(view: View) -> View:
        view.access = rule  # type: ignore[attr-defined]
        return view

    return declare


class SignedIn(UserMixin):  # type: ignore[misc]
    def __init__(self, account: Account, token: str) -> None:
        self.account = account
        self.token = token

    def get_id(self) -> str:
        return self.token


_ASSIGNMENT = QuickSelect(
    select(Reviewer, Queue)
    .join(Reviewer.queue)
    .where(Reviewer.queue_id == bindparam("queue"), Reviewer.account_id == bindparam("account"))
    .where(Reviewer.active, ~Queue.deleted)
)


def install(app: Flask) -> None:
    logins = LoginManager(app, add_context_processor=False)
    logins.session_protection = None
    logins.user_loader(_load_session)
    app.before_request(_admit)


def assigned_reviewer() -> Reviewer:
    """The viewer as a reviewer of the queue, on a route that allows `Access.REVIEWER`."""
    reviewer: Reviewer = g.reviewer
    return reviewer


def _load_session(token: str) -> SignedIn | None:
    account = account_for_session(db(), token)
    return SignedIn(account, token) if account else None


def _identify() -> Account | None:
    """Tokens work only on the API, where a session cookie can only read."""
    if is_api():
        if credentials := request.authorization:
            return account_for_token(db(), credentials.token or "")
        if request.method not in ("GET", "HEAD"):
            return None
    account: Account | None = getattr(current_user, "account", None)
    return account


def route_rule() -> Access | None:
    if request.endpoint is None:
        return Access.ANYONE
    return getattr(current_app.view_functions[request.endpoint], "access", None)


def _admit() -> None:
    g.viewer = None if request.endpoint == "static" else _identify()
    if g.viewer is None and route_rule() != Access.ANYONE:
        raise Unauthorized
    if g.viewer and g.viewer.is_admin:
        request.max_content_length = MAX_UPLOAD_BYTES


def enforce() -> None:
    """Runs once the form is read and checked, so that a slow connection never holds a lock."""
    rule = route_rule()
    queue_id = (request.view_args or {}).get("queue_id", 0)
    if rule != Access.ANYONE and (rule is None or not _permits(rule, queue_id)):
        raise Forbidden(f"This is only for {rule or 'nobody'}.")


def _permits(rule: Access, queue_id: int) -> bool:
    account = viewer()
    if rule == Access.REVIEWER:
        if request.method == "POST" and not is_api():
            # Locking before the reviewer is read saves reading them twice on every label.
            lock_queue(db(), queue_id)
        found = _ASSIGNMENT.rows(db(), queue=queue_id, account=account.id)
        if found:
            g.reviewer, queue = found[0]
            set_committed_value(g.reviewer, "queue", queue)
        return bool(found)
    if rule == Access.ADJUDICATOR and not account.is_admin:
        queue = db().get(Queue, queue_id)
        return queue is not None and may_adjudicate(account, queue)
    if rule == Access.OWNER:
        return account.role == Role.OWNER
    return rule == Access.SIGNED_IN or account.is_admin
