"""The answer form, which reviewers and resolvers share."""

from flask import redirect, request
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.labels.case_state import Answers
from secondread.app.labels.case_view import cant_tell, parse_answers
from secondread.app.questions import CANT_TELL, Shown
from secondread.app.queues.settings import QueueSettings
from secondread.app.web.shared.context import from_htmx


def typed_answers(settings: QueueSettings) -> list[list[str]]:
    """What the form holds for each question: the button pressed, or the question's own inputs."""
    if request.form.get("value") not in (None, CANT_TELL) and len(settings.questions) == 1:
        return [[request.form["value"]]]
    return [
        [
            text
            for part in question.parts
            for text in request.form.getlist(f"q{number}{part}") or [""]
        ]
        for number, question in enumerate(settings.questions)
    ]


def submitted_answers(settings: QueueSettings, shown: Shown) -> Answers:
    if request.form.get("value") == CANT_TELL:
        return cant_tell(settings)
    return parse_answers(settings, typed_answers(settings), shown)


def as_typed(settings: QueueSettings, answers: Answers, shown: Shown) -> list[list[str]]:
    """A resolution may leave questions out, and those are blank."""
    return [
        question.as_given(answers[question.name], shown) if question.name in answers else []
        for question in settings.questions
    ]


def typed_fields(settings: QueueSettings) -> list[tuple[str, str]]:
    """The questions' inputs that were filled in, as names and values."""
    names = [
        f"q{number}{part}"
        for number, question in enumerate(settings.questions)
        for part in question.parts
    ]
    return [(name, text) for name in names for text in request.form.getlist(name) if text]


def set_aside(settings: QueueSettings) -> list[tuple[str, str]]:
    """The input that a can't tell does not store. The Undo form carries it, to bring it back."""
    return typed_fields(settings) if request.form.get("value") == CANT_TELL else []


def case_again(page: str, refusal: Refusal) -> ResponseReturnValue:
    """A case that comes back with a refusal on it. htmx shows no page that has an error status."""
    return page, 200 if from_htmx() else refusal.http_status


def leave_for(address: str) -> ResponseReturnValue:
    return ("", {"HX-Redirect": address}) if from_htmx() else redirect(address, 303)
