"""What a view works with: the session, the viewer, and what the address names."""

from contextlib import suppress

from flask import Flask, current_app, g, request
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.models import Account, Queue, Run
from secondread.app.projects import find_project
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.queries import find_queue
from secondread.app.remedies import on_a_page
from secondread.app.runs.queries import find_run
from secondread.app.workspace import Workspace


def install(app: Flask, workspace: Workspace) -> None:
    app.extensions["workspace"] = workspace

    @app.before_request
    def word_remedies() -> None:
        g.outside_request = on_a_page.set(not is_api())

    @app.teardown_request
    def restore_wording(_error: BaseException | None) -> None:
        if "outside_request" in g:
            on_a_page.reset(g.pop("outside_request"))

    @app.teardown_appcontext
    def close_session(_error: BaseException | None) -> None:
        if "db" in g:
            # A database that has gone cannot roll back, and the reply must still reach the viewer.
            with suppress(DBAPIError):
                g.pop("db").close()


def workspace() -> Workspace:
    current: Workspace = current_app.extensions["workspace"]
    return current


def db() -> Session:
    """The request's session. Whatever a view does not commit is rolled back."""
    if "db" not in g:
        g.db = workspace().session()
    session: Session = g.db
    return session


def viewer() -> Account:
    """The signed-in account, or the one that the API token acts as."""
    account: Account = g.viewer
    return account


def blindfold() -> Blindfold:
    """What the viewer may not see. It commits, so a view that writes asks for it first."""
    if "blindfold" not in g:
        g.blindfold = blindfold_of(db(), viewer())
        db().commit()
    current: Blindfold = g.blindfold
    return current


def account_at(account_id: int) -> Account:
    if account := db().get(Account, account_id):
        return account
    raise NotFound("There is no such account.")


def run_at(project: str, run: str) -> Run:
    return find_run(db(), find_project(db(), project), run)


def queue_at(queue_id: int) -> Queue:
    return find_queue(db(), queue_id)


def from_htmx() -> bool:
    return "HX-Request" in request.headers


def is_api() -> bool:
    return request.path.startswith("/api/")
