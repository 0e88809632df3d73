"""Labelling as the token's account, under the same leases and blindness as the review page."""

from dataclasses import asdict
from typing import Any

import orjson
from flask import Blueprint, request
from pydantic import Field

from secondread.app.errors import Conflict, Refusal
from secondread.app.files.image_marks import digests_in
from secondread.app.files.settings import Settings
from secondread.app.labels import record, resends
from secondread.app.labels.assignment import may_get_work
from secondread.app.labels.case_view import cant_tell, parse_answers, shown_to, view_case
from secondread.app.labels.reasons import reasons_offered
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.models import Item, Reviewer
from secondread.app.questions import CANT_TELL
from secondread.app.queues.settings import settings_of
from secondread.app.results.steps.progress import serve_next
from secondread.app.web.api import replies
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.shared.access import Access, allow, assigned_reviewer
from secondread.app.web.shared.context import db, viewer
from secondread.app.web.shared.image_addresses import image_url

bp = Blueprint("labelling", __name__, url_prefix="/queues/<int:queue_id>")


class NewLabel(Settings):
    item: int = Field(gt=0, le=LARGEST_INTEGER)
    value: Any = Field(
        description="The answer as shown, such as pass, 4, a, [pass, fail] or cant_tell. "
        "For several questions, an object of answers by question name."
    )
    note: str = ""
    reasons: list[str] = Field([], description="With a fail: why, from the project's list.")
    revision: bool = False


class LastLabel(Settings):
    item: int | None = Field(
        None,
        gt=0,
        le=LARGEST_INTEGER,
        description="The case that you mean, which makes a retry safe.",
    )


@bp.post("/next")
@allow(Access.REVIEWER)
@describe(replies.Work)
def next_case(queue_id: int) -> replies.NextWork:
    """Take the next case, or get again the one that you hold."""
    return _next_work(assigned_reviewer())


@bp.post("/labels")
@allow(Access.REVIEWER)
@describe(replies.Work, takes=NewLabel, status=201)
def add(queue_id: int) -> tuple[replies.NextWork, int]:
    """Label a case and take the next. A second label on the case is refused with 409."""
    reviewer = assigned_reviewer()
    body = json_body(NewLabel)
    queue = reviewer.queue
    settings = settings_of(reviewer.queue)
    names = [question.name for question in settings.questions]
    given = body.value if isinstance(body.value, dict) else dict.fromkeys(names[:1], body.value)
    if body.value == CANT_TELL:
        answers = cant_tell(settings)
    elif set(given) != set(names):
        raise Refusal(f"value: give an answer to each of {', '.join(names)}, and to nothing else.")
    else:
        shown = shown_to(db(), queue, body.item, reviewer.id)
        answers = parse_answers(settings, [_as_typed(given[name]) for name in names], shown)
    entry = record.Entry(
        reviewer=reviewer,
        item_id=body.item,
        answers=answers,
        note=body.note,
        reasons=body.reasons,
        revision=body.revision,
    )
    try:
        record.record(db(), queue, [entry], by=viewer())
    except record.AlreadyLabelled as refusal:
        raise Conflict(refusal.message, [_which_stands(entry)]) from None
    return _next_work(reviewer), 201


@bp.post("/undo")
@allow(Access.REVIEWER)
@describe(replies.Work, takes=LastLabel)
def undo(queue_id: int) -> replies.NextWork:
    """Take back your last label, within 60 seconds. The body is optional."""
    item_id = json_body(LastLabel).item if request.content_length else None
    resends.undo_once(db(), assigned_reviewer(), item_id)
    return _next_work(assigned_reviewer())


def _which_stands(entry: record.Entry) -> str:
    first = resends.standing_label(db(), entry.reviewer, entry.item_id)
    if first is None or record.says_the_same(first, entry):
        return "The label that stands is the same as this one."
    if not resends.may_replace(db(), entry.reviewer, first):
        remedy = "It is final."
    elif entry.reviewer.queue.is_measurement:
        remedy = "To replace it, undo it and send this one again."
    else:
        remedy = "To replace it, send this one again with revision: true."
    return f"The label that stands differs from this one. {remedy}"


def _as_typed(answer: Any) -> list[str]:
    if isinstance(answer, str):
        return [answer]
    if isinstance(answer, list) and all(isinstance(part, str) for part in answer):
        return answer
    return [] if answer is None else [orjson.dumps(answer).decode()]


def _next_work(reviewer: Reviewer) -> replies.NextWork:
    queue = reviewer.queue
    item = serve_next(db(), reviewer)
    return {
        "case": _case_to_label(reviewer, item) if item else None,
        "done": item is None and not may_get_work(db(), reviewer),
        "stopped": queue.stopped is not None,
        "labelled": reviewer.labelled,
        "rubric": queue.rubric,
        "reasons": reasons_offered(queue),
        "questions": [
            question.model_dump(mode="json") for question in settings_of(queue).questions
        ],
    }


def _case_to_label(reviewer: Reviewer, item: Item) -> replies.CaseToLabel:
    view = view_case(db(), reviewer.queue, item, reviewer.id)
    case = replies.CaseToLabel(
        item=item.id,
        id=view.key,
        input=view.input,
        expected=view.expected,
        answers=view.outputs,
        judged=list(map(asdict, view.judged)),
        contexts=view.contexts,
        steps=view.steps,
        metadata=view.metadata,
        images={},
    )
    case["images"] = {digest: image_url(digest) for digest in digests_in(case)}
    return case
