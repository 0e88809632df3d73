"""A round too large for one transaction.

While it is written, the queue serves no new case and its own pages wait. Its samples, counts and
decisions stay as they were until the last commit.
"""

import time
from collections import defaultdict
from datetime import timedelta
from itertools import chain

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import FINISH_ROUND_TASK, enqueue
from secondread.app.models import Account, Draw, Item, Queue, Sample
from secondread.app.models.bulk import tell_planner
from secondread.app.progress import report_progress
from secondread.app.queues.history import log_event
from secondread.app.queues.item_rows import BATCH, add_draws, item_ids, write_items
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.reviewers import announce
from secondread.app.queues.sampling import Drawn, in_serving_order

# Then the worker joins in, in case the process that began has died. Two can write at once.
FINISH_AFTER = timedelta(minutes=1)
# Without a gap between batches, a writer who waits can lose the lock again before it wakes.
PAUSE_SECONDS = 0.002

Draws = dict[Sample, list[Drawn]]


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
        _write_round(session, queue, number, of_round)
    tell_planner(session, sum(map(len, draws.values())), Item, Draw)
    session.commit()
    _make_count(session, queue, rounds, by)


def _write_round(session: Session, queue: Queue, number: int, draws: Draws) -> None:
    cases = in_serving_order(queue.seed, chain.from_iterable(draws.values()))
    by_key = {sample: {one.case.key: one for one in own} for sample, own in draws.items()}
    for start in range(0, len(cases), BATCH):
        report_progress(f"cases of round {number} put in the queue", start, len(cases))
        batch = cases[start : start + BATCH]
        lock_queue(session, queue.id)
        held = item_ids(session, queue.id, (case.key for case in batch))
        write_items(session, queue, [case for case in batch if case.key not in held], set(), number)
        for sample, drawn in by_key.items():
            add_draws(session, sample, [drawn[case.key] for case in batch if case.key in drawn])
        session.commit()
        time.sleep(PAUSE_SECONDS)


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
