"""Which earlier labels stand for a new sample's cases.

Nothing here looks at what a label says. If fails, splits or can't tells were read again while
passes were kept, every release would get a second chance that only helps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, exists, func, or_, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.limits import UNDO_WINDOW
from secondread.app.models import (
    Case,
    Criterion,
    Event,
    Item,
    ItemValue,
    Label,
    Queue,
    QueueKind,
    Reviewer,
    Run,
    Sample,
    Source,
)
from secondread.app.models.bulk import in_chunks
from secondread.app.queues.history import RUBRIC_CORRECTED
from secondread.app.queues.reviewers import person_of
from secondread.app.queues.settings import QueueSettings, settings_of
from secondread.app.queues.spec import QueueSpec
from secondread.app.runs.suite import Suite, SuiteCase


@dataclass(frozen=True)
class Terms:
    """What a new queue asks of a label on one criterion."""

    source: Source
    # Of that criterion alone.
    settings: QueueSettings
    rubric: str
    reviewers: Sequence[Reviewer]
    # No older label is carried.
    since: datetime | None = None


def terms_of(
    session: Session,
    spec: QueueSpec,
    suite: Suite,
    source: Source,
    settings: QueueSettings,
    reviewers: Sequence[Reviewer],
) -> Terms:
    """On the suite's criterion."""
    return Terms(
        source=source,
        settings=settings.apart[suite.criterion or ""],
        rubric=spec.rubric,
        reviewers=reviewers,
        since=first_scored(session, suite) if spec.check_judge else None,
    )


def carried_items(
    session: Session, suite: Suite, cases: Sequence[SuiteCase], terms: Terms
) -> dict[str, int]:
    """By case id, the item of an earlier queue that has the case's labels.

    The first reading stands, so reading a case again and again cannot improve what is carried.
    """
    queues = [queue for queue in _labelled_queues(session, suite, terms) if _asked(queue, terms)]
    if not queues:
        return {}
    by_key = {case.key: case for case in cases}
    carried: dict[str, int] = {}
    for queue in queues:
        same = {
            key: item_id
            for item_id, key, *identities in session.execute(_finished_items(session, queue, terms))
            if (case := by_key.get(key)) and key not in carried
            if identities == [case.identity, case.baseline_identity]
        }
        for key in _shown_otherwise(session, queue.run, suite.run, list(same), terms.settings.show):
            del same[key]
        carried |= same
    return carried


def first_scored(session: Session, suite: Suite) -> datetime | None:
    """When the project first stored scores by the judge of this suite's criterion."""
    criterion = suite.run.criterion(suite.criterion)
    if criterion is None or criterion.deterministic:
        return None
    if not (criterion.judge and criterion.judge_version):
        return suite.run.created_at
    alike = {key: getattr(criterion, key) for key in ("name", "judge", "judge_version")}
    uses = select(Criterion.run_id).filter_by(**alike)
    first = select(func.min(Run.created_at)).where(Run.project_id == suite.run.project_id)
    return session.scalar(first.where(Run.id.in_(uses)))


def _labelled_queues(session: Session, suite: Suite, terms: Terms) -> Sequence[Queue]:
    """Oldest first. A local name or a vendor's annotator is not the member of that name."""
    query = select(Queue).filter_by(
        project_id=suite.run.project_id, kind=QueueKind.MEASUREMENT, source=terms.source
    )
    query = query.where(
        Queue.label_count > 0, Queue.samples.any(Sample.criterion == suite.criterion)
    )
    same = (Case.run_id == suite.run.id, Case.key == Item.case_key, Case.identity == Item.identity)
    shares_an_answer = exists().where(Item.queue_id == Queue.id, exists().where(*same))
    return session.scalars(query.where(shares_an_answer).order_by(Queue.id)).all()


def _asked(queue: Queue, terms: Terms) -> bool:
    """Whether the queue asked the same, of as many people or more."""
    wanted = terms.settings
    had = settings_of(queue).apart[wanted.question.name]
    return (
        _words(had.question.model_dump()) == _words(wanted.question.model_dump())
        and _words(queue.rubric) == _words(terms.rubric)
        and set(had.show) == set(wanted.show)
        and had.majority == wanted.majority
        and had.due >= wanted.due
        and had.needed >= wanted.needed
    )


def _words(content: Any) -> Any:
    """A form and a file break the lines of one rubric differently."""
    if isinstance(content, dict):
        return {key: _words(value) for key, value in content.items()}
    return content.split() if isinstance(content, str) else content


def _finished_items(session: Session, queue: Queue, terms: Terms) -> Select[*tuple[Any, ...]]:
    """Items that had all their labels, can't tells included, and only labels that qualify."""
    value = and_(ItemValue.item_id == Item.id, ItemValue.question == terms.settings.question.name)
    labels = func.count(Label.id)
    return (
        select(Item.id, Item.case_key, Item.identity, Item.baseline_identity)
        .join(ItemValue, value)
        .join(Label, and_(Label.item_id == Item.id, Label.standing))
        .where(Item.queue_id == queue.id, Item.id.not_in(_undoable(session, queue)))
        .group_by(Item.id)
        .having(or_(labels >= Item.required_annotations, func.min(ItemValue.wanted) == 0))
        .having(labels == labels.filter(*_qualifies(session, queue, terms)))
    )


def _qualifies(session: Session, queue: Queue, terms: Terms) -> Iterator[ColumnElement[bool]]:
    # A local sample names nobody: whoever brings labels is its reviewer.
    people = set(map(person_of, terms.reviewers or queue.reviewers))
    yield Label.reviewer_id.in_([one.id for one in queue.reviewers if person_of(one) in people])
    corrections = select(func.max(Event.created_at))
    corrected = session.scalar(corrections.filter_by(queue_id=queue.id, action=RUBRIC_CORRECTED))
    for moment in (corrected, terms.since):
        if moment:
            yield Label.created_at >= moment


def _undoable(session: Session, queue: Queue) -> list[int]:
    """Whoever can still take a label back could do so after seeing what it decides."""
    if not queue.is_open:
        return []
    recent = Reviewer.last_label_at >= clock.now() - UNDO_WINDOW
    last = select(Reviewer.undoable_item_id).where(Reviewer.queue_id == queue.id, recent)
    return [item_id for item_id in session.scalars(last) if item_id]


def _shown_otherwise(
    session: Session, before: Run, now: Run, keys: list[str], show: Sequence[str]
) -> Iterator[str]:
    """The cases whose shown metadata differs between the two runs."""

    def shown(run: Run, chunk: Sequence[str]) -> dict[str, list[Any]]:
        rows = select(Case.key, Case.fields).where(Case.run_id == run.id, Case.key.in_(chunk))
        return {key: list(map(fields.get, show)) for key, fields in session.execute(rows)}

    if show and before is not now:
        for chunk in in_chunks(keys):
            had = shown(before, chunk)
            yield from (key for key, fields in shown(now, chunk).items() if fields != had[key])
