"""Going through a local sample's cases, or its splits. Each answer is committed as it is given."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from secondread.app.cli.output import say
from secondread.app.cli.review.screen import Screen, Undo, part
from secondread.app.errors import Conflict
from secondread.app.labels.case_state import Answers
from secondread.app.labels.case_view import view_case
from secondread.app.labels.items import standing_labels
from secondread.app.labels.record import AlreadyLabelled, Entry, record, undo
from secondread.app.labels.resends import taken_back
from secondread.app.models import Item, Queue, Resolution, Reviewer
from secondread.app.questions import Question
from secondread.app.queues.settings import settings_of
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import local_samples, resolutions


def label_cases(
    session: Session, screen: Screen, reviewer: Reviewer, items: list[int], *, second_opinion: bool
) -> None:
    """Until there are none left, or Quit is raised."""
    queue = reviewer.queue

    def up_to_date(known: list[int]) -> list[int]:
        """A sample that runs until decided may have grown or stopped with the last label."""
        if not queue.until_decided:
            return known
        keep_up(session, queue)
        left = local_samples.items_to_label(session, queue, reviewer, second_opinion=second_opinion)
        return left[::-1]

    to_do = items[::-1]
    try:
        while to_do and (item := local_samples.take(session, reviewer, to_do[-1])):
            # Someone in another terminal may have got there first.
            if not (item.wanted or second_opinion):
                to_do.pop()
                continue
            title = f"Case {queue.item_count - len(to_do) + 1:,} of {queue.item_count:,}"
            if queue.until_decided:
                title = f"Case {reviewer.labelled + 1:,}"
            try:
                undone = taken_back(session, reviewer, item.id)
                view = view_case(session, queue, item, reviewer.id)
                given = screen.ask(title, view, note=undone.note if undone else "")
                entry = Entry(reviewer, item.id, given.answers, given.note, given.reasons)
                record(session, queue, [entry])
            except Undo:
                to_do += _take_back(session, reviewer)
            except AlreadyLabelled as refusal:
                say(f"Not saved: {refusal.message}")
                to_do.pop()
            else:
                to_do.pop()
            session.commit()
            to_do = up_to_date(to_do)
            if not to_do and screen.wants_last_back():
                to_do += _take_back(session, reviewer)
                session.commit()
                to_do = up_to_date(to_do)
    finally:
        session.rollback()
        if not to_do:
            # The judge's report comes next, and no label may change in the light of it.
            reviewer.undoable_item_id = None
            session.commit()
        local_samples.take(session, reviewer, None)


def _take_back(session: Session, reviewer: Reviewer) -> list[int]:
    try:
        label = undo(session, reviewer)
    except Conflict as refusal:
        session.rollback()
        say(refusal.message)
        return []
    say("Took back your last label.")
    return [label.item_id]


def resolve_splits(session: Session, screen: Screen, queue: Queue, name: str) -> None:
    splits = session.scalars(resolutions.awaiting(queue)).all()
    done = 0
    note = ""
    while done < len(splits):
        item = splits[done]
        asked = settings_of(queue).asking(resolutions.questions_to_resolve(session, item)).questions
        said = "\n".join(
            f"{one.reviewer.name}: {_in_words(asked, one.answers)}  {one.note}"
            for one in standing_labels(session, item)
        )
        title = f"Split {done + 1} of {len(splits)}"
        view = view_case(session, queue, item, None)
        try:
            given = screen.ask(title, view, part("Labels", said), note, asked)
        except Undo:
            wants_back = True
        else:
            local_samples.settle(session, queue, item, given.answers, name, given.note)
            session.commit()
            done += 1
            wants_back = done == len(splits) and screen.wants_last_back()
        note = ""
        if wants_back and not done:
            say("There is nothing to undo.")
        elif wants_back and (undone := _unresolve(session, queue, splits[done - 1])):
            done -= 1
            note = undone.note


def _in_words(questions: Sequence[Question], answers: Answers) -> str:
    return ", ".join(question.describe(answers[question.name]) for question in questions)


def _unresolve(session: Session, queue: Queue, item: Item) -> Resolution | None:
    resolution = session.get_one(Resolution, item.resolution_id)
    try:
        resolutions.take_back(session, queue, item, resolution)
    except Conflict as refusal:
        session.rollback()
        say(refusal.message)
        return None
    session.commit()
    say("Took back your last resolution.")
    return resolution
