"""What a reviewer sees: their queues, one case at a time, and their own labels."""

from typing import Any
from zlib import crc32

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import contains_eager, joinedload

from secondread.app import clock
from secondread.app.errors import Conflict, Forbidden, NotFound, Refusal
from secondread.app.labels import availability, record, resends
from secondread.app.labels.assignment import may_get_work
from secondread.app.labels.case_view import shown_to, view_case
from secondread.app.labels.reasons import failed_criteria, reasons_offered
from secondread.app.limits import LARGEST_INTEGER, UNDO_WINDOW
from secondread.app.models import Item, Label, Queue, QueueStatus, Reviewer
from secondread.app.projects import all_projects
from secondread.app.questions import Shown
from secondread.app.queues.queries import find_item, workspace_queues
from secondread.app.queues.settings import settings_of
from secondread.app.results.steps.progress import serve_next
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
from secondread.app.web.shared.access import Access, allow, assigned_reviewer
from secondread.app.web.shared.context import blindfold, db, from_htmx, viewer
from secondread.app.web.shared.forms import whole_number
from secondread.app.web.shared.security import reuse_csrf_token

bp = Blueprint("reviewer", __name__)
HISTORY_PAGE = 50
TAKEN_BACK = "Taken back. Label this case again."


@bp.get("/")
@allow(Access.SIGNED_IN)
def home() -> ResponseReturnValue:
    assigned = db().scalars(
        select(Reviewer)
        .join(Queue)
        .options(contains_eager(Reviewer.queue))
        .where(Reviewer.account_id == viewer().id, Reviewer.active)
        .where(Queue.status != QueueStatus.VOID, ~Queue.deleted)
        .order_by(Queue.id.desc())
    )
    work = [
        (one, availability.cases_left(one) if availability.has_work(db(), one) else 0)
        for one in assigned.all()
    ]
    waiting = db().scalars(workspace_queues().where(resolutions.HAS_CASES_WAITING))
    queues = [queue for queue in waiting if resolutions.may_adjudicate(viewer(), queue)]
    awaiting = resolutions.awaiting_by_queue(db(), queues, blindfold() if queues else None)
    resolvable = [(queue, awaiting[queue.id]) for queue in queues if awaiting[queue.id]]
    has_work = any(left or one.queue.grows_by_itself for one, left in work)
    if viewer().is_admin and not has_work and not resolvable and "all" not in request.args:
        first, *others = all_projects(db())
        return redirect(
            url_for("projects.index") if others else url_for("overview.show", project=first.name)
        )
    return render_template("review/home.html", work=work, resolvable=resolvable)


@bp.get("/queues/<int:queue_id>/review")
@allow(Access.REVIEWER)
def review(queue_id: int) -> ResponseReturnValue:
    return _next_case(assigned_reviewer())


@bp.post("/queues/<int:queue_id>/labels")
@allow(Access.REVIEWER)
def submit_label(queue_id: int) -> ResponseReturnValue:
    reviewer = _form_reviewer()
    reuse_csrf_token()
    try:
        notice = _save(_submitted_entry(reviewer))
    except record.AlreadyLabelled as refusal:
        return _label_again(reviewer, refusal)
    except Refusal as refusal:
        if from_htmx():
            raise
        return _label_again(reviewer, refusal)
    kept = set_aside(settings_of(reviewer.queue))
    if kept or (from_htmx() and "revision" not in request.form):
        return _next_case(reviewer, notice=notice, kept=kept)
    db().commit()
    if notice:
        flash(notice)
    return leave_for(url_for(".review", queue_id=queue_id))


@bp.post("/queues/<int:queue_id>/undo")
@allow(Access.REVIEWER)
def undo(queue_id: int) -> ResponseReturnValue:
    reviewer = _form_reviewer()
    label = resends.undo_once(db(), reviewer, whole_number("last"))
    item = serve_next(db(), reviewer)
    settings = settings_of(reviewer.queue)
    typed = {"given": typed_answers(settings)} if typed_fields(settings) else {}
    if item and item.id == label.item_id:
        return _case_response(reviewer, item, label, notice=TAKEN_BACK, **typed)
    if label.replaces_id and _may_see(reviewer, label.item):
        notice = "Your revision was taken back, so the label before it stands."
        return _case_response(reviewer, label.item, label, notice=notice, revision=True, **typed)
    return _case_response(reviewer, item, notice="Your last label was taken back.")


@bp.get("/queues/<int:queue_id>/labels")
@allow(Access.REVIEWER)
def history(queue_id: int) -> ResponseReturnValue:
    reviewer = assigned_reviewer()
    own = select(Label).where(Label.reviewer_id == reviewer.id, Label.standing)
    if before := request.args.get("before", type=int):
        own = own.where(Label.id < min(before, LARGEST_INTEGER))
    newest = own.options(joinedload(Label.item)).order_by(Label.id.desc()).limit(HISTORY_PAGE)
    labels = db().scalars(newest).all()
    settings = settings_of(reviewer.queue)
    rows = [(label, Shown(bool(label.candidate_first))) for label in labels]
    older = labels[-1].id if len(labels) == HISTORY_PAGE else None
    return render_template(
        "review/history.html", queue=reviewer.queue, settings=settings, rows=rows, older=older
    )


@bp.get("/queues/<int:queue_id>/labels/<int:label_id>")
@allow(Access.REVIEWER)
def revise(queue_id: int, label_id: int) -> ResponseReturnValue:
    reviewer = assigned_reviewer()
    label = db().get(Label, label_id)
    if label is None or label.reviewer_id != reviewer.id or not label.standing:
        raise NotFound("You have no such label in this queue.")
    if reviewer.queue.is_measurement or not reviewer.queue.is_open:
        raise Conflict("Labels in a measurement queue, or in a closed one, are final.")
    if not _may_see(reviewer, label.item):
        raise blindfold().refusal()
    return _case_response(reviewer, label.item, label, revision=True)


def _may_see(reviewer: Reviewer, item: Item) -> bool:
    return reviewer.queue.is_blind or not blindfold().hides_item(db(), item)


def _form_reviewer() -> Reviewer:
    """The viewer, unless the page was drawn for someone else who used this browser."""
    reviewer = assigned_reviewer()
    if whole_number("reviewer") not in (None, reviewer.id):
        raise Forbidden(f"Not saved: this page is not for {reviewer.name}, who is signed in now.")
    return reviewer


def _submitted_entry(reviewer: Reviewer) -> record.Entry:
    queue = reviewer.queue
    item_id = request.form.get("item", 0, type=int)
    if not 0 < item_id <= LARGEST_INTEGER:
        raise NotFound("This queue did not draw that case.")
    answers = submitted_answers(settings_of(queue), shown_to(db(), queue, item_id, reviewer.id))
    note = request.form.get("note", "")
    return record.Entry(
        reviewer=reviewer,
        item_id=item_id,
        answers=answers,
        note=note,
        # A tick that was left on when the answer turned out to pass is no reason.
        reasons=request.form.getlist("reason") if failed_criteria(queue, answers) else (),
        revision="revision" in request.form,
    )


def _save(entry: record.Entry) -> str:
    """Record the entry, and give what the reviewer must be told about it, if anything."""
    reviewer = entry.reviewer
    try:
        record.record(db(), reviewer.queue, [entry], by=viewer())
    except record.CaseFull:
        return "That answer was not saved: while you were away, others finished the case."
    except record.AlreadyLabelled:
        first = resends.standing_label(db(), reviewer, entry.item_id)
        if first is None or record.says_the_same(first, entry):
            return "That answer was already saved."
        # Without this sign it may be the older of the two, held up on its way.
        if not request.form.get("replace"):
            raise
        try:
            resends.replace_label(db(), first, entry, viewer())
        except record.CaseFull:
            raise record.AlreadyLabelled("The case has gone to another reviewer.") from None
        return "Your first answer to that case had been saved. The new one replaces it."
    return ""


def _label_again(reviewer: Reviewer, refusal: Refusal) -> ResponseReturnValue:
    """The case with what was typed, and beside it any label of theirs that is in the way."""
    db().rollback()
    item_id = request.form.get("item", 0, type=int)
    first = (
        resends.standing_label(db(), reviewer, item_id) if 0 < item_id <= LARGEST_INTEGER else None
    )
    if first is None and item_id != reviewer.held_item_id:
        raise refusal
    item = find_item(db(), reviewer.queue, item_id)
    if not _may_see(reviewer, item):
        raise refusal
    revision = "revision" in request.form
    in_the_way = None if revision else first
    page = _case_response(
        reviewer,
        item,
        given=typed_answers(settings_of(reviewer.queue)),
        note=request.form.get("note", ""),
        ticked=request.form.getlist("reason"),
        revision=revision,
        refusal=None if in_the_way and isinstance(refusal, record.AlreadyLabelled) else refusal,
        first=in_the_way,
        replaceable=in_the_way and resends.may_replace(db(), reviewer, in_the_way),
    )
    return case_again(page, refusal)


def _next_case(reviewer: Reviewer, notice: str = "", **values: Any) -> str:
    """Commit, and show the next case. One that an undo brought back has its input, however late."""
    held = reviewer.held_item_id
    item = serve_next(db(), reviewer)
    undone = resends.taken_back(db(), reviewer, item.id) if item and item.id == held else None
    notice = notice or (TAKEN_BACK if undone else "")
    return _case_response(reviewer, item, undone, notice=notice, **values)


def _seconds_to_undo(reviewer: Reviewer) -> float:
    if reviewer.last_label_at is None or not resends.may_undo(db(), reviewer):
        return 0
    return (reviewer.last_label_at + UNDO_WINDOW - clock.now()).total_seconds()


def _case_response(
    reviewer: Reviewer, item: Item | None, earlier: Label | None = None, **values: Any
) -> str:
    queue = reviewer.queue
    settings = settings_of(reviewer.queue)
    case = view_case(db(), queue, item, reviewer.id) if item else None
    usual: dict[str, Any] = {"given": None, "note": "", "notice": "", "revision": False}
    usual |= {"kept": [], "first": None, "replaceable": False}
    usual |= {"reasons": reasons_offered(queue), "ticked": []}
    if case and earlier:
        usual |= {"given": as_typed(settings, earlier.answers, case.shown), "note": earlier.note}
        usual["ticked"] = earlier.reason_names
    rubric_version = str(crc32((queue.rubric + queue.settings).encode()))
    return render_template(
        "review/_case.html" if from_htmx() else "review/page.html",
        **(usual | values),
        reviewer=reviewer,
        queue=queue,
        settings=settings,
        item=item,
        case=case,
        left=availability.cases_left(reviewer),
        waiting=item is None and may_get_work(db(), reviewer),
        undo=_seconds_to_undo(reviewer),
        rubric_version=rubric_version,
        rubric_changed=from_htmx() and request.form.get("rubric") != rubric_version,
    )
