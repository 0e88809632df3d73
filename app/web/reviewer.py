"""What a reviewer sees: their queues, one case at a time, and their own labels."""

from typing import Any
from zlib import crc32

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import contains_eager, joinedload

from app import adjudication
from app.errors import Conflict, NotFound, Refusal
from app.labelling import availability, recording
from app.labelling.serving import claim_next
from app.labelling.showing import shown_to, view_case
from app.models import Item, Label, Queue, QueueStatus, Reviewer
from app.projects import all_projects
from app.questions import Shown
from app.queues.finding import find_item, workspace_queues
from app.queues.rules import rules_of
from app.web.access import Access, allow, assigned_reviewer
from app.web.answering import as_typed, submitted_answers, typed_answers
from app.web.context import blindfold, db, from_htmx, viewer

bp = Blueprint("reviewer", __name__)
HISTORY_PAGE = 50


@bp.get("/")
@allow(Access.SIGNED_IN)
def home() -> ResponseReturnValue:
    assigned = db().scalars(
        select(Reviewer)
        .join(Queue)
        .options(contains_eager(Reviewer.queue))
        .where(Reviewer.account_id == viewer().id, Reviewer.active)
        .where(Queue.status != QueueStatus.VOID)
        .order_by(Queue.id.desc())
    )
    work = [
        (one, availability.cases_left(one) if availability.has_work(db(), one) else 0)
        for one in assigned.all()
    ]
    every = db().scalars(workspace_queues())
    queues = [queue for queue in every if adjudication.may_adjudicate(viewer(), queue)]
    awaiting = adjudication.awaiting_by_queue(db(), queues, blindfold() if queues else None)
    resolvable = [(queue, awaiting[queue.id]) for queue in queues if awaiting[queue.id]]
    if viewer().is_admin and not work and not resolvable and "all" not in request.args:
        first, *others = all_projects(db())
        return redirect(
            url_for("projects.index") if others else url_for("projects.runs", project=first.name)
        )
    return render_template("review/home.html", work=work, resolvable=resolvable)


@bp.get("/queues/<int:queue_id>/review")
@allow(Access.REVIEWER)
def review(queue_id: int) -> ResponseReturnValue:
    reviewer = assigned_reviewer()
    item = claim_next(db(), reviewer)
    db().commit()
    return _case_response(reviewer, item)


@bp.post("/queues/<int:queue_id>/labels")
@allow(Access.REVIEWER)
def submit_label(queue_id: int) -> ResponseReturnValue:
    reviewer, notice = assigned_reviewer(), ""
    try:
        entry = _submitted_entry(reviewer)
        recording.record(db(), reviewer.queue, [entry], by=viewer())
    except recording.AlreadyLabelled:
        which = "That answer" if "revision" in request.form else "Your first answer to that case"
        notice = f"{which} was already saved."
    except recording.CaseFull:
        notice = "That answer was not saved: while you were away, others finished the case."
    except Refusal as refusal:
        return _label_again(reviewer, refusal)
    following = claim_next(db(), reviewer)
    db().commit()
    if not from_htmx():
        if notice:
            flash(notice)
        return redirect(url_for(".review", queue_id=queue_id), 303)
    return _case_response(reviewer, following, notice=notice)


@bp.post("/queues/<int:queue_id>/undo")
@allow(Access.REVIEWER)
def undo(queue_id: int) -> ResponseReturnValue:
    reviewer = assigned_reviewer()
    label = recording.undo(db(), reviewer)
    item = claim_next(db(), reviewer)
    db().commit()
    if item is None or item.id != label.item_id:
        return _case_response(reviewer, item, notice="Your last label was taken back.")
    return _case_response(reviewer, item, label, notice="Taken back. Label this case again.")


@bp.get("/queues/<int:queue_id>/labels")
@allow(Access.REVIEWER)
def history(queue_id: int) -> ResponseReturnValue:
    reviewer = assigned_reviewer()
    own = select(Label).where(Label.reviewer_id == reviewer.id, Label.standing)
    if before := request.args.get("before", type=int):
        own = own.where(Label.id < min(before, 2**31 - 1))
    newest = own.options(joinedload(Label.item)).order_by(Label.id.desc()).limit(HISTORY_PAGE)
    labels, rules = db().scalars(newest).all(), rules_of(reviewer.queue)
    rows = [
        (label, as_typed(rules, label.answers, Shown(bool(label.candidate_first))))
        for label in labels
    ]
    older = labels[-1].id if len(labels) == HISTORY_PAGE else None
    return render_template(
        "review/history.html", queue=reviewer.queue, rules=rules, rows=rows, older=older
    )


@bp.get("/queues/<int:queue_id>/labels/<int:label_id>")
@allow(Access.REVIEWER)
def revise(queue_id: int, label_id: int) -> ResponseReturnValue:
    reviewer, label = assigned_reviewer(), db().get(Label, label_id)
    if label is None or label.reviewer_id != reviewer.id or not label.standing:
        raise NotFound("You have no such label in this queue.")
    if reviewer.queue.is_measurement or not reviewer.queue.is_open:
        raise Conflict("Labels in a measurement queue, or in a closed one, are final.")
    if not reviewer.queue.is_blind and blindfold().hides_item(db(), label.item):
        raise blindfold().refusal()
    return _case_response(reviewer, label.item, label, revision=True)


def _submitted_entry(reviewer: Reviewer) -> recording.Entry:
    queue, item_id = reviewer.queue, request.form.get("item", 0, type=int)
    if not 0 < item_id < 2**31:
        raise NotFound("This queue did not draw that case.")
    answers = submitted_answers(rules_of(queue), shown_to(db(), queue, item_id, reviewer.id))
    note = request.form.get("note", "")
    return recording.Entry(reviewer, item_id, answers, note, "revision" in request.form)


def _label_again(reviewer: Reviewer, refusal: Refusal) -> ResponseReturnValue:
    """Without JavaScript, the page has to come back with what was typed."""
    db().rollback()
    item_id = request.form.get("item", type=int)
    if from_htmx() or item_id is None or item_id != reviewer.held_item_id:
        raise refusal
    item = find_item(db(), reviewer.queue, item_id)
    if not reviewer.queue.is_blind and blindfold().hides_item(db(), item):
        raise refusal
    typed = typed_answers(rules_of(reviewer.queue))
    page = _case_response(
        reviewer, item, given=typed, note=request.form.get("note", ""), refusal=refusal
    )
    return page, refusal.http_status


def _case_response(
    reviewer: Reviewer, item: Item | None, earlier: Label | None = None, **values: Any
) -> str:
    queue, rules = reviewer.queue, rules_of(reviewer.queue)
    case = view_case(db(), queue, item, reviewer.id) if item else None
    if case and earlier:
        values |= {"given": as_typed(rules, earlier.answers, case.shown), "note": earlier.note}
    rubric_version = str(crc32(queue.rubric.encode()))
    return render_template(
        "review/_case.html" if from_htmx() else "review/page.html",
        **{"given": None, "note": "", "notice": "", "revision": False, **values},
        reviewer=reviewer,
        queue=queue,
        rules=rules,
        item=item,
        case=case,
        left=availability.cases_left(reviewer),
        waiting=item is None and availability.has_work(db(), reviewer),
        can_undo=availability.can_undo(reviewer),
        rubric_version=rubric_version,
        rubric_changed=from_htmx() and request.form.get("rubric") != rubric_version,
    )
