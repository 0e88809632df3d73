"""How a queue's coverage stands, and whether its reviewers can finish it."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.labels.case_groups import next_case_groups
from secondread.app.labels.label_supply import Matching, Need
from secondread.app.labels.quotas import rooms_of
from secondread.app.models import HAS_EXTRA_LABELS, Item, Queue, Resolution

# The last cases are the ones that strand, so looking closely at this many is enough.
MOST_CASES_READ = 2_000


@dataclass(frozen=True)
class CoverageCounts:
    overlap: int
    boosted: int
    resolved: int


def coverage_counts(session: Session, queue: Queue) -> CoverageCounts:
    extra = select(func.count().filter(Item.overlap), func.count().filter(Item.boosted))
    overlap, boosted = session.execute(
        extra.where(Item.queue_id == queue.id, HAS_EXTRA_LABELS)
    ).one()
    # As a subquery, so that the few resolutions are read and not the queue's cases.
    latest = select(Item.queue_id).where(
        Item.id == Resolution.item_id, Item.resolution_id == Resolution.id
    )
    resolved = select(func.count(Resolution.id)).where(latest.scalar_subquery() == queue.id)
    return CoverageCounts(overlap, boosted, session.scalar(resolved) or 0)


def unfillable(session: Session, queue: Queue) -> int:
    """At least this many of the labels still due cannot come from the present reviewers."""
    if not (queue.is_open and queue.wanted):
        return 0
    rooms = rooms_of(session, queue)
    held = [one.held_item_id for one in rooms if one.held_item_id]
    groups = next_case_groups(session, queue, held, MOST_CASES_READ)
    needs = [Need(group.cases, group.wanted, group.done_by) for group in groups]
    if all(one.quota is None for one in rooms):
        ids = {one.id for one in rooms}
        fillable = sum(need.cases * min(need.labels, len(ids - need.done_by)) for need in needs)
    else:
        fillable = Matching(needs, {one.id: room for one, room in rooms.items()}).labels
    among_next = sum(need.cases * need.labels for need in needs) - fillable
    return max(among_next, queue.wanted - sum(rooms.values()))
