"""Labelling as the token's account, under the same leases and blindness as the review page."""

from dataclasses import asdict
from typing import Any

import orjson
from flask import Blueprint
from pydantic import Field

from app.errors import Refusal
from app.files.settings import Settings
from app.labelling import availability, recording
from app.labelling.serving import claim_next
from app.labelling.showing import cant_tell, parse_answers, shown_to, view_case
from app.models import Reviewer
from app.questions import CANT_TELL
from app.queues.rules import rules_of
from app.web.access import Access, allow, assigned_reviewer
from app.web.api import replies
from app.web.api.bodies import json_body
from app.web.api.described import describe
from app.web.context import db, viewer

bp = Blueprint("labelling", __name__, url_prefix="/queues/<int:queue_id>")


class NewLabel(Settings):
    item: int = Field(gt=0, lt=2**31)
    value: Any = Field(
        description="The answer as shown, such as pass, 4, a, [pass, fail] or cant_tell. "
        "For several questions, an object of answers by question name."
    )
    note: str = ""
    revision: bool = False


@bp.post("/next")
@allow(Access.REVIEWER)
@describe(replies.Work)
def next_case(queue_id: int) -> dict[str, Any]:
    """Take the next case, or get again the one that you hold."""
    return _next_work(assigned_reviewer())


@bp.post("/labels")
@allow(Access.REVIEWER)
@describe(replies.Work, takes=NewLabel, status=201)
def add(queue_id: int) -> tuple[dict[str, Any], int]:
    """Label a case and take the next. A second label on the case is refused with 409."""
    reviewer, body = assigned_reviewer(), json_body(NewLabel)
    queue, rules = reviewer.queue, rules_of(reviewer.queue)
    names = [question.name for question in rules.questions]
    given = body.value if isinstance(body.value, dict) else dict.fromkeys(names[:1], body.value)
    if body.value == CANT_TELL:
        answers = cant_tell(rules)
    elif set(given) != set(names):
        raise Refusal(f"value: give an answer to each of {', '.join(names)}, and to nothing else.")
    else:
        shown = shown_to(db(), queue, body.item, reviewer.id)
        answers = parse_answers(rules, [_as_typed(given[name]) for name in names], shown)
    entry = recording.Entry(reviewer, body.item, answers, body.note, body.revision)
    recording.record(db(), queue, [entry], by=viewer())
    return _next_work(reviewer), 201


@bp.post("/undo")
@allow(Access.REVIEWER)
@describe(replies.Work)
def undo(queue_id: int) -> dict[str, Any]:
    """Take back your last label, within 60 seconds."""
    recording.undo(db(), assigned_reviewer())
    return _next_work(assigned_reviewer())


def _as_typed(answer: Any) -> list[str]:
    if isinstance(answer, str):
        return [answer]
    if isinstance(answer, list) and all(isinstance(part, str) for part in answer):
        return answer
    return [] if answer is None else [orjson.dumps(answer).decode()]


def _next_work(reviewer: Reviewer) -> dict[str, Any]:
    queue, item, case = reviewer.queue, claim_next(db(), reviewer), None
    db().commit()
    if item:
        view = view_case(db(), queue, item, reviewer.id)
        case = {"item": item.id, "id": view.key, "input": view.input, "expected": view.expected}
        case |= {"answers": view.outputs, "judged": list(map(asdict, view.judged))}
    return {
        "case": case,
        "done": item is None and not availability.has_work(db(), reviewer),
        "labelled": reviewer.labelled,
        "rubric": queue.rubric,
        "questions": [question.model_dump(mode="json") for question in rules_of(queue).questions],
    }
