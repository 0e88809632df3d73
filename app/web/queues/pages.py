"""A queue's page for admins, and what they can change there."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from secondread.app.accounts.queries import active_accounts
from secondread.app.errors import Refusal
from secondread.app.labels import shortage
from secondread.app.labels.stranded_samples import stranding_of
from secondread.app.models import Event, Item, Label, Queue, Retraction
from secondread.app.queues.known_cases import known_in, origins_of
from secondread.app.queues.settings import criteria_of, settings_of
from secondread.app.queues.stops import stop_sentence
from secondread.app.queues.strata import BandKind, strata_of
from secondread.app.results.case_values import reviewed
from secondread.app.results.heavy_statistics import statistic
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import queue_changes, resolutions, rounds, steps
from secondread.app.review.closing_effects import closing_effects
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, queue_at, viewer
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import day, page_of, text_of, whole_number
from secondread.app.web.shared.long_work import long_if
from secondread.app.wording import counted

bp = Blueprint("queues", __name__, url_prefix="/queues/<int:queue_id>")
AWAITING_SHOWN = 10


@bp.get("")
@allow(Access.ADMIN)
def show(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    keep_up(db(), queue)
    visible = resolutions.awaiting(queue).where(blindfold().shows_item()).limit(AWAITING_SHOWN)
    contested = reviewed(db(), [item.id for item in db().scalars(visible)])
    stranding = stranding_of(db(), queue)
    return render_template(
        "queues/show.html",
        **_agreement(queue),
        settings=settings_of(queue),
        strata={sample: strata_of(sample) for sample in queue.samples},
        origins={sample: origins_of(db(), sample) for sample in queue.samples},
        carried=known_in(queue, BandKind.CARRIED),
        tied=known_in(queue, BandKind.TIED),
        next_round_adds=rounds.next_round_adds(queue),
        awaiting=resolutions.awaiting_by_queue(db(), [queue], blindfold())[queue.id],
        contested=sorted(contested, key=lambda case: case.item.agreement or 0),
        stranding=stranding,
        stop=stop_sentence(queue),
        accounts=active_accounts(db()),
        coverage_counts=shortage.coverage_counts(db(), queue),
        unfillable=0 if stranding else shortage.unfillable(db(), queue),
    )


@bp.get("/agreement")
@allow(Access.ADMIN)
def agreement(queue_id: int) -> ResponseReturnValue:
    """The part of the queue's page that fills in when the worker has computed it."""
    values = _agreement(queue_at(queue_id))
    return render_template("queues/_agreement.html", **values, on=request.args.get("criterion"))


def _agreement(queue: Queue) -> dict[str, object]:
    hidden = blindfold().reason_to_hide(queue)
    figures = None if hidden else statistic(db(), queue, "agreement")
    return {"queue": queue, "hidden": hidden, "agreement": figures}


@bp.get("/history")
@allow(Access.ADMIN)
def history(queue_id: int) -> ResponseReturnValue:
    events = select(Event).where(Event.queue_id == queue_id).order_by(Event.id.desc())
    page = page_of(events.options(joinedload(Event.account)))
    return render_template("queues/history.html", queue=queue_at(queue_id), page=page)


@bp.get("/history/labels")
@allow(Access.ADMIN)
def labels(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    # Paging through a queue whose every case is hidden would read all of it to show nothing.
    hidden = blindfold().reason if queue in blindfold().queues else None
    every = select(Label).join(Item).where(Label.queue_id == (0 if hidden else queue_id))
    every = every.where(blindfold().shows_item()).order_by(Label.id.desc())
    page = page_of(every.options(joinedload(Label.item), joinedload(Label.reviewer)))
    undone = select(Retraction).where(Retraction.label_id.in_(label.id for label in page.rows))
    taken_back = {one.label_id: one.created_at for one in db().scalars(undone)}
    return render_template(
        "queues/labels.html", queue=queue, page=page, taken_back=taken_back, hidden=hidden
    )


@bp.get("/settings")
@allow(Access.ADMIN)
def settings(queue_id: int) -> ResponseReturnValue:
    return render_template("queues/settings.html", queue=queue_at(queue_id))


@bp.post("/settings")
@allow(Access.ADMIN)
def save_settings(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    try:
        queue_changes.set_deadline(db(), queue, day("deadline"), viewer())
        queue_changes.correct_rubric(db(), queue, text_of("rubric"), viewer())
        for number, name in enumerate(criteria_of(queue)):
            if (field := f"rubric_of_{number}") in request.form:
                queue_changes.correct_rubric(db(), queue, text_of(field), viewer(), of=name)
    except Refusal as refusal:
        return form_again("queues/settings.html", refusal, queue=queue)
    return _done(queue_id, "Saved.")


@bp.get("/close")
@allow(Access.ADMIN)
def ask_to_close(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    effects = closing_effects(db(), queue, blind=blindfold().hides_queue(queue))
    return render_template("queues/close.html", queue=queue, effects=effects)


@bp.post("/close")
@allow(Access.ADMIN)
def close(queue_id: int) -> ResponseReturnValue:
    if not text_of("confirmed"):
        return redirect(url_for(".ask_to_close", queue_id=queue_id), 303)
    queue_changes.close(db(), queue_at(queue_id), viewer())
    return _done(queue_id, "Closed. Its labels still count.")


@bp.post("/void")
@allow(Access.ADMIN)
def void(queue_id: int) -> ResponseReturnValue:
    queue_changes.void(db(), queue_at(queue_id), viewer())
    return _done(queue_id, "Voided. It counts nowhere.")


@bp.post("/extend")
@allow(Access.ADMIN)
@long_if(sizes.draws_from_large_run, "Drawing more cases")
def extend(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    added = rounds.extend(db(), queue, whole_number("round") or queue.round + 1, viewer())
    return _done(queue_id, f"Drew {counted(added, 'more case')} for round {queue.round}.")


@bp.post("/resume")
@allow(Access.ADMIN)
@long_if(sizes.draws_from_large_run, "Drawing more cases")
def resume(queue_id: int) -> ResponseReturnValue:
    queue = queue_at(queue_id)
    steps.resume(db(), queue, whole_number("budget"), viewer())
    keep_up(db(), queue)
    return _done(queue_id, "It stays stopped." if queue.stopped else "It goes on.")


@bp.post("/reviewers")
@allow(Access.ADMIN)
@long_if(sizes.rereads_large_queue, "Adding the reviewer")
def add_reviewer(queue_id: int) -> ResponseReturnValue:
    reviewer = queue_changes.add_reviewer(db(), queue_at(queue_id), text_of("name"), viewer())
    return _done(queue_id, f"{reviewer.name} is now a reviewer.")


@bp.post("/reviewers/<int:reviewer_id>/remove")
@allow(Access.ADMIN)
@long_if(sizes.rereads_large_queue, "Removing the reviewer")
def remove_reviewer(queue_id: int, reviewer_id: int) -> ResponseReturnValue:
    queue_changes.remove_reviewer(db(), queue_at(queue_id), reviewer_id, viewer())
    return _done(queue_id, "Removed. Their labels stay.")


@bp.post("/reviewers/<int:reviewer_id>/quota")
@allow(Access.ADMIN)
def set_quota(queue_id: int, reviewer_id: int) -> ResponseReturnValue:
    queue_changes.set_quota(db(), queue_at(queue_id), reviewer_id, whole_number("quota"), viewer())
    return _done(queue_id, "The quota is changed.")


def _done(queue_id: int, message: str) -> ResponseReturnValue:
    db().commit()
    flash(message)
    return redirect(url_for(".show", queue_id=queue_id), 303)
