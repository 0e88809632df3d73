"""The reasons that a reviewer gives with a fail."""

from collections.abc import Sequence

from secondread.app.errors import Refusal
from secondread.app.labels.case_state import Answers
from secondread.app.models import Queue
from secondread.app.projects import listed_reason
from secondread.app.queues.settings import settings_of


def reasons_offered(queue: Queue) -> list[str]:
    """The project's list, if the queue asks for a pass or fail on a single answer."""
    if queue.reasons and any(one.type == "verdict" for one in settings_of(queue).questions):
        return queue.reasons
    return []


def failed_criteria(queue: Queue, answers: Answers) -> list[str]:
    verdicts = (one.name for one in settings_of(queue).questions if one.type == "verdict")
    return [name for name in verdicts if answers.get(name) == "fail"]


def reasons_to_store(
    queue: Queue, answers: Answers, given: Sequence[str]
) -> list[list[str]] | None:
    """As `Label.reasons` holds them."""
    if not given:
        return None
    reasons = dict.fromkeys(listed_reason(queue.reasons, written) for written in given)
    failed = failed_criteria(queue, answers)
    if not failed:
        raise Refusal("A reason goes with a fail on a single answer, and this label has none.")
    return [[criterion, reason] for criterion in failed for reason in reasons]
