"""What the adjudication page needs to set a case's labels beside each other."""

from collections.abc import Sequence
from typing import Any

from secondread.app.models import Label
from secondread.app.questions import Question, Shown
from secondread.app.queues.settings import QueueSettings

_ADOPT_KEYS = "zxvmlqwehg"


def side_by_side(settings: QueueSettings, labels: Sequence[Label]) -> dict[str, Any]:
    taken = {option.key for question in settings.questions for option in question.options}
    return {
        "adopt_keys": "".join(key for key in _ADOPT_KEYS if key not in taken),
        "skip_key": None if "s" in taken else "s",
        "differing": {one.name for one in settings.questions if _differ(one, labels)},
    }


def agreed_input(settings: QueueSettings, labels: Sequence[Label], shown: Shown) -> list[list[str]]:
    """What a resolver's form starts with, so that only what differs is left to answer."""
    return [_agreed(question, labels, shown) for question in settings.questions]


def _agreed(question: Question, labels: Sequence[Label], shown: Shown) -> list[str]:
    answers = [label.answers[question.name] for label in labels]
    answers = [answer for answer in answers if answer is not None]
    if not answers:
        return []
    # Here an empty input would be saved as an answer, so it starts as the labels' final value.
    if question.optional or isinstance(answers[0], list):
        return question.as_given(question.consensus(answers), shown)
    by_part = zip(*(question.as_given(answer, shown) for answer in answers), strict=True)
    return [texts[0] if len(set(texts)) == 1 else "" for texts in by_part]


def _differ(question: Question, labels: Sequence[Label]) -> bool:
    given = [label.answers[question.name] for label in labels]
    answers = list(filter(question.is_answer, given))
    return not question.optional and len(set(map(question.category, answers))) > 1


def everyones_spans(question: Question, labels: Sequence[Label]) -> list[dict[str, Any]]:
    """Each distinct span once, with the names of those who marked it, and whether all did."""
    names: dict[tuple[int, int, str], list[str]] = {}
    answered = sum(label.answers[question.name] is not None for label in labels)
    for label in labels:
        for mark in label.answers[question.name] or []:
            span = (mark["start"], mark["end"], mark["label"])
            names.setdefault(span, []).append(label.reviewer.name)
    return [
        {"start": start, "end": end, "label": name, "by": ", ".join(who)}
        | {"contested": len(who) < answered}
        for (start, end, name), who in sorted(names.items())
    ]
