"""Going through a local sample's cases, or its splits. Each answer is committed as it is given."""

from sqlalchemy.orm import Session

from app import adjudication
from app.cli.output import say
from app.cli.review_screen import Screen, Undo, part
from app.errors import Conflict
from app.labelling.items import standing_labels
from app.labelling.recording import AlreadyLabelled, Entry, record, undo
from app.labelling.showing import view_case
from app.models import Queue, Reviewer
from app.queues import local
from app.queues.rules import rules_of


def label_cases(
    session: Session, screen: Screen, reviewer: Reviewer, items: list[int], *, second_opinion: bool
) -> None:
    """Until there are none left, or Quit is raised."""
    queue, to_do = reviewer.queue, items[::-1]
    try:
        while to_do and (item := local.take(session, reviewer, to_do[-1])):
            # Someone in another terminal may have got there first.
            if not (item.wanted or second_opinion):
                to_do.pop()
                continue
            title = f"Case {queue.item_count - len(to_do) + 1:,} of {queue.item_count:,}"
            try:
                given = screen.ask(title, view_case(session, queue, item, reviewer.id))
                record(session, queue, [Entry(reviewer, item.id, given.answers, given.note)])
            except Undo:
                to_do += _take_back(session, reviewer)
            except AlreadyLabelled as refusal:
                say(f"Not saved: {refusal.message}")
                to_do.pop()
            else:
                to_do.pop()
            session.commit()
            if not to_do and screen.wants_last_back():
                to_do += _take_back(session, reviewer)
                session.commit()
    finally:
        session.rollback()
        if not to_do:
            # The judge's report comes next, and no label may change in the light of it.
            reviewer.undoable_item_id = None
            session.commit()
        local.take(session, reviewer, None)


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
    question, splits = rules_of(queue).question, session.scalars(adjudication.awaiting(queue)).all()
    for number, item in enumerate(splits, 1):
        said = "\n".join(
            f"{one.reviewer.name}: {question.describe(one.answers[question.name])}  {one.note}"
            for one in standing_labels(session, item)
        )
        view, given = view_case(session, queue, item, None), None
        while given is None:
            try:
                given = screen.ask(f"Split {number} of {len(splits)}", view, part("Labels", said))
            except Undo:
                say("A resolution cannot be taken back.")
        local.settle(session, queue, item, given.answers, name, given.note)
        session.commit()
