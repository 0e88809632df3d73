"""What a system gives for a case: its answer, and perhaps its context and steps."""

from typing import Any, NamedTuple

from secondread.app.files.case_checks import storage_fault
from secondread.app.files.case_parts import as_passages, as_steps
from secondread.app.files.records import CaseRecord
from secondread.app.retries import CallError


class Answer(NamedTuple):
    output: Any
    context: Any = None
    steps: Any = None


def answer_in(reply: Any) -> Answer:
    """An object of `output` with `context` or `steps` is taken apart. All else is the answer."""
    has_parts = isinstance(reply, dict) and {"output"} < reply.keys() <= set(Answer._fields)
    return Answer(**reply) if has_parts else Answer(reply)


def checked_answer(answer: Answer) -> Answer:
    """With its context and steps in the shapes that are stored."""
    if answer.output is None:
        raise CallError("The system gave no answer (None or null)")
    if fault := storage_fault(CaseRecord("", None, **answer._asdict())):
        raise CallError(f"The answer {fault}")
    try:
        return Answer(answer.output, as_passages(answer.context), as_steps(answer.steps))
    except ValueError as error:
        raise CallError(f"The answer's steps cannot be read: {error}") from error
