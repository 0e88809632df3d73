"""A round too large for one transaction.

While it is written, the queue serves no new case and its own pages wait. Its samples, counts and
decisions stay as they were until the last commit.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain
from typing import TypeVar

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import FINISH_ROUND_TASK, enqueue
from secondread.app.models import Account, Draw, Item, Queue, Sample
from secondread.app.models.bulk import in_chunks, tell_planner
from secondread.app.progress import report_progress
from secondread.app.queues.history import log_event
from secondread.app.queues.item_rows import BATCH, add_draws, item_ids, write_items
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.reviewers import announce
from secondread.app.queues.sampling import Drawn, in_serving_order

# Then the worker joins in, in case the process that began has died. Two can write at once.
FINISH_AFTER = timedelta(minutes=1)

Draws = dict[Sample, list[Drawn]]
T = TypeVar("T")


def by_round(draws: Draws) -> dict[int, Draws]:
    """Earliest first."""
    rounds: dict[int, Draws] = defaultdict(lambda: defaultdict(list))
    for sample, own in draws.items():
        for drawn in own:
            rounds[drawn.round][sample].append(drawn)
    return dict(sorted(rounds.items()))


def begin(session: Session, queue: Queue, round_number: int, by: Account | None) -> None:
    """The caller holds the lock. Commits, and the round will then be drawn whatever happens."""
    queue.drawing_round = round_number
    job = enqueue(session, FINISH_ROUND_TASK, queue_id=queue.id, by_id=by and by.id)
    job.run_after = clock.now() + FINISH_AFTER
    session.commit()


def write(session: Session, queue: Queue, draws: Draws, by: Account | None) -> None:
    """Write whichever of the rows are not there yet, and then have them all count. Commits."""
    rounds = by_round(draws)
    for number, of_round in rounds.items():
        cases = in_serving_order(queue.seed, chain.from_iterable(of_round.values()))
        for batch in _in_batches(session, cases, f"cases of round {number} put in the queue"):
            lock_queue(session, queue.id)
            held = item_ids(session, queue.id, (case.key for case in batch))
            write_items(
                session, queue, [one for one in batch if one.key not in held], set(), number
            )
    tell_planner(session, sum(map(len, draws.values())), Item)
    for sample, own in draws.items():
        for some in _in_batches(session, own, "cases noted in the sample"):
            add_draws(session, sample, some)
    tell_planner(session, sum(map(len, draws.values())), Draw)
    session.commit()
    _make_count(session, queue, rounds, by)


def _in_batches(session: Session, rows: list[T], what: str) -> Iterator[list[T]]:
    for number, batch in enumerate(in_chunks(rows, BATCH)):
        report_progress(what, number * BATCH, len(rows))
        yield batch
        session.commit()


def _make_count(
    session: Session, queue: Queue, rounds: dict[int, Draws], by: Account | None
) -> None:
    lock_queue(session, queue.id)
    if rounds and queue.drawing_round == max(rounds):
        totals = select(func.count(), func.sum(Item.wanted)).filter_by(queue_id=queue.id)
        cases, wanted = session.execute(totals).one()
        for number, of_round in rounds.items():
            for sample in of_round:
                sample.round = number
        log_event(session, queue, by, "extended", round=queue.round, cases=cases - queue.item_count)
        queue.item_count = cases
        queue.wanted = wanted
        queue.drawing_round = None
        queue.version += 1
        announce(session, queue.reviewers, "extended")
    session.commit()
