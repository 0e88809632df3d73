"""What an admin can change on a queue that is open. Each change goes into its history."""

from datetime import date

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.accounts.queries import find_account
from secondread.app.errors import Conflict, NotFound, Refusal
from secondread.app.labels import leases
from secondread.app.labels.items import reread_items
from secondread.app.models import Account, Item, Label, Queue, QueueStatus, Reviewer, Source
from secondread.app.names import folded
from secondread.app.questions.base import MAX_RUBRIC_LENGTH
from secondread.app.queues.history import RUBRIC_CORRECTED, log_event
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.reviewers import announce, new_reviewer
from secondread.app.queues.settings import QueueSettings, settings_of


def close(session: Session, queue: Queue, by: Account | None) -> None:
    """The queue takes no more labels, and what it has still counts."""
    _lock_open(session, queue)
    queue.status = QueueStatus.CLOSED
    queue.closed_at = clock.now()
    queue.shown_at = queue.shown_at or queue.closed_at
    _route_unfilled(session, queue)
    log_event(session, queue, by, "closed")


def void(session: Session, queue: Queue, by: Account | None) -> None:
    _lock_open(session, queue)
    if queue.shown_at:
        raise Conflict(
            "This queue's cases have been shown or exported, so it stays on the record. "
            "You can close it."
        )
    queue.status = QueueStatus.VOID
    queue.closed_at = clock.now()
    log_event(session, queue, by, "voided")


def correct_rubric(
    session: Session, queue: Queue, rubric: str, by: Account | None, *, of: str | None = None
) -> None:
    """The queue's rubric, or that `of` one of its questions."""
    if len(rubric) > MAX_RUBRIC_LENGTH:
        raise Refusal(f"The rubric is longer than {MAX_RUBRIC_LENGTH:,} characters.")
    _lock_open(session, queue)
    if of is None and rubric != queue.rubric:
        queue.rubric = rubric
        log_event(session, queue, by, RUBRIC_CORRECTED, rubric=rubric)
    elif of is not None and rubric != settings_of(queue).question_named(of).rubric:
        # Parsed afresh, because what `settings_of` gives is shared.
        settings = QueueSettings.model_validate_json(queue.settings)
        settings.question_named(of).rubric = rubric
        queue.settings = settings.model_dump_json()
        log_event(session, queue, by, RUBRIC_CORRECTED, question=of, rubric=rubric)


def set_deadline(session: Session, queue: Queue, deadline: date | None, by: Account | None) -> None:
    _lock_open(session, queue)
    if deadline != queue.deadline:
        queue.deadline = deadline
        log_event(session, queue, by, "changed the deadline", to=str(deadline or "none"))


def add_reviewer(session: Session, queue: Queue, name: str, by: Account | None) -> Reviewer:
    """In a local sample, anyone who brings labels is a reviewer."""
    _lock_open(session, queue)
    if queue.source != Source.LOCAL:
        _check_reviewers_can_change(queue)
    who = find_account(session, name) if queue.source == Source.MEMBERS else name
    reviewer = new_reviewer(settings_of(queue).coverage, who)
    known = [one for one in queue.reviewers if folded(one.name) == folded(reviewer.name)]
    if known and known[0].active:
        return known[0]
    if known:
        reviewer = known[0]
        reviewer.active = True
    else:
        queue.reviewers.append(reviewer)
    session.flush()
    _reread_unfilled(session, queue)
    log_event(session, queue, by, "added a reviewer", name=reviewer.name)
    announce(session, [reviewer], "added")
    return reviewer


def remove_reviewer(session: Session, queue: Queue, reviewer_id: int, by: Account | None) -> None:
    """Their labels stay."""
    _lock_open(session, queue)
    _check_reviewers_can_change(queue)
    reviewer = _reviewer(queue, reviewer_id)
    leases.release(session, reviewer)
    reviewer.active = False
    session.flush()
    _reread_unfilled(session, queue)
    log_event(session, queue, by, "removed a reviewer", name=reviewer.name)


def set_quota(
    session: Session, queue: Queue, reviewer_id: int, quota: int | None, by: Account | None
) -> None:
    _lock_open(session, queue)
    reviewer = _reviewer(queue, reviewer_id)
    if quota is not None and quota < reviewer.labelled:
        raise Refusal(f"{reviewer.name} has already labelled {reviewer.labelled:,} cases.")
    is_lower = quota is not None and (reviewer.quota is None or quota < reviewer.quota)
    if is_lower and queue.is_blind and by and by.id == reviewer.account_id:
        raise Refusal(
            "You cannot lower your own quota in a blind queue, as that would show you what it "
            "hides. Ask another admin, or close the queue."
        )
    reviewer.quota = quota
    if reviewer.at_quota:
        leases.release(session, reviewer)
    log_event(session, queue, by, "changed a quota", name=reviewer.name, to=quota)


def _reviewer(queue: Queue, reviewer_id: int) -> Reviewer:
    for reviewer in queue.reviewers:
        if reviewer.id == reviewer_id and reviewer.active:
            return reviewer
    raise NotFound("This queue has no such reviewer.")


def _lock_open(session: Session, queue: Queue) -> None:
    lock_queue(session, queue.id)
    if not queue.is_open:
        raise Conflict(f"This queue is {queue.status}.")
    queue.version += 1


def _check_reviewers_can_change(queue: Queue) -> None:
    if queue.is_measurement:
        raise Refusal(
            "A measurement queue's reviewers are part of its sample and cannot change. "
            "Other reviewers take a new queue."
        )


def _reread_unfilled(session: Session, queue: Queue) -> None:
    """Who is left to label a case decides whether it still waits for labels."""
    labelled = select(Label.id).where(Label.item_id == Item.id, Label.standing).exists()
    unfilled = or_(Item.filled < Item.required_annotations, Item.boosted)
    items = session.scalars(select(Item).where(Item.queue_id == queue.id, unfilled, labelled))
    reread_items(session, queue, list(items))


def _route_unfilled(session: Session, queue: Queue) -> None:
    """Contested cases that were waiting for more labels now have all that they will get."""
    routing = settings_of(queue).coverage.routing
    if routing and not queue.is_measurement:
        waiting = select(Item).where(Item.queue_id == queue.id, Item.wanted > 0)
        contested = waiting.where(Item.agreement < routing.agreement_threshold)
        reread_items(session, queue, session.scalars(contested).all())
