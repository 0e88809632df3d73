"""How a queue's coverage stands, and whether its reviewers can finish it."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.labelling.availability import cases_left
from app.models import HAS_EXTRA_LABELS, IS_FREE, Account, Item, Label, Queue, Resolution, Reviewer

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
    gone = set(session.scalars(select(Account.id).where(~Account.active)))
    able = [
        one
        for one in queue.reviewers
        if one.active and not one.at_quota and one.account_id not in gone
    ]
    in_all = queue.wanted - sum(map(cases_left, able))
    return max(in_all, _unfillable_among_next(session, queue, able))


def _unfillable_among_next(session: Session, queue: Queue, able: list[Reviewer]) -> int:
    """Nobody labels a case twice, so who has labelled what matters as well as the quotas."""
    free = select(Item.id, Item.wanted).where(Item.queue_id == queue.id, IS_FREE)
    wanted = dict(session.execute(free.order_by(Item.lane, Item.turn).limit(MOST_CASES_READ)).all())
    done_by: defaultdict[int, set[int]] = defaultdict(set)
    labelled = select(Label.item_id, Label.reviewer_id).where(Label.item_id.in_(wanted))
    for item_id, reviewer_id in session.execute(labelled.where(Label.standing)):
        done_by[item_id].add(reviewer_id)
    ids = {one.id for one in able}
    by_case = sum(min(count, len(ids - done_by[item])) for item, count in wanted.items())
    by_reviewer = sum(
        min(cases_left(one), sum(one.id not in done_by[item] for item in wanted)) for one in able
    )
    return sum(wanted.values()) - min(by_case, by_reviewer)
