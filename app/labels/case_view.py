"""A case as a reviewer sees it, and their answers as the workspace stores them."""

from collections import namedtuple
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from secondread.app.content.canonical import as_text
from secondread.app.content.masks import Mask
from secondread.app.errors import Refusal
from secondread.app.files.case_parts import Passage, Step
from secondread.app.labels.case_state import Answers, says_something
from secondread.app.labels.coin import candidate_first
from secondread.app.models import Case, Criterion, Item, Queue, Score
from secondread.app.models.prepared import Prepared
from secondread.app.questions import Shown
from secondread.app.queues.settings import QueueSettings, settings_of

SHOWN_COLUMNS = (Case.input, Case.expected, Case.fields, Case.output, Case.context, Case.steps)
_CASE = Prepared(
    select(*SHOWN_COLUMNS).where(
        Case.run_id == bindparam("run_id"), Case.position == bindparam("position")
    )
)
ShownCase = namedtuple("ShownCase", [column.key for column in SHOWN_COLUMNS])  # type: ignore[misc]


@dataclass(frozen=True)
class Judged:
    judge: str
    verdict: str
    reason: str | None


@dataclass(frozen=True)
class CaseView:
    """Holds nothing that the queue keeps from its reviewers."""

    key: str
    input: Any
    expected: Any
    # One answer, or A and B. A plain data set's is None.
    outputs: list[Any]
    # Of each answer.
    contexts: list[list[Passage]]
    steps: list[list[Step]]
    # The fields that the queue's `show` names.
    metadata: dict[str, Any]
    # Beside each answer, in a flagged queue.
    judged: list[Judged]
    shown: Shown


def view_case(session: Session, queue: Queue, item: Item, reviewer_id: int | None) -> CaseView:
    """An item as one reviewer sees it.

    With no reviewer, as for a resolver, the baseline is A and nothing is masked.
    """
    positions = [(queue.run_id, item.position)]
    if queue.baseline_id and item.baseline_position is not None:
        positions.append((queue.baseline_id, item.baseline_position))
    cases = [ShownCase(*_CASE.run(session, run_id=run, position=at)[0]) for run, at in positions]
    judged = [] if queue.is_blind else [_judged(session, queue, *place) for place in positions]
    return view_of(queue, item.id, item.case_key, cases, reviewer_id, judged)


def view_of(
    queue: Queue,
    item_id: int,
    key: str,
    cases: Sequence[Any],
    reviewer_id: int | None,
    judged: Sequence[Judged] = (),
) -> CaseView:
    """The view of a case whose rows are already loaded.

    `cases` has the `SHOWN_COLUMNS` of the candidate's case, and then of any baseline's.
    """
    # Always the candidate's, so that nothing but the answers changes with the coin.
    own = cases[0]
    settings = settings_of(queue)
    outputs = [case.output for case in cases]
    contexts = [case.context or [] for case in cases]
    steps = [case.steps or [] for case in cases]
    first = False
    if len(cases) > 1 and reviewer_id is not None and queue.baseline:
        first = candidate_first(queue, reviewer_id, item_id)
        mask = Mask([queue.run.name, queue.baseline.name], [own.input, own.expected])
        outputs = list(map(mask.answer, outputs))
        contexts = list(map(mask.records, contexts))
        steps = list(map(mask.records, steps))
    text = ""
    if settings.needs_text:
        text = text_to_mark(own.input, own.output)
    order = 1 if first else -1
    return CaseView(
        key=key,
        input=own.input,
        expected=own.expected,
        outputs=outputs[::order],
        contexts=contexts[::order],
        steps=steps[::order],
        metadata={name: own.fields[name] for name in settings.show if name in own.fields},
        judged=list(judged)[::order],
        shown=Shown(first, text),
    )


def text_to_mark(given: Any, output: Any) -> str:
    """What spans point into: the answer, or in a plain data set the input."""
    return as_text(given if output is None else output)


def shown_to(session: Session, queue: Queue, item_id: int, reviewer_id: int) -> Shown:
    """What `parse_answers` needs to know, reading the case only for a question that needs it."""
    if settings_of(queue).needs_text:
        item = session.get(Item, item_id)
        if item and item.queue_id == queue.id:
            return view_case(session, queue, item, reviewer_id).shown
    return Shown(bool(queue.baseline_id) and candidate_first(queue, reviewer_id, item_id))


def parse_answers(settings: QueueSettings, given: Sequence[Sequence[str]], shown: Shown) -> Answers:
    """From what was given for each question, in the queue's order."""
    answers = {}
    problems = []
    for question, texts in zip(settings.questions, given, strict=True):
        try:
            answers[question.name] = question.parse(texts, shown)
        except ValueError as error:
            problems.append(f"{question.name}: {error}")
    if problems:
        raise Refusal("The label was not saved.", problems)
    if all(question.optional for question in settings.questions) and not says_something(
        settings, answers
    ):
        raise Refusal("The label was not saved.", ["write something, or choose can't tell"])
    return answers


def cant_tell(settings: QueueSettings) -> Answers:
    return dict.fromkeys(question.name for question in settings.questions)


def describe_score(value: float | None, numeric: bool) -> str:
    if value is None:
        return "not scored"
    return f"{value:g}" if numeric else "pass" if value else "fail"


def _judged(session: Session, queue: Queue, run_id: int, position: int) -> Judged:
    run = queue.baseline if queue.baseline and run_id == queue.baseline_id else queue.run
    criterion = run.criterion(queue.criterion)
    judged = judged_by(session, criterion, position)
    # Two runs may have had different judges, whose names would tell A from B.
    return replace(judged, judge="the judge") if queue.baseline_id else judged


def judged_by(session: Session, criterion: Criterion | None, position: int) -> Judged:
    score = session.get(Score, (criterion.id, position)) if criterion else None
    judge = criterion.judge_label if criterion else "the judge"
    verdict = describe_score(score.value if score else None, bool(criterion and criterion.numeric))
    return Judged(judge, verdict, score.reason if score else None)
