"""Resolving cases: the labels side by side, worst first."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app import adjudication
from app.errors import NotFound, Refusal
from app.labelling.items import standing_labels
from app.labelling.reading import Answers
from app.labelling.showing import view_case
from app.models import Item, Queue
from app.queues.finding import find_item
from app.queues.rules import rules_of
from app.results.cases import reviewed
from app.web.access import Access, allow
from app.web.answering import as_typed, submitted_answers, typed_answers
from app.web.context import blindfold, db, from_htmx, queue_at, viewer
from app.web.forms import whole_number
from app.web.side_by_side import side_by_side

bp = Blueprint("adjudication", __name__, url_prefix="/queues/<int:queue_id>/resolve")


@bp.get("")
@allow(Access.ADJUDICATOR)
def next_case(queue_id: int) -> ResponseReturnValue:
    return _worst_page(queue_at(queue_id))


@bp.get("/<int:item_id>")
@allow(Access.ADJUDICATOR)
def case(queue_id: int, item_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    item = find_item(db(), queue, item_id)
    adjudication.check_resolver(db(), queue, item, viewer(), blindfold())
    return _page(queue, item)


@bp.post("/<int:item_id>")
@allow(Access.ADJUDICATOR)
def resolve(queue_id: int, item_id: int) -> ResponseReturnValue:
    queue, hidden = queue_at(queue_id), blindfold()
    item, note = find_item(db(), queue, item_id), request.form.get("note", "")
    adjudication.check_resolver(db(), queue, item, viewer(), hidden)
    if adopted := whole_number("start_from"):
        shown = view_case(db(), queue, item, None).shown
        given = as_typed(rules_of(queue), _standing_answers(item, adopted), shown)
        seen = whole_number("replaces")
        return _page(queue, item, given=given, note=note, adopted=adopted, replaces=seen)
    try:
        answers, replaces = _chosen_answers(queue, item), whole_number("replaces")
        adjudication.resolve(
            db(), queue, item, answers, by=viewer(), blindfold=hidden, note=note, replaces=replaces
        )
    except Refusal as refusal:
        db().rollback()
        if from_htmx():
            raise
        page = _page(queue, item, given=typed_answers(rules_of(queue)), note=note, refusal=refusal)
        return page, refusal.http_status
    db().commit()
    if from_htmx():
        return _worst_page(queue)
    if request.form.get("from") == "run":
        flash(f"Case {item.case_key} is settled.")
        names = {"project": queue.project.name, "run": queue.run.name}
        return redirect(url_for("runs.case", position=item.position, **names), 303)  # type: ignore[arg-type]
    skipped = whole_number("skipped") or None
    return redirect(url_for(".next_case", queue_id=queue_id, skipped=skipped), 303)


def _chosen_answers(queue: Queue, item: Item) -> Answers:
    adopted = whole_number("adopt")
    if adopted is None:
        return submitted_answers(rules_of(queue), view_case(db(), queue, item, None).shown)
    return _standing_answers(item, adopted)


def _standing_answers(item: Item, label_id: int) -> Answers:
    for label in standing_labels(db(), item):
        if label.id == label_id:
            return label.answers
    raise NotFound("That label no longer stands.")


def _worst_page(queue: Queue) -> str:
    """Skipped cases stay at the head of the line, and come round again after the last."""
    worst = adjudication.awaiting_for(queue, viewer(), blindfold()).limit(1)
    skipped = whole_number("skipped") or 0
    if (item := db().scalar(worst.offset(skipped))) or not skipped:
        return _page(queue, item)
    item = db().scalar(worst)
    notice = "Only cases that you skipped are left." if item else ""
    return _page(queue, item, skipped=0, notice=notice)


def _page(queue: Queue, item: Item | None, **values: object) -> str:
    review = reviewed(db(), [item.id])[0] if item else None
    usual: dict[str, object] = {"given": None, "note": "", "notice": "", "adopted": None}
    usual |= {"skipped": whole_number("skipped") or 0, "replaces": item and item.resolution_id}
    return render_template(
        "adjudication/_case.html" if from_htmx() else "adjudication/page.html",
        **(usual | values),
        **side_by_side(rules_of(queue), review.labels if review else []),
        queue=queue,
        rules=rules_of(queue),
        item=item,
        case=view_case(db(), queue, item, None) if item else None,
        review=review,
        awaiting=adjudication.awaiting_by_queue(db(), [queue], blindfold())[queue.id],
        blindfold=blindfold(),
    )
