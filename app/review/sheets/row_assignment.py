"""Which annotator gets which case, where a case is due fewer labels than there are annotators.

A row that has been given out stays with its annotator, while they are there and have quota for it.
The other rows follow from the queue's seed and settings.
"""

import heapq
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, groupby, islice
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.labels.coin import opaque_id
from secondread.app.labels.label_supply import Matching, Need
from secondread.app.models import Item, Label, Queue
from secondread.app.queues.lock import lock_queue


class Demand(NamedTuple):
    """How many labels an item needs in all, and how many of them it still wants."""

    item_id: int
    round: int
    required: int
    wanted: int


def give_out(session: Session, queue: Queue, only: int | None) -> dict[int, list[int]]:
    """The rows of a sheet for everyone, or `only` for that reviewer, noted as given out."""
    version = queue.version
    due = rows_due(session, queue)
    lock_queue(session, queue.id)
    if queue.version != version:
        due = rows_due(session, queue)
    if only:
        due = {item_id: [only] for item_id, reviewers in due.items() if only in reviewers}
    items_of = defaultdict(set)
    for item_id, reviewers in due.items():
        for reviewer_id in reviewers:
            items_of[reviewer_id].add(item_id)
    for reviewer in queue.reviewers:
        before = reviewer.given_out or []
        if new := items_of[reviewer.id].difference(before):
            reviewer.given_out = [*before, *sorted(new)]
            queue.version += 1
    return due


def rows_due(session: Session, queue: Queue) -> dict[int, list[int]]:
    """By item id, the reviewers from whom a label is still due."""
    items = select(Item.id, Item.round, Item.required_annotations, Item.wanted)
    found = session.connection().execute(items.filter_by(queue_id=queue.id).order_by(Item.id))
    demands = list(map(Demand._make, found))
    given = select(Label.item_id, Label.reviewer_id).filter_by(queue_id=queue.id, standing=True)
    done = {(item_id, reviewer) for item_id, reviewer in session.connection().execute(given)}
    active = [reviewer for reviewer in queue.reviewers if reviewer.active]
    quotas = {one.id: len(demands) if one.quota is None else one.quota for one in active}
    room = {one.id: quotas[one.id] - one.labelled for one in active}
    due: dict[int, list[int]] = defaultdict(list)

    def give(demand: Demand, reviewers: Sequence[int]) -> None:
        own = due[demand.item_id]
        for reviewer in reviewers:
            is_new = reviewer not in own and (demand.item_id, reviewer) not in done
            if is_new and room[reviewer] > 0 and len(own) < demand.wanted:
                own.append(reviewer)
                room[reviewer] -= 1

    by_id = {demand.item_id: demand for demand in demands}
    for one in active:
        for item_id in one.given_out or ():
            give(by_id[item_id], [one.id])
    out = {item_id: list(reviewers) for item_id, reviewers in due.items()}
    room_beyond = {reviewer: max(0, left) for reviewer, left in room.items()}
    for demand, reviewers in zip(demands, deal(demands, quotas, queue.seed), strict=True):
        give(demand, reviewers)
    # A can't tell or a boost makes a place that was dealt to nobody.
    for demand in demands:
        if len(due[demand.item_id]) < demand.wanted:
            ranks = {opaque_id(queue, "deal", one, demand.item_id): one for one in quotas}
            give(demand, [ranks[rank] for rank in sorted(ranks)])
    if min(room.values(), default=1) <= 0 and sum(map(len, due.values())) < queue.wanted:
        matched = _match(demands, done, out, room_beyond)
        if sum(map(len, matched.values())) > sum(map(len, due.values())):
            due = matched
    return {item_id: sorted(reviewers) for item_id, reviewers in due.items() if reviewers}


def _match(
    demands: Sequence[Demand],
    done: set[tuple[int, int]],
    out: dict[int, list[int]],
    rooms: dict[int, int],
) -> dict[int, list[int]]:
    """The rows that are `out`, and as many more as any deal could add, however unevenly."""
    due = {demand.item_id: list(out.get(demand.item_id, ())) for demand in demands}
    alike: defaultdict[tuple[int, frozenset[int]], list[int]] = defaultdict(list)
    for demand in demands:
        own = due[demand.item_id]
        taken = frozenset(one for one in rooms if one in own or (demand.item_id, one) in done)
        alike[demand.wanted - len(own), taken].append(demand.item_id)
    needs = [Need(len(items), labels, taken) for (labels, taken), items in alike.items()]
    matching = Matching(needs, rooms)
    in_turn = [cycle(items) for items in alike.values()]
    for reviewer in rooms:
        for items, share in zip(in_turn, matching.shares(reviewer), strict=True):
            for item_id in islice(items, share):
                due[item_id].append(reviewer)
    return due


def deal(demands: Sequence[Demand], quotas: dict[int, int], seed: str) -> Iterator[list[int]]:
    """Each case's reviewers. Rounds are dealt one by one, so a later one moves no earlier row."""
    left = dict(quotas)
    chance = random.Random(seed).random
    for _, of_round in groupby(demands, lambda demand: demand.round):
        cases = list(of_round)
        caps = {reviewer: min(quota, len(cases)) for reviewer, quota in left.items()}
        shares = _even_shares(sum(case.required for case in cases), caps)
        # Always taking those with most to do fills every case if any deal can (Ryser 1957).
        waiting = sorted(
            (-share, chance(), reviewer) for reviewer, share in shares.items() if share
        )
        for case in cases:
            taken = [heapq.heappop(waiting) for _ in range(min(case.required, len(waiting)))]
            for owed, _, reviewer in taken:
                left[reviewer] -= 1
                if owed < -1:
                    heapq.heappush(waiting, (owed + 1, chance(), reviewer))
            yield sorted(reviewer for _, _, reviewer in taken)


def _even_shares(total: int, caps: dict[int, int]) -> dict[int, int]:
    shares = {}
    for served, reviewer in enumerate(sorted(caps, key=caps.__getitem__)):
        shares[reviewer] = min(caps[reviewer], total // (len(caps) - served))
        total -= shares[reviewer]
    return shares
