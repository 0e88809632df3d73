"""Growing a measurement sample: n, 2n, 4n and so on, each read at its own confidence."""

from collections import Counter
from itertools import chain

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict, Refusal
from secondread.app.labels.stranded_samples import deactivated_reviewers, stranding_of
from secondread.app.models import Account, Item, Queue, Sample, Source
from secondread.app.queues.coverage import check_capacity
from secondread.app.queues.history import log_event
from secondread.app.queues.item_rows import BATCH, add_draws, add_items, item_ids
from secondread.app.queues.known_cases import drawable_cases
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.reviewers import announce
from secondread.app.queues.sampling import Drawn, SamplePlan, draw_rounds, in_serving_order
from secondread.app.queues.schedule import later_sizes, schedule_of
from secondread.app.queues.settings import settings_of
from secondread.app.queues.strata import strata_of
from secondread.app.review import large_rounds


def round_size(sample: Sample, round_number: int) -> int:
    """The cases in the sample once it has reached that round."""
    return schedule_of(sample).size(round_number)


def later_rounds(sample: Sample) -> list[int]:
    """The rounds that someone can ask for. A sample that runs until decided takes its own steps."""
    later = [] if sample.until_decided else later_sizes(sample)
    return [number for number, _ in enumerate(later, sample.round + 1)]


def can_grow(queue: Queue) -> bool:
    return any(map(later_rounds, queue.samples))


def next_round_adds(queue: Queue) -> int:
    """The most that the next round adds to any one of the queue's samples."""
    return max(
        (
            round_size(sample, sample.round + 1) - round_size(sample, sample.round)
            for sample in queue.samples
            if later_rounds(sample)
        ),
        default=0,
    )


def extend(session: Session, queue: Queue, round_number: int, by: Account | None) -> int:
    """Draw each sample up to a later round, and return how many cases that adds to the queue.

    A large round is written in batches, and committed.
    """
    _check_round(queue, round_number)
    reached = queue.round
    draws = {sample: draws_up_to(session, sample, round_number) for sample in queue.samples}
    keys = {drawn.case.key for own in draws.values() for drawn in own}
    added = len(keys) - len(item_ids(session, queue.id, keys))
    lock_queue(session, queue.id)
    _check_round(queue, round_number)
    if queue.round != reached:
        raise Conflict(f"This sample has just reached round {queue.round}. Try again.")
    if stranding := stranding_of(session, queue):
        raise Conflict(stranding.sentence)
    if queue.source != Source.LOCAL:
        _check_quotas(session, queue, added)
    # A local sample has no other reviewer to hold up, and no worker to finish what a kill left.
    if len(keys) > BATCH and queue.source != Source.LOCAL:
        large_rounds.begin(session, queue, round_number, by)
        large_rounds.write(session, queue, draws, by)
        return added
    for of_round in large_rounds.by_round(draws).values():
        add_round(session, queue, of_round)
    log_event(session, queue, by, "extended", round=round_number, cases=added)
    announce(session, queue.reviewers, "extended")
    return added


def finish_round(session: Session, queue_id: int, by_id: int | None) -> None:
    """Write the rest of a large round, if a kill left any. The seed gives the same draws again."""
    queue = session.get_one(Queue, queue_id)
    if last := queue.drawing_round:
        draws = {sample: draws_up_to(session, sample, last) for sample in queue.samples}
        large_rounds.write(session, queue, draws, session.get(Account, by_id) if by_id else None)


def draws_up_to(session: Session, sample: Sample, round_number: int) -> list[Drawn]:
    queue = sample.queue
    cases = drawable_cases(session, sample)
    plan = SamplePlan(sample.draw, strata_of(sample), sample.first_round_size)
    return draw_rounds(queue.seed, plan, cases, sample.round + 1, round_number, queue.kept_lots)


def add_round(session: Session, queue: Queue, draws: dict[Sample, list[Drawn]]) -> None:
    """One further round of each sample. A case that another has drawn is not read again."""
    for sample, own in draws.items():
        if own:
            sample.round = own[0].round
    cases = in_serving_order(queue.seed, chain.from_iterable(draws.values()))
    held = item_ids(session, queue.id, (case.key for case in cases))
    add_items(session, queue, [case for case in cases if case.key not in held], set())
    for sample, own in draws.items():
        add_draws(session, sample, own)


def quotas_left(session: Session, queue: Queue) -> list[int | None]:
    """Of each reviewer who can still work. None is no limit."""
    gone = deactivated_reviewers(session, queue)
    able = [one for one in queue.reviewers if one not in gone]
    return [None if one.quota is None else one.quota - one.labelled for one in able]


def _check_quotas(session: Session, queue: Queue, added: int) -> None:
    left = quotas_left(session, queue)
    cases_by_due = Counter({settings_of(queue).due: added})
    # The same quotas have to pay for what is still due from earlier rounds.
    still_due = select(Item.wanted, func.count()).where(Item.queue_id == queue.id, Item.wanted > 0)
    for wanted, cases in session.execute(still_due.group_by(Item.wanted)):
        cases_by_due[min(wanted, len(left))] += cases
    check_capacity(cases_by_due, left)


def _check_round(queue: Queue, round_number: int) -> None:
    if not queue.is_measurement:
        raise Refusal("Only a measurement sample grows in rounds.")
    if queue.until_decided:
        raise Refusal("This queue grows by itself. If its budget is spent, raise that.")
    if not queue.is_open:
        raise Conflict("This queue is closed. To label more, open a new sample.")
    if any(sample.thinned for sample in queue.samples):
        raise Conflict("This sample was drawn before its cases were grouped. Open a new sample.")
    if queue.drawing_round:
        raise Conflict(f"Round {queue.drawing_round} is being drawn already.")
    if round_number <= queue.round:
        raise Conflict(f"This sample has already reached round {queue.round}.")
    if not any(round_number in later_rounds(sample) for sample in queue.samples):
        raise Refusal("There are not enough cases left in the suite for that round.")
