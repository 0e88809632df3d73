"""Growing and stopping a queue that runs until decided. `app.results.steps` says when."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict, Refusal
from secondread.app.labels import leases
from secondread.app.labels.shortage import unfillable
from secondread.app.labels.stranded_samples import stranding_of
from secondread.app.models import IS_FREE, Account, Item, Label, Queue, Sample, Source
from secondread.app.models.queues import Stop
from secondread.app.notices.pending import notice_stop
from secondread.app.queues.history import log_event
from secondread.app.queues.item_rows import item_ids
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.reserve import (
    as_reserve,
    first_step_over,
    last_reserved,
    last_step_in,
    reserved_step,
)
from secondread.app.queues.reviewers import announce
from secondread.app.queues.sampling import Drawn
from secondread.app.queues.schedule import later_sizes, schedule_of
from secondread.app.queues.settings import settings_of
from secondread.app.queues.spec import MOST_SAMPLED
from secondread.app.queues.stops import stop_sentence
from secondread.app.review import rounds

# The cases by which a colleague may trail when the next step is drawn.
MOST_BEHIND = 10


def next_step_of(session: Session, sample: Sample) -> list[Drawn]:
    """Empty once the sample holds every case. Commits if it had to rank the run again."""
    if not later_sizes(sample):
        return []
    _reserve_for(session, sample, sample.queue.budget or 0, sample.round + 1)
    return reserved_step(session, sample, sample.round + 1)


def _reserve_for(session: Session, sample: Sample, budget: int, step: int) -> None:
    """Rank the run again, and commit, unless the sample's reserve reaches that step."""
    if step > max(sample.round, last_step_in(sample.reserve)):
        last = max(step, last_reserved(schedule_of(sample), budget))
        sample.reserve = as_reserve(rounds.draws_up_to(session, sample, last))
        session.commit()


def not_yet_held(session: Session, queue: Queue, draws: Sequence[Drawn]) -> set[str]:
    keys = {drawn.case.key for drawn in draws}
    return keys.difference(item_ids(session, queue.id, keys))


def labels_can_come(session: Session, queue: Queue) -> bool:
    """Whether a label is due that some reviewer is able to give."""
    if queue.source == Source.LOCAL:
        return queue.wanted > 0
    return queue.wanted > unfillable(session, queue)


def is_handed_out(session: Session, queue: Queue) -> bool:
    """Whether each case has gone to as many as it is due. A can't tell holds nobody else up.

    Nor do the last few second opinions, while a colleague is at work on them. Further ahead than
    that, the faster reviewer would read many cases that no decision needs.
    """
    seen = select(func.count()).where(Label.item_id == Item.id, Label.standing).scalar_subquery()
    short = Item.leases + seen < Item.required_annotations
    given = select(Item.leases + seen).where(Item.queue_id == queue.id, IS_FREE, short)
    behind = session.scalars(given.limit(MOST_BEHIND + 1)).all()
    nearly = all(behind) and len(behind) <= MOST_BEHIND and leases.someone_is_at_work(queue)
    return not behind or nearly


def is_stranded(session: Session, queue: Queue) -> bool:
    return stranding_of(session, queue) is not None


def quota_room(session: Session, queue: Queue) -> int | None:
    """The further cases that the reviewers' quotas cover. None if they set no limit."""
    left = rounds.quotas_left(session, queue)
    if queue.source == Source.LOCAL or all(quota is None for quota in left):
        return None
    due = settings_of(queue).due

    def is_too_many(cases: int) -> bool:
        most = cases + queue.wanted
        supply = sum(most if quota is None else min(most, quota) for quota in left)
        return supply < cases * due + queue.wanted

    return bisect_left(range(1, MOST_SAMPLED), True, key=is_too_many)


def grow(session: Session, queue: Queue, draws: Mapping[int, list[Drawn]]) -> None:
    """Add the next step of these samples, by id. The caller holds the lock."""
    before = queue.item_count
    # An abandoned case would otherwise count at its worst in every later step.
    leases.release_expired(session, queue)
    rounds.add_round(session, queue, {one: draws.get(one.id, []) for one in queue.samples})
    log_event(session, queue, None, "grew by a step", cases=queue.item_count - before)


def note_stop(session: Session, queue: Queue, stop: Stop | None, budget_needed: int | None) -> None:
    """The one place where a queue stops, or with None goes on. The caller holds the lock.

    What follows the first return happens once for each change, in the change's own transaction.
    """
    queue.budget_needed = budget_needed
    if queue.stopped == stop:
        return
    queue.stopped = stop
    queue.version += 1
    notice_stop(session, queue)
    if stop:
        log_event(session, queue, None, "stopped", why=stop_sentence(queue))
    else:
        log_event(session, queue, None, "went on")
        announce(session, queue.reviewers, "extended")


def resume(session: Session, queue: Queue, budget: int | None, by: Account | None) -> None:
    """Have the queue read again under today's policy, with a higher budget if one is given.

    Every step that the budget could need is drawn now, so that no reviewer waits for one. Commits
    if that took ranking the run again.
    """
    _check_resumable(queue, budget)
    if budget is not None:
        for sample in filter(later_sizes, queue.samples):
            _reserve_for(session, sample, budget, first_step_over(schedule_of(sample), budget))
    lock_queue(session, queue.id)
    _check_resumable(queue, budget)
    if budget is not None and budget != queue.budget:
        queue.budget = budget
        log_event(session, queue, by, "raised the budget", to=budget)
    queue.version += 1


def _check_resumable(queue: Queue, budget: int | None) -> None:
    if queue.budget is None:
        raise Refusal("This queue does not run until decided, so it has no budget and no stop.")
    if not queue.is_open:
        raise Conflict(f"This queue is {queue.status}. To label more, open a new sample.")
    if budget is not None and not queue.budget <= budget <= MOST_SAMPLED:
        raise Refusal(f"budget: it can be raised from {queue.budget:,} to {MOST_SAMPLED:,} cases.")
