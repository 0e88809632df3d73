"""Spending quotas so that a queue that can be finished stays so, in any order of working."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Text, case, cast, func, select, true, union
from sqlalchemy.orm import Session

from secondread.app.labels.label_supply import Matching, Need
from secondread.app.models import HAS_EXTRA_LABELS, IS_FREE, Account, Item, Label, Queue, Reviewer
from secondread.app.queues.coverage import quotas_could_strand
from secondread.app.queues.settings import QueueSettings, settings_of

# With so few labels due, looking at every case costs little, and allows for can't tells too.
FEW_LABELS = 300


@dataclass(frozen=True)
class CaseGroup:
    """Cases that want labels, and are alike in how many and from whom."""

    cases: int
    wanted: int
    required: int
    boosted: bool
    done_by: frozenset[int]
    # Where the first of them waits to be served.
    lane: int
    turn: int
    # Set for a case that was asked for apart from the others.
    item_id: int | None


def case_groups(
    session: Session, queue: Queue, apart: Collection[int], most_cases: int | None = None
) -> list[CaseGroup]:
    """The cases with a free place, and those `apart`, in the order of serving."""
    free = select(Item.id).where(Item.queue_id == queue.id, IS_FREE)
    if most_cases:
        free = select(free.order_by(Item.lane, Item.turn).limit(most_cases).subquery())
    ids = union(free, select(Item.id).where(Item.id.in_(apart), Item.wanted > 0))
    done_by = select(func.aggregate_strings(cast(Label.reviewer_id, Text), ","))
    cases = (
        select(Item.wanted, Item.required_annotations, Item.boosted, Item.lane, Item.turn)
        .add_columns(case((Item.id.in_(apart), Item.id)).label("item_id"))
        .add_columns(done_by.where(Label.item_id == Item.id, Label.standing).label("done_by"))
        .where(Item.id.in_(ids))
        .subquery()
    )
    alike = [column for column in cases.c if column.name != "turn"]
    counted = select(*alike, func.count().label("cases"), func.min(cases.c.turn).label("turn"))
    groups = (
        CaseGroup(
            cases=row.cases,
            wanted=row.wanted,
            required=row.required_annotations,
            boosted=row.boosted,
            done_by=frozenset(map(int, row.done_by.split(",")) if row.done_by else ()),
            lane=row.lane,
            turn=row.turn,
            item_id=row.item_id,
        )
        for row in session.execute(counted.group_by(*alike))
    )
    return sorted(groups, key=lambda group: (group.lane, group.turn))


def rooms_of(session: Session, queue: Queue) -> dict[Reviewer, int]:
    """How many more cases each reviewer who is still there may label."""
    present = select(Reviewer).outerjoin(Account).where(Account.active.is_not(False))
    reviewers = session.scalars(present.where(Reviewer.queue_id == queue.id, Reviewer.active))
    return {reviewer: _room_of(queue, reviewer) for reviewer in reviewers}


def _room_of(queue: Queue, reviewer: Reviewer) -> int:
    limit = queue.item_count if reviewer.quota is None else min(queue.item_count, reviewer.quota)
    return max(0, limit - reviewer.labelled)


def better_case(
    session: Session, reviewer: Reviewer, usual: Item, allowed: ColumnElement[bool] | None
) -> Item | None:
    """The case to serve instead of `usual`, if that would use up quota that another case needs.

    Labels that are due come first, and then those that a boost may yet ask for.
    """
    queue = reviewer.queue
    if reviewer.quota is None or _room_of(queue, reviewer) >= queue.wanted:
        return None
    rooms = rooms_of(session, queue)
    if reviewer not in rooms or not _is_tight(session, queue, rooms):
        return None
    holders = defaultdict(set)
    for one in rooms:
        if one.held_item_id and rooms[one]:
            holders[one.held_item_id].add(one.id)
            rooms[one] -= 1
    groups = case_groups(session, queue, [usual.id, *holders])
    settings = settings_of(queue)
    by_id = {one.id: room for one, room in rooms.items()}
    due = []
    with_boosts = []
    for group in groups:
        held_by = holders.get(group.item_id or 0, set())
        need = Need(group.cases, max(0, group.wanted - len(held_by)), group.done_by | held_by)
        due.append(need)
        with_boosts.append(need._replace(labels=need.labels + _boost_to_come(settings, group)))
    harmless = Matching(due, by_id).harmless(reviewer.id)
    if with_boosts != due:
        harmless = harmless & Matching(with_boosts, by_id).harmless(reviewer.id) or harmless
    choices = [groups[index] for index in sorted(harmless)]
    if any(group.item_id == usual.id for group in choices):
        return None
    free = select(Item).where(Item.queue_id == queue.id, IS_FREE)
    free = free.where(true() if allowed is None else allowed)
    found = (session.scalar(free.filter_by(lane=one.lane, turn=one.turn)) for one in choices)
    return next(filter(None, found), None)


def _boost_to_come(settings: QueueSettings, group: CaseGroup) -> int:
    if group.boosted or group.required < 2:
        return 0
    return settings.due_count(group.required, boosted=True) - group.required


def _is_tight(session: Session, queue: Queue, rooms: dict[Reviewer, int]) -> bool:
    """False where the counts alone show that no choice of case can do harm."""
    if queue.wanted <= FEW_LABELS:
        return True
    if not _could_strand(queue, rooms, boostable=min(queue.wanted, queue.item_count)):
        return False
    settings = settings_of(queue)
    if settings.due > 1 or not settings.coverage.boost:
        return True
    overlap = select(func.count()).where(Item.queue_id == queue.id, HAS_EXTRA_LABELS)
    return _could_strand(queue, rooms, session.scalar(overlap.where(Item.wanted > 0)) or 0)


def _could_strand(queue: Queue, rooms: dict[Reviewer, int], boostable: int) -> bool:
    """`boostable` is at least the number of cases that a boost may still come to."""
    settings = settings_of(queue)
    most = settings.due_count(settings.most_due, boosted=settings.most_due > 1)
    boosts = (settings.due_count(2, boosted=True) - 2) * boostable
    left = [None if one.quota is None else room for one, room in rooms.items()]
    if len(rooms) >= most and not quotas_could_strand(most, queue.wanted + boosts + 1, left):
        return False
    # A case is stranded when all the quota that is left belongs to fewer than `most` reviewers.
    # That is far off while there are more cases open than any such reviewers could ever label.
    quotas = sorted((room + one.labelled for one, room in rooms.items()), reverse=True)
    spare = max(0, sum(rooms.values()) - queue.wanted - boosts)
    return sum(quotas[: most - 1]) + len(rooms) >= queue.wanted // most + spare
