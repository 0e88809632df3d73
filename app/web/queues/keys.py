"""A queue's answer keys."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from secondread.app.labels.case_view import view_case
from secondread.app.models import Case, Queue
from secondread.app.queues.queries import find_item
from secondread.app.review.key_secrecy import keyable_criteria, may_key
from secondread.app.review.keys import Keyring, open_keyring
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, queue_at, viewer
from secondread.app.web.shared.forms import page_of, text_of

bp = Blueprint("keys", __name__, url_prefix="/queues/<int:queue_id>/keys")


@bp.app_template_global()
def keys_url(queue: Queue) -> str | None:
    """The address of the queue's keys, if the viewer may open it."""
    return url_for("keys.index", queue_id=queue.id) if may_key(db(), queue, viewer()) else None


@bp.get("")
@allow(Access.ADMIN)
def index(queue_id: int) -> ResponseReturnValue:
    keyring = _keyring(queue_id)
    every_case = request.args.get("show") == "all"
    queue = keyring.queue
    page = page_of(keyring.items() if every_case else keyring.keyed_items())
    keys = keyring.show(list(page.rows))
    db().commit()
    listed = (Case.run_id == queue.run_id, Case.position.in_(item.position for item in page.rows))
    return render_template(
        "keys/index.html",
        queue=queue,
        criterion=keyring.criterion,
        criteria=keyable_criteria(queue),
        every_case=every_case,
        page=page,
        keys=keys,
        cases={case.position: case for case in db().scalars(select(Case).where(*listed))},
        partly_hidden=bool(keyring.hidden),
    )


@bp.get("/random")
@allow(Access.ADMIN)
def pick(queue_id: int) -> ResponseReturnValue:
    keyring = _keyring(queue_id)
    if item := keyring.pick_at_random():
        return _go(".case", keyring, item_id=item.id, then="random")
    flash("No case is left for you to key.")
    return _go(".index", keyring)


@bp.get("/<int:item_id>")
@allow(Access.ADMIN)
def case(queue_id: int, item_id: int) -> ResponseReturnValue:
    keyring = _keyring(queue_id)
    item = find_item(db(), keyring.queue, item_id)
    history = keyring.history(item)
    db().commit()
    return render_template(
        "keys/case.html",
        queue=keyring.queue,
        criterion=keyring.criterion,
        item=item,
        case=view_case(db(), keyring.queue, item, None),
        history=history,
        then=request.args.get("then", ""),
    )


@bp.post("/<int:item_id>")
@allow(Access.ADMIN)
def save(queue_id: int, item_id: int) -> ResponseReturnValue:
    keyring = _keyring(queue_id)
    item = find_item(db(), keyring.queue, item_id)
    verdict = None if text_of("value") == "remove" else text_of("value")
    keyring.set(item, verdict)
    db().commit()
    flash(f"Case {item.case_key} " + (f"is keyed as {verdict}." if verdict else "has no key."))
    if text_of("then") == "random":
        return _go(".pick", keyring)
    return _go(".index", keyring, show="all" if text_of("then") == "all" else None)


def _keyring(queue_id: int) -> Keyring:
    queue = queue_at(queue_id)
    criterion = request.values.get("criterion") or next(iter(keyable_criteria(queue)), "")
    return open_keyring(db(), queue, criterion, viewer(), blindfold())


def _go(endpoint: str, keyring: Keyring, **values: Any) -> ResponseReturnValue:
    address = url_for(endpoint, queue_id=keyring.queue.id, criterion=keyring.criterion, **values)
    return redirect(address, 303)
