"""Resolving cases: the labels side by side, worst first."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import NotFound, Refusal
from secondread.app.labels.case_state import Answers
from secondread.app.labels.case_view import text_to_mark, view_case
from secondread.app.labels.items import standing_labels
from secondread.app.models import Item, Queue, Resolution
from secondread.app.questions.text import clean_text
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.queries import find_item
from secondread.app.queues.settings import QueueSettings, settings_of
from secondread.app.results.case_values import reviewed
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import resolutions
from secondread.app.web.review.answer_form import (
    as_typed,
    case_again,
    leave_for,
    set_aside,
    submitted_answers,
    typed_answers,
    typed_fields,
)
from secondread.app.web.review.side_by_side import agreed_input, everyones_spans, side_by_side
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, from_htmx, queue_at, viewer
from secondread.app.web.shared.forms import whole_number
from secondread.app.web.shared.once import repeatable

bp = Blueprint("adjudication", __name__, url_prefix="/queues/<int:queue_id>/resolve")
bp.add_app_template_global(everyones_spans)
bp.add_app_template_global(text_to_mark)


@bp.app_template_global()
def resolve_url(queue_id: int, item_id: int | None = None) -> str | None:
    """Where the viewer resolves that case, or the queue's next, unless they would be refused."""
    queue = queue_at(queue_id)
    item = db().get(Item, item_id) if item_id else None
    if item is None:
        waiting = resolutions.awaiting_for(queue, viewer(), blindfold()).limit(1)
        if not (resolutions.may_adjudicate(viewer(), queue) and db().scalar(waiting)):
            return None
        return url_for("adjudication.next_case", queue_id=queue.id)
    if not resolutions.may_resolve(db(), queue, item, viewer(), blindfold()):
        return None
    return url_for("adjudication.case", queue_id=queue.id, item_id=item.id)


@bp.get("")
@allow(Access.ADJUDICATOR)
def next_case(queue_id: int) -> ResponseReturnValue:
    return _worst_page(queue_at(queue_id), last=_own_resolution(whole_number("last")))


@bp.get("/<int:item_id>")
@allow(Access.ADJUDICATOR)
def case(queue_id: int, item_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    item = find_item(db(), queue, item_id)
    resolutions.check_resolver(db(), queue, item, viewer(), blindfold())
    return _page(queue, item)


@bp.post("/<int:item_id>")
@allow(Access.ADJUDICATOR)
@repeatable
def resolve(queue_id: int, item_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    hidden = blindfold()
    item = find_item(db(), queue, item_id)
    note = request.form.get("note", "")
    if item.resolution_id and not viewer().is_admin and not _own_resolution(item.resolution_id):
        return _overtaken(queue)
    resolutions.check_resolver(db(), queue, item, viewer(), hidden)
    seen = whole_number("replaces")
    asked = _asked_on_form(queue, item)
    if adopted := whole_number("start_from"):
        shown = view_case(db(), queue, item, None).shown
        given = as_typed(asked, _standing_answers(item, adopted), shown)
        return _page(
            queue, item, asked=asked, given=given, note=note, adopted=adopted, replaces=seen
        )
    typed: dict[str, Any] = {"asked": asked, "given": typed_answers(asked), "note": note}
    try:
        resolution = _save(queue, item, _chosen_answers(queue, item, asked), note)
    except resolutions.AlreadyResolved as refusal:
        db().rollback()
        if not resolutions.may_resolve(db(), queue, item, viewer(), hidden):
            return _overtaken(queue)
        return case_again(_page(queue, item, overtaken=True, **typed), refusal)
    except Refusal as refusal:
        db().rollback()
        if from_htmx():
            raise
        return case_again(_page(queue, item, refusal=refusal, replaces=seen, **typed), refusal)
    db().commit()
    keep_up(db(), queue)
    kept = set_aside(asked)
    if request.form.get("from") == "run" and not kept:
        flash(f"Case {item.case_key} is settled.")
        names: dict[str, Any] = {"project": queue.project.name, "run": queue.run.name}
        return leave_for(url_for("runs.case", position=item.position, **names))
    if kept or from_htmx():
        return _worst_page(queue, last=resolution, kept=kept)
    skipped = whole_number("skipped") or None
    return leave_for(url_for(".next_case", queue_id=queue_id, skipped=skipped, last=resolution.id))


@bp.post("/undo")
@allow(Access.ADJUDICATOR)
@repeatable
def undo(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    hidden = blindfold()
    resolution = _own_resolution(whole_number("last"))
    if resolution is None:
        raise NotFound("You have no such resolution.")
    item = find_item(db(), queue, resolution.item_id)
    resolutions.take_back(db(), queue, item, resolution)
    db().commit()
    keep_up(db(), queue)
    if not resolutions.may_resolve(db(), queue, item, viewer(), hidden):
        return _worst_page(queue, notice="Your last resolution was taken back.")
    settings = _asked(queue, item)
    given = as_typed(settings, resolution.answers, view_case(db(), queue, item, None).shown)
    if typed_fields(settings):
        given = typed_answers(settings)
    notice = "Taken back. Resolve this case again."
    return _page(queue, item, given=given, note=resolution.note, notice=notice)


def _own_resolution(resolution_id: int | None) -> Resolution | None:
    resolution = db().get(Resolution, resolution_id) if resolution_id else None
    return resolution if resolution and resolution.account_id == viewer().id else None


def _save(queue: Queue, item: Item, answers: Answers, note: str) -> Resolution:
    """Resolve the case. After a lost reply, the resolver's own resolution is there already."""
    lock_queue(db(), queue.id)
    seen = whole_number("replaces")
    if own := _own_resolution(item.resolution_id):
        with suppress(ValueError):
            if own.answers | answers == own.answers and own.note == clean_text(note):
                return own
        if request.form.get("replace") and own.id != seen:
            if resolutions.seconds_to_undo(own):
                resolutions.take_back(db(), queue, item, own)
            seen = item.resolution_id
    return resolutions.resolve(
        db(), queue, item, answers, by=viewer(), blindfold=blindfold(), note=note, replaces=seen
    )


def _overtaken(queue: Queue) -> ResponseReturnValue:
    """For a resolver who was second, and may not overrule the first."""
    refusal = resolutions.AlreadyResolved(
        "Someone else resolved that case first, so your answer was not saved."
    )
    return case_again(_worst_page(queue, refusal=refusal), refusal)


def _asked(queue: Queue, item: Item | None) -> QueueSettings:
    """Of several criteria, a resolver is asked those on which the reviewers differ."""
    settings = settings_of(queue)
    if item and settings.reads_apart:
        return settings.asking(resolutions.questions_to_resolve(db(), item))
    return settings


def _asked_on_form(queue: Queue, item: Item) -> QueueSettings:
    """A label may have come or gone since the page was drawn, and its answers are to that page."""
    settings = settings_of(queue)
    if settings.reads_apart and (names := request.form.getlist("asks")):
        return settings.asking(names)
    return _asked(queue, item)


def _chosen_answers(queue: Queue, item: Item, asked: QueueSettings) -> Answers:
    adopted = whole_number("adopt")
    if adopted is None:
        return submitted_answers(asked, view_case(db(), queue, item, None).shown)
    answers = _standing_answers(item, adopted)
    return {question.name: answers[question.name] for question in asked.questions}


def _standing_answers(item: Item, label_id: int) -> Answers:
    for label in standing_labels(db(), item):
        if label.id == label_id:
            return label.answers
    raise NotFound("That label no longer stands.")


def _worst_page(queue: Queue, **values: Any) -> str:
    """Skipped cases stay at the head of the line, and come round again after the last."""
    waiting = resolutions.awaiting_for(queue, viewer(), blindfold()).limit(1)
    free = waiting.where(~resolutions.open_elsewhere(viewer()))
    skipped = whole_number("skipped") or 0
    lock_queue(db(), queue.id)
    if item := db().scalar(free.offset(skipped)):
        return _page(queue, item, **values)
    if item := db().scalar(free):
        values |= {"skipped": 0, "notice": "Only cases that you skipped are left."}
    elif item := db().scalar(waiting.offset(skipped)) or db().scalar(waiting):
        values |= {"notice": "Only cases that another resolver has open are left."}
    return _page(queue, item, **values)


def _page(
    queue: Queue,
    item: Item | None,
    last: Resolution | None = None,
    asked: QueueSettings | None = None,
    **values: Any,
) -> str:
    """`last` is the resolution that the viewer has just made, which the page offers to undo."""
    if item:
        resolutions.hold(viewer(), item)
    db().commit()
    settings = asked or _asked(queue, item)
    review = reviewed(db(), [item.id])[0] if item else None
    case = view_case(db(), queue, item, None) if item else None
    usual: dict[str, Any] = {"given": None, "note": "", "notice": "", "adopted": None, "kept": []}
    usual |= {"skipped": whole_number("skipped") or 0, "replaces": item and item.resolution_id}
    usual |= {"overtaken": False}
    if case and review and review.resolution:
        usual["given"] = as_typed(settings, review.resolution.answers, case.shown)
        usual["note"] = review.resolution.note
    elif case and review:
        usual["given"] = agreed_input(settings, review.labels, case.shown)
    return render_template(
        "adjudication/_case.html" if from_htmx() else "adjudication/page.html",
        **(usual | values),
        **side_by_side(settings, review.labels if review else []),
        queue=queue,
        settings=settings,
        item=item,
        case=case,
        last=last,
        undo=resolutions.seconds_to_undo(last) if last and not last.taken_back_at else 0,
        review=review,
        awaiting=resolutions.awaiting_by_queue(db(), [queue], blindfold())[queue.id],
        blindfold=blindfold(),
    )
