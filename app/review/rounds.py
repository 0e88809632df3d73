"""Growing a measurement sample: n, 2n, 4n and so on, each read at its own confidence."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from secondread.app.errors import Conflict, Refusal
from secondread.app.labels.stranded_samples import deactivated_reviewers, stranding_of
from secondread.app.models import Account, Queue, Source
from secondread.app.queues.coverage import check_capacity
from secondread.app.queues.create import add_items
from secondread.app.queues.group_picks import picked_cases
from secondread.app.queues.history import log_event
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.reviewers import announce
from secondread.app.queues.sampling import Sample, draw_round
from secondread.app.queues.settings import settings_of
from secondread.app.queues.strata import Band, drawable_sizes, strata_of
from secondread.app.runs.suite import Suite


def round_size(queue: Queue, round_number: int) -> int:
    """The cases in the sample once it has reached that round."""
    return _size_at(strata_of(queue), queue.first_round_size or 0, round_number)


def _size_at(strata: Sequence[Band], first_size: int, round_number: int) -> int:
    return min(first_size << (round_number - 1), sum(drawable_sizes(strata)))


def sizes_after(strata: Sequence[Band], first_size: int, reached: int) -> list[int]:
    """The sample's size after each round that follows the one reached."""
    sizes = [_size_at(strata, first_size, reached)]
    while (size := _size_at(strata, first_size, reached + len(sizes))) > sizes[-1]:
        sizes.append(size)
    return sizes[1:]


def later_rounds(queue: Queue) -> list[int]:
    """The rounds that can still be drawn. A closed queue is final."""
    if queue.thinned or not (queue.is_open and queue.is_measurement):
        return []
    later = sizes_after(strata_of(queue), queue.first_round_size or 0, queue.round)
    return [number for number, _ in enumerate(later, queue.round + 1)]


def extend(session: Session, queue: Queue, round_number: int, by: Account | None) -> int:
    """Draw up to a later round, and return how many cases that adds."""
    _check_round(queue, round_number)
    cases, _ = picked_cases(session, Suite(queue.run, queue.baseline, queue.criterion), queue.seed)
    sample = Sample(queue.draw or "", strata_of(queue), queue.first_round_size or 0)
    drawn = {
        number: draw_round(queue.seed, sample, cases, number)
        for number in range(queue.round + 1, round_number + 1)
    }
    lock_queue(session, queue.id)
    _check_round(queue, round_number)
    if stranding := stranding_of(session, queue):
        raise Conflict(stranding.sentence)
    before = queue.item_count
    added = round_size(queue, round_number) - before
    if queue.source != Source.LOCAL:
        gone = deactivated_reviewers(session, queue)
        able = [one for one in queue.reviewers if one not in gone]
        left = [None if one.quota is None else one.quota - one.labelled for one in able]
        check_capacity({settings_of(queue).due: added}, left)
    for number in range(queue.round + 1, round_number + 1):
        queue.round = number
        add_items(session, queue, drawn[number], set())
    log_event(session, queue, by, "extended", round=round_number, cases=added)
    announce(session, queue.reviewers, "extended")
    return added


def _check_round(queue: Queue, round_number: int) -> None:
    if not queue.is_measurement:
        raise Refusal("Only a measurement sample grows in rounds.")
    if not queue.is_open:
        raise Conflict("This queue is closed. To label more, open a new sample.")
    if queue.thinned:
        raise Conflict("This sample was drawn before its cases were grouped. Open a new sample.")
    if round_number <= queue.round:
        raise Conflict(f"This sample has already reached round {queue.round}.")
    if round_number not in later_rounds(queue):
        raise Refusal("There are not enough cases left in the suite for that round.")
