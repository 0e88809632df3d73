"""The answer form, which reviewers and resolvers share."""

from flask import redirect, request
from flask.typing import ResponseReturnValue

from app.errors import Refusal
from app.labelling.reading import Answers
from app.labelling.showing import cant_tell, parse_answers
from app.questions import CANT_TELL, Shown
from app.queues.rules import Rules
from app.web.context import from_htmx


def typed_answers(rules: Rules) -> list[list[str]]:
    """What the form holds for each question: the button pressed, or the question's own inputs."""
    if request.form.get("value") not in (None, CANT_TELL) and len(rules.questions) == 1:
        return [[request.form["value"]]]
    return [
        [
            text
            for part in question.parts
            for text in request.form.getlist(f"q{number}{part}") or [""]
        ]
        for number, question in enumerate(rules.questions)
    ]


def submitted_answers(rules: Rules, shown: Shown) -> Answers:
    if request.form.get("value") == CANT_TELL:
        return cant_tell(rules)
    return parse_answers(rules, typed_answers(rules), shown)


def as_typed(rules: Rules, answers: Answers, shown: Shown) -> list[list[str]]:
    return [question.as_given(answers[question.name], shown) for question in rules.questions]


def typed_fields(rules: Rules) -> list[tuple[str, str]]:
    """The questions' inputs that were filled in, as names and values."""
    names = [
        f"q{number}{part}"
        for number, question in enumerate(rules.questions)
        for part in question.parts
    ]
    return [(name, text) for name in names for text in request.form.getlist(name) if text]


def set_aside(rules: Rules) -> list[tuple[str, str]]:
    """The input that a can't tell does not store. The Undo form carries it, to bring it back."""
    return typed_fields(rules) if request.form.get("value") == CANT_TELL else []


def case_again(page: str, refusal: Refusal) -> ResponseReturnValue:
    """A case that comes back with a refusal on it. htmx shows no page that has an error status."""
    return page, 200 if from_htmx() else refusal.http_status


def leave_for(address: str) -> ResponseReturnValue:
    return ("", {"HX-Redirect": address}) if from_htmx() else redirect(address, 303)
