"""Handing out cases, one at a time."""

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.labels import leases
from secondread.app.labels.availability import first_free, has_work
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.labels.quotas import better_case
from secondread.app.models import Item, Lane, Reviewer
from secondread.app.queues.lock import lock_queue


def claim_next(session: Session, reviewer: Reviewer) -> Item | None:
    """The case that the reviewer holds, or else the next that is free for them."""
    lock_queue(session, reviewer.queue_id)
    queue = reviewer.queue
    if not (queue.is_open and reviewer.active) or reviewer.at_quota:
        return None
    blindfold = None
    if not queue.is_blind and reviewer.account:
        blindfold = blindfold_of(session, reviewer.account) or None
    if reviewer.held_item_id is not None:
        held = session.get_one(Item, reviewer.held_item_id)
        if held.wanted and not (blindfold and blindfold.hides_item(session, held)):
            reviewer.held_since = clock.now()
            return held
        leases.release(session, reviewer)
    if queue.stopped or queue.drawing_round:
        return None

    allowed = blindfold.shows_item() if blindfold else None
    item = _take(session, reviewer, (Lane.RETURNED, Lane.FRESH), allowed)
    if item is None:
        leases.release_expired(session, queue)
        item = _take(session, reviewer, tuple(Lane), allowed)
    return item


def may_get_work(session: Session, reviewer: Reviewer) -> bool:
    """`has_work`, counting the steps that the queue may yet take by itself."""
    if reviewer.queue.drawing_round:
        return not reviewer.at_quota
    if reviewer.queue.until_decided:
        return reviewer.queue.grows_by_itself and not reviewer.at_quota
    return has_work(session, reviewer)


def _take(
    session: Session,
    reviewer: Reviewer,
    lanes: tuple[Lane, ...],
    allowed: ColumnElement[bool] | None,
) -> Item | None:
    item, cursors = first_free(session, reviewer, lanes, allowed)
    better = better_case(session, reviewer, item, allowed) if item else None
    # Cases that are only held back or passed over must be met again later.
    if better:
        item = better
    elif allowed is None:
        reviewer.cursors = cursors
    if item:
        leases.hold(reviewer, item)
    return item
