"""Bringing a queue that runs until decided up to date, whatever has changed.

Nothing is owed from one call to the next: each reads the standing labels afresh. So a process that
dies between a label and its consequence loses nothing, and the next caller catches up.
"""

from sqlalchemy.orm import Session

from secondread.app.labels import leases
from secondread.app.labels.assignment import claim_next
from secondread.app.models import Account, Item, Queue, Reviewer, Sample
from secondread.app.models.loaded_rows import expire_loaded
from secondread.app.models.queues import Stop
from secondread.app.models.quick_rows import write_changes
from secondread.app.queues.create import open_queue
from secondread.app.queues.draft import Draft
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.sampling import Drawn
from secondread.app.queues.stops import queues_to_keep_up
from secondread.app.results.steps.choice import Choice, QueueState, SampleState, choose
from secondread.app.results.steps.goals import check_policy, goals_of
from secondread.app.results.steps.lulls import Lull, is_in_a_lull, note_lull
from secondread.app.results.steps.needs import Need, need_of
from secondread.app.review import steps


def keep_up(session: Session, queue: Queue, *, idle: bool = False) -> None:
    """Grow the queue's samples, stop it or let it go on, as the facts now ask. Commits.

    With `idle`, a reviewer has nothing to do, so it may grow while others hold the last cases.
    Intervals are worked out before the lock is taken, and most calls never take it.
    """
    if not queue.until_decided:
        return
    session.commit()
    while _take_one_turn(session, queue, idle):
        session.commit()
    session.commit()


def _take_one_turn(session: Session, queue: Queue, idle: bool) -> bool:
    """Whether another is needed."""
    expire_loaded(session, Queue, Sample, Reviewer)
    version = queue.version
    labels = queue.label_count
    reached = [sample.round for sample in queue.samples]
    # A decided queue is not woken by a later policy: its reviewers may have seen the results.
    if not queue.is_open or (queue.stopped == Stop.DECIDED and queue.stopped_version == version):
        return False
    choice, draws = _choice_for(session, queue, idle)
    is_known = (queue.stopped, queue.budget_needed) == (choice.stop, choice.budget_needed)
    if is_known and not choice.grow and (not choice.stop or queue.stopped_version == version):
        return False
    lock_queue(session, queue.id)
    changes = queue.version - version
    # Further labels undo no decision. Waiting for a quiet moment, a busy queue would never stop.
    has_grown = reached != [sample.round for sample in queue.samples]
    only_labels = changes == queue.label_count - labels and not has_grown
    if changes and not (only_labels and (choice.grow or choice.stop == Stop.DECIDED)):
        return True
    steps.note_stop(session, queue, choice.stop, choice.budget_needed)
    if choice.grow:
        steps.grow(session, queue, {sample_id: draws[sample_id] for sample_id in choice.grow})
    queue.stopped_version = queue.version if choice.stop and not changes else None
    return bool(changes or choice.grow)


def _choice_for(
    session: Session, queue: Queue, idle: bool
) -> tuple[Choice, dict[int, list[Drawn]]]:
    """With the next step of each sample that may grow, by its id."""
    goals = goals_of(session, queue)
    mid_step = queue.wanted and not (idle or queue.stopped)
    if mid_step and (short := max((goal.labels_short() for goal in goals), default=0)):
        note_lull(queue, Lull(queue.version, queue.label_count, short))
        return Choice(), {}
    to_come = steps.labels_can_come(session, queue)
    handed_out = not to_come or (idle and steps.is_handed_out(session, queue))
    split = {one.id for goal in goals for one in goal.samples if one.splits}
    draws = {}
    samples = []
    for sample in queue.samples:
        need = need_of(sample.id, goals)
        new = None
        if need == Need.MORE and handed_out and (step := steps.next_step_of(session, sample)):
            draws[sample.id] = step
            new = steps.not_yet_held(session, queue, step)
        samples.append(SampleState(sample.id, need, new, has_splits=sample.id in split))
    state = QueueState(
        cases=queue.item_count,
        budget=queue.budget or 0,
        handed_out=handed_out,
        labels_to_come=to_come,
        quota_room=steps.quota_room(session, queue) if draws else None,
        stranded=bool(draws) and steps.is_stranded(session, queue),
    )
    return choose(samples, state), draws


def serve_next(session: Session, reviewer: Reviewer) -> Item | None:
    """`claim_next`, in a queue that is up to date with the label just given. Commits."""
    queue = reviewer.queue
    held = reviewer.held_item_id
    # Claimed first, so that a label and the next lease are one write.
    item = claim_next(session, reviewer)
    write_changes(session)
    session.commit()
    if not queue.until_decided or (item and is_in_a_lull(queue)):
        return item
    keep_up(session, queue, idle=item is None)
    if item is None and queue.is_serving:
        item = claim_next(session, reviewer)
    elif item and queue.stopped and item.id != held:
        lock_queue(session, queue.id)
        leases.release(session, reviewer)
        item = None
    session.commit()
    return item


def start_queue(session: Session, draft: Draft, by: Account | None) -> Queue:
    """`open_queue` for any draft. Earlier labels may already have decided what it is for."""
    check_policy(session, draft)
    queue = open_queue(session, draft, by)
    keep_up(session, queue)
    return queue


def keep_all_up(session: Session) -> None:
    """Every queue that could have something to do, as after a policy is saved. Commits."""
    for queue in session.scalars(queues_to_keep_up()).all():
        keep_up(session, queue)
