"""Spending quotas so that a queue that can be finished stays so, in any order of working."""

from collections import defaultdict

from sqlalchemy import ColumnElement, bindparam, func, select, true
from sqlalchemy.orm import Session

from secondread.app.labels.case_groups import CaseGroup, all_case_groups
from secondread.app.labels.label_supply import Matching, Need
from secondread.app.models import HAS_EXTRA_LABELS, IS_FREE, Account, Item, Queue, Reviewer
from secondread.app.models.quick_rows import QuickSelect, write_changes
from secondread.app.queues.coverage import quotas_could_strand
from secondread.app.queues.settings import QueueSettings, settings_of

# With so few labels due, looking at every case costs little, and allows for can't tells too.
FEW_LABELS = 300

_PRESENT = QuickSelect(
    select(Reviewer)
    .outerjoin(Reviewer.account)
    .where(Reviewer.queue_id == bindparam("queue_id"), Reviewer.active)
    .where(Account.active.is_not(False))
)


def rooms_of(session: Session, queue: Queue) -> dict[Reviewer, int]:
    """How many more cases each reviewer who is still there may label."""
    session.flush()
    present = _PRESENT.rows(session, queue_id=queue.id)
    return {one: one.room_among(queue.item_count) for (one,) in present}


def better_case(
    session: Session, reviewer: Reviewer, usual: Item, allowed: ColumnElement[bool] | None
) -> Item | None:
    """The case to serve instead of `usual`, if that would use up quota that another case needs.

    Labels that are due come first, and then those that a boost may yet ask for.
    """
    queue = reviewer.queue
    if reviewer.quota is None or reviewer.room_among(queue.item_count) >= queue.wanted:
        return None
    # Or the queries below would flush them, which takes longer.
    write_changes(session)
    rooms = rooms_of(session, queue)
    if reviewer not in rooms or not _is_tight(session, queue, rooms):
        return None
    holders = defaultdict(set)
    for one in rooms:
        if one.held_item_id and rooms[one]:
            holders[one.held_item_id].add(one.id)
            rooms[one] -= 1
    groups = all_case_groups(session, queue, [usual.id, *holders])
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
