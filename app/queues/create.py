"""Opening a queue, by storing its draft."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Refusal
from secondread.app.models import (
    Account,
    Draw,
    Item,
    Queue,
    QueueKind,
    QueueStatus,
    Run,
    Sample,
    Source,
)
from secondread.app.models.bulk import in_chunks, tell_planner
from secondread.app.names import clean_name
from secondread.app.progress import report_progress
from secondread.app.queues.draft import Draft, DraftSample
from secondread.app.queues.history import log_event
from secondread.app.queues.item_rows import BATCH, add_draws, add_items
from secondread.app.queues.known_cases import add_carried
from secondread.app.queues.reserve import as_reserve
from secondread.app.queues.resolvers import NoResolver, check_resolver
from secondread.app.queues.reviewers import announce
from secondread.app.queues.settings import QueueSettings
from secondread.app.queues.strata import as_stored
from secondread.app.runs.suite import Suite

# For a queue with no name of its own, in words that a reviewer knows.
_KIND_NAMES = {
    QueueKind.MEASUREMENT: "Random sample",
    QueueKind.FLAGGED: "Flagged cases",
    QueueKind.ANNOTATION: "Annotation",
}


def open_queue(session: Session, draft: Draft, by: Account | None) -> Queue:
    """Store the draft, and commit."""
    spec = draft.spec
    suite = draft.suite
    settings = draft.settings
    if draft.source != Source.LOCAL:
        try:
            check_resolver(session, settings, draft.reviewers)
        except NoResolver:
            if not spec.open_without_resolver:
                raise
    usual_name = f"{_KIND_NAMES[spec.kind]}: {spec.criterion or _several(settings)}"
    if suite.baseline and len(settings.questions) == 1:
        usual_name += f" ({settings.question.type.replace('_', ' ')})"
    queue = Queue(
        project_id=suite.run.project_id,
        # Reviewers see the name, so it says nothing of the runs.
        name=clean_name(spec.name or usual_name[:120], "queue"),
        kind=spec.kind,
        source=draft.source,
        status=QueueStatus.OPENING,
        run=suite.run,
        baseline=suite.baseline,
        criterion=spec.criterion,
        question_type=settings.question.type if len(settings.questions) == 1 else None,
        settings=settings.model_dump_json(),
        rubric=spec.rubric,
        deadline=spec.deadline,
        budget=spec.budget,
        policy=spec.policy,
        check_judge=spec.check_judge,
        seed=draft.seed,
        samples=list(map(_sample_row, draft.samples)),
        created_by_id=by.id if by else None,
    )
    session.add(queue)
    session.flush()
    for start in range(0, len(draft.cases), BATCH):
        if start:
            session.commit()
            report_progress("cases put in the queue", start, len(draft.cases))
        add_items(session, queue, draft.cases[start : start + BATCH], draft.overlap)
    for sample, drafted in zip(queue.samples, draft.samples, strict=True):
        for number, draws in enumerate(in_chunks(drafted.draws, BATCH)):
            if number:
                session.commit()
                report_progress("cases noted in the sample", number * BATCH, len(drafted.draws))
            add_draws(session, sample, draws)
        for number, carried in enumerate(in_chunks(drafted.known.carried, BATCH)):
            if number:
                session.commit()
            add_carried(session, sample, carried)
    tell_planner(session, queue.item_count, Item, Draw)
    _check_not_deleted(session, suite)
    queue.status = QueueStatus.OPEN
    queue.reviewers = draft.reviewers
    # Which cases are known depends on the pick from each group, so voiding would be a second try.
    if not draft.cases or (suite.is_grouped and any(one.known for one in draft.samples)):
        queue.shown_at = clock.now()
    session.flush()
    log_event(session, queue, by, "opened", cases=queue.item_count, rubric=queue.rubric)
    if draft.cases:
        announce(session, queue.reviewers, "opened")
    session.commit()
    return queue


def _check_not_deleted(session: Session, suite: Suite) -> None:
    """The lock makes a deletion wait for this queue, and then take it too."""
    times = select(Run.deleted_at).where(Run.id.in_(run.id for run in suite.runs))
    if any(session.scalars(times.with_for_update(read=True)).all()):
        raise Refusal("The run was deleted while this queue was being opened.")


def _several(settings: QueueSettings) -> str:
    if settings.kind == QueueKind.MEASUREMENT:
        return ", ".join(question.name for question in settings.questions)
    return "several questions"


def _sample_row(drafted: DraftSample) -> Sample:
    return Sample(
        criterion=drafted.question.name,
        question_type=drafted.question.type,
        segment=drafted.segment and drafted.segment.as_json(),
        segment_digest=drafted.segment_digest,
        draw=drafted.plan.draw,
        strata=as_stored(drafted.plan.strata),
        first_round_size=drafted.plan.size,
        round=1,
        reserve=as_reserve(drafted.ahead) or None,
    )
