"""The answer form, which reviewers and resolvers share."""

from flask import request

from app.labelling.reading import Answers
from app.labelling.showing import cant_tell, parse_answers
from app.questions import CANT_TELL, Shown
from app.queues.rules import Rules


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
