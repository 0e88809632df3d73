"""A queue's open cases, in groups that are alike in how many labels they want, and from whom.

Tight quotas need the groups for every label, and reading them takes 3 ms a thousand cases. So each
process remembers them, and reads again only the cases that have moved since.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache
from sqlalchemy import CompoundSelect, Text, bindparam, cast, func, select, union
from sqlalchemy.orm import Session

from secondread.app.models import IS_FREE, Item, Label, Lane, Queue, Reviewer

# Further behind than this, a process reads the groups afresh.
_MOST_LABELS_BEHIND = 2_000

_DONE_BY = select(func.aggregate_strings(cast(Label.reviewer_id, Text), ",")).where(
    Label.item_id == Item.id, Label.standing
)
_CASES = select(
    Item.id,
    Item.turn,
    Item.free,
    Item.wanted,
    Item.required_annotations,
    Item.boosted,
    Item.lane,
    _DONE_BY.label("done_by"),
)
_FREE = (Item.queue_id == bindparam("queue"), IS_FREE)
_IN_ORDER = _CASES.where(*_FREE).order_by(Item.lane, Item.turn)
_NAMED = _CASES.where(Item.id.in_(bindparam("ids", expanding=True)))
_HELD = select(Reviewer.held_item_id).where(Reviewer.queue_id == bindparam("queue"))
# A case whose place comes back takes a new turn. Naming the lanes lets the index find it.
_HELD_OR_BACK: CompoundSelect[Any] = union(
    _HELD.where(Reviewer.held_item_id.is_not(None)),
    *(
        select(Item.id).where(*_FREE, Item.lane == lane.value, Item.turn > bindparam("turns"))
        for lane in Lane
    ),
)
_LABELS = select(Label.id, Label.item_id, Label.created_at).where(
    Label.queue_id == bindparam("queue")
)
_LAST_LABEL = _LABELS.order_by(Label.id.desc()).limit(1)
_LABELS_FROM = _LABELS.where(Label.id >= bindparam("first")).order_by(Label.id)


class CaseGroup(NamedTuple):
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


class _Likeness(NamedTuple):
    wanted: int
    required: int
    boosted: bool
    lane: int
    done_by: frozenset[int]
    item_id: int | None


class _Groups:
    def __init__(self) -> None:
        # The cases of each group, as their turns by id.
        self._members: defaultdict[_Likeness, dict[int, int]] = defaultdict(dict)
        self._group_of: dict[int, _Likeness] = {}

    def put(self, rows: Sequence[Any], apart: Collection[int] = ()) -> None:
        """Move each case of `_CASES` to its group, or out of them all."""
        for item_id, turn, free, wanted, required, boosted, lane, reviewers in rows:
            self._remove(item_id)
            if free or (wanted and item_id in apart):
                done_by = frozenset(map(int, reviewers.split(",")) if reviewers else ())
                own_id = item_id if item_id in apart else None
                alike = _Likeness(wanted, required, boosted, lane, done_by, own_id)
                self._members[alike][item_id] = turn
                self._group_of[item_id] = alike

    def _remove(self, item_id: int) -> None:
        if alike := self._group_of.pop(item_id, None):
            del self._members[alike][item_id]
            if not self._members[alike]:
                del self._members[alike]

    def in_order(self) -> list[CaseGroup]:
        groups = (
            CaseGroup(cases=len(turns), turn=min(turns.values()), **alike._asdict())
            for alike, turns in self._members.items()
        )
        return sorted(groups, key=lambda group: (group.lane, group.turn))


class _Remembered(NamedTuple):
    groups: _Groups
    # The queue as it was read, perhaps in a transaction that was then rolled back.
    version: int
    label_count: int
    turns: int
    last_label: tuple[int, int, datetime]
    # Those held or set apart then, which are read again.
    unsettled: set[int]


# By the queue's secret, because its id recurs in other workspaces.
_remembered: LRUCache[str, _Remembered] = LRUCache(8)
_lock = Lock()


def next_case_groups(
    session: Session, queue: Queue, apart: Collection[int], most_cases: int
) -> list[CaseGroup]:
    """The next cases with a free place, and those `apart`, in the order of serving."""
    groups = _Groups()
    groups.put(session.execute(_IN_ORDER.limit(most_cases), {"queue": queue.id}).all())
    groups.put(session.execute(_NAMED, {"ids": list(apart)}).all(), apart)
    return groups.in_order()


def all_case_groups(session: Session, queue: Queue, apart: Collection[int]) -> list[CaseGroup]:
    """As `next_case_groups`, with no limit. The caller holds the queue's lock."""
    session.flush()
    with _lock:
        before = _remembered.pop(queue.coin_secret, None)
    run = session.connection().execute
    labels = _labels_since(session, queue, before) if before else None
    if before and labels:
        groups = before.groups
        turns = before.turns
        moved = before.unsettled | {label.item_id for label in labels}
    else:
        groups = _Groups()
        groups.put(run(_IN_ORDER, {"queue": queue.id}).all())
        labels = run(_LAST_LABEL, {"queue": queue.id}).all()
        turns = queue.turns
        moved = set()
    unsettled = {*apart, *run(_HELD_OR_BACK, {"queue": queue.id, "turns": turns}).scalars()}
    groups.put(run(_NAMED, {"ids": list(moved | unsettled)}).all(), apart)
    in_order = groups.in_order()
    if labels:
        with _lock:
            _remembered[queue.coin_secret] = _Remembered(
                groups, queue.version, queue.label_count, queue.turns, labels[-1], unsettled
            )
    return in_order


def _labels_since(session: Session, queue: Queue, before: _Remembered) -> Sequence[Any] | None:
    """The last label known, and those after it. None if more than labels and leases has changed."""
    added = queue.label_count - before.label_count
    if added != queue.version - before.version or added > _MOST_LABELS_BEHIND:
        return None
    since = {"queue": queue.id, "first": before.last_label[0]}
    labels = session.connection().execute(_LABELS_FROM, since).all()
    return labels if labels[:1] == [before.last_label] and len(labels) == 1 + added else None
