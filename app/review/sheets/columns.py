"""How each type of question is asked in a column, and read back from a cell."""

import re
from collections.abc import Sequence
from itertools import product

from secondread.app.files.cells import is_missing, quoted
from secondread.app.labels.case_state import Answers
from secondread.app.names import folded
from secondread.app.questions import Question, Shown
from secondread.app.questions.multi_choice import MultiChoice
from secondread.app.questions.paired_verdict import PairedVerdict
from secondread.app.questions.score import Score
from secondread.app.queues.settings import QueueSettings

CANT_TELL = "can't tell"
MOST_POINTS_LISTED = 101

_VERDICTS = ("pass", "fail", CANT_TELL)
_SIDE = re.compile(r"\s*(?:([ab])\b[\s:=]*)?(.*)", re.IGNORECASE | re.DOTALL)


def drop_down(question: Question) -> list[str]:
    """Empty where the answer is typed."""
    if isinstance(question, PairedVerdict):
        return [f"A {a} / B {b}" for a, b in product(_VERDICTS, repeat=2)]
    if isinstance(question, Score):
        low, high = question.scale
        if question.step != 1 or high - low >= MOST_POINTS_LISTED:
            return []
        return [*(f"{low + step:.10g}" for step in range(int(high - low) + 1)), CANT_TELL]
    if isinstance(question, MultiChoice) or not question.options:
        return []
    names = [
        option.value if question.type == "verdict" else option.label for option in question.options
    ]
    return [*names, CANT_TELL]


def how_to_answer(question: Question) -> str:
    if isinstance(question, PairedVerdict):
        return "pass, fail or can't tell for each answer, as in “A pass / B fail”"
    if isinstance(question, Score):
        ends = zip(question.scale, (question.min_label, question.max_label), strict=True)
        low, high = (f"{point:g} ({label})" if label else f"{point:g}" for point, label in ends)
        number = "whole number" if question.step == 1 else "number"
        return f"a {number} from {low} to {high}, or can't tell"
    if isinstance(question, MultiChoice):
        names = "; ".join(option.label for option in question.options)
        return f"any of these with ; between them, or none, or can't tell: {names}"
    return f"one of: {', '.join(drop_down(question))}" if question.options else "any text"


def read_answers(settings: QueueSettings, cells: Sequence[str], shown: Shown) -> Answers:
    """Read the answers in a row's cells. A ValueError names each cell that cannot be read."""
    answers = {}
    problems = []
    for question, column, cell in zip(
        settings.questions, settings.value_columns, cells, strict=True
    ):
        try:
            answers[question.name] = question.parse(
                _given(question, _or_blank(question, cell)), shown
            )
        except ValueError as error:
            problems.append(f"{column}: {error}")
    if problems:
        raise ValueError("; ".join(problems))
    return answers


def is_unanswered(questions: Sequence[Question], cells: Sequence[str]) -> bool:
    """Whether a row has only blanks and words such as NULL, of which none answers its question."""
    if not all(map(is_missing, cells)):
        return False
    answered = [one for one, cell in zip(questions, cells, strict=False) if _or_blank(one, cell)]
    # Any word is an answer in free text, so the other questions decide, if there are any.
    has_others = any(one.type != "text" for one in questions)
    return all(one.type == "text" and has_others for one in answered)


def _or_blank(question: Question, cell: str) -> str:
    """A word such as N/A is a blank, unless the question has it as an answer."""
    if cell and is_missing(cell):
        try:
            question.parse(_given(question, cell), Shown(False))
        except ValueError:
            return ""
    return cell


def _given(question: Question, cell: str) -> list[str]:
    if not cell and not question.optional:
        raise ValueError("an answer is needed, because others in the row are filled in")
    if isinstance(question, PairedVerdict):
        return _both_verdicts(cell)
    if isinstance(question, MultiChoice):
        is_label = any(folded(label.name) == "none" for label in question.labels)
        return [] if folded(cell) == "none" and not is_label else re.split("[;\n]", cell)
    return [cell]


def _both_verdicts(cell: str) -> list[str]:
    if re.fullmatch(r"[pfc] ?[pfc]", cell, re.IGNORECASE):
        return [cell[0], cell[-1]]
    parts = [found for part in re.split("[/,;|\n]", cell) if (found := _SIDE.fullmatch(part))]
    sides = "".join(part[1] or "-" for part in parts).lower()
    if sides not in ("ab", "ba", "--"):
        raise ValueError(f"{quoted(cell)} is not a verdict on each answer, like 'A pass / B fail'")
    return [part[2] for part in (reversed(parts) if sides == "ba" else parts)]
