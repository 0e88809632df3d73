from itertools import islice
from typing import Any

from flask import Blueprint
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from secondread.app.files.settings import Settings
from secondread.app.models import Queue
from secondread.app.projects import find_project
from secondread.app.queues.queries import queues_of
from secondread.app.queues.spec import QueueSpec, SampleSize
from secondread.app.results.exports import label_rows
from secondread.app.results.planning import needed_queue
from secondread.app.results.steps.goals import draft_for_policy
from secondread.app.results.steps.progress import keep_up, start_queue
from secondread.app.review import queue_changes, rounds, steps
from secondread.app.review.closing_effects import closing_effects
from secondread.app.review.queue_description import describe_queue
from secondread.app.web.api import replies
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.queues import exports
from secondread.app.web.results.agreement import report_of
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, queue_at, viewer
from secondread.app.web.shared.forms import page_of, this_url, whole_number
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("queues", __name__)
LABELS_A_PAGE = 1_000


class Resumption(Settings):
    budget: SampleSize | None = None


class Extension(Settings):
    round: int = Field(ge=2, le=30)


class _OnRun(BaseModel):
    run: object = None


def _names_large_run(project: str) -> bool:
    run = json_body(_OnRun).run
    return sizes.reads_large_run(project, str(run))


@bp.get("/projects/<project>/queues")
@allow(Access.ADMIN)
@describe(replies.Queues, query={"page": "From 1. Or follow `next`."})
def index(project: str) -> dict[str, Any]:
    """List a project's queues, newest first."""
    page = page_of(queues_of(find_project(db(), project)), 20)
    return {"queues": list(map(describe_queue, page.rows)), "next": page.next_url}


@bp.post("/projects/<project>/queues")
@allow(Access.ADMIN)
@describe(replies.OpenedQueue, takes=QueueSpec, status=201)
@long_if(_names_large_run, "Opening the queue")
def open_(project: str) -> tuple[dict[str, Any], int]:
    """Open a queue. The body has the keys of a queue file."""
    found = find_project(db(), project)
    draft = draft_for_policy(db(), found, json_body(QueueSpec), blindfold=blindfold())
    return _opened(start_queue(db(), draft, viewer()), draft.notices)


@bp.post("/projects/<project>/queues/needed")
@allow(Access.ADMIN)
@describe(replies.OpenedQueue, takes=needed_queue.QueueFor, status=201)
@long_if(_names_large_run, "Opening the queue")
def open_needed(project: str) -> tuple[dict[str, Any], int]:
    """Open the one queue that the policy needs on a run. With none needed, it answers 409."""
    found = find_project(db(), project)
    wanted = json_body(needed_queue.QueueFor)
    return _opened(*needed_queue.open_needed(db(), found, wanted, viewer()))


def _opened(queue: Queue, notices: list[str]) -> tuple[dict[str, Any], int]:
    return {**describe_queue(queue), "notices": notices}, 201


@bp.get("/queues/<int:queue_id>")
@allow(Access.ADMIN)
@describe(replies.Queue)
def show(queue_id: int) -> dict[str, Any]:
    """Read a queue's settings and progress."""
    queue = queue_at(queue_id)
    keep_up(db(), queue)
    return describe_queue(queue)


@bp.post("/queues/<int:queue_id>/resume")
@allow(Access.ADMIN)
@describe(replies.Queue, takes=Resumption)
@long_if(sizes.draws_from_large_run, "Drawing more cases")
def resume(queue_id: int) -> dict[str, Any]:
    """Have a queue that runs until decided go on, under today's policy or a higher budget."""
    steps.resume(db(), queue_at(queue_id), json_body(Resumption).budget, viewer())
    return show(queue_id)


@bp.post("/queues/<int:queue_id>/extend")
@allow(Access.ADMIN)
@describe(replies.Queue, takes=Extension)
@long_if(sizes.draws_from_large_run, "Drawing more cases")
def extend(queue_id: int) -> dict[str, Any]:
    """Draw a measurement sample up to a later round."""
    rounds.extend(db(), queue_at(queue_id), json_body(Extension).round, viewer())
    db().commit()
    return show(queue_id)


@bp.get("/queues/<int:queue_id>/close")
@allow(Access.ADMIN)
@describe(replies.ClosingEffects)
def effects_of_closing(queue_id: int) -> dict[str, Any]:
    """Read what closing a queue would cost. It changes nothing."""
    queue = queue_at(queue_id)
    return {"effects": closing_effects(db(), queue, blind=blindfold().hides_queue(queue))}


@bp.post("/queues/<int:queue_id>/close")
@allow(Access.ADMIN)
@describe(replies.ClosedQueue)
def close(queue_id: int) -> dict[str, Any]:
    """Close a queue for good. Its labels still count."""
    effects = effects_of_closing(queue_id)
    queue_changes.close(db(), queue_at(queue_id), viewer())
    db().commit()
    return {**show(queue_id), **effects}


@bp.get("/queues/<int:queue_id>/labels")
@allow(Access.ADMIN)
@describe(replies.Labels, query={"after": "A label_id. Or follow `next`."})
def labels(queue_id: int) -> dict[str, Any]:
    """List a queue's labels, oldest first, with the columns of its export."""
    queue = queue_at(queue_id)
    blindfold().check_whole_queue(queue)
    columns, rows = label_rows(db(), queue, after=whole_number("after") or 0)
    page = [dict(zip(columns, row, strict=True)) for row in islice(rows, LABELS_A_PAGE)]
    more = len(page) == LABELS_A_PAGE
    return {"labels": page, "next": this_url(after=page[-1]["label_id"]) if more else None}


@bp.get(f"/queues/<int:queue_id>/export{exports.FILE}")
@allow(Access.ADMIN)
@describe(gives_type="*/*", query={"content": "true adds each case's input, answer and the rest."})
def export(queue_id: int, what: str, file_format: str) -> ResponseReturnValue:
    """Download every label, the standing ones, or each case's final value."""
    return exports.export(queue_id, what, file_format)


@bp.get("/queues/<int:queue_id>/agreement")
@allow(Access.ADMIN)
@describe(replies.Agreement)
def agreement(queue_id: int) -> dict[str, Any]:
    """Read how far the reviewers agree. Ask again while the status is pending."""
    return report_of(queue_at(queue_id))
