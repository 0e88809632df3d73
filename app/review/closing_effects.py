"""What closing a queue would cost, for the page, the API and the command to say first."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict
from secondread.app.models import CaseState, Item, ItemValue, Queue
from secondread.app.models.queues import Stop
from secondread.app.queues.settings import settings_of
from secondread.app.wording import counted


def closing_effects(session: Session, queue: Queue, *, blind: bool = False) -> list[str]:
    """In sentences. `blind` leaves out the counts that follow from other people's answers."""
    if not queue.is_open:
        raise Conflict(f"This queue is {queue.status}.")
    effects = ["A closed queue takes no more labels, and cannot be opened again."]
    if queue.stopped == Stop.DECIDED:
        return [*effects, "What it has decided stands, and a decision record then gives its seed."]
    if queue.wanted:
        effects.append(f"{counted(queue.wanted, 'label')} still due will never be given.")
    if queue.is_measurement:
        effects += _effects_on_a_sample(session, queue, blind)
    elif not blind and (short := _count(session, queue, Item.wanted > 0)):
        effects.append(
            f"{short:,} of its {counted(queue.item_count, 'case')} will stay short of labels."
        )
    return effects


def _effects_on_a_sample(session: Session, queue: Queue, blind: bool) -> list[str]:
    at_worst = "at the worst, which widens the interval and makes a decision harder to reach"
    effects = []
    if blind:
        effects.append(f"Each case that has no value will count {at_worst}.")
    elif empty := _count(session, queue, _lacks_a_value(queue), Item.state != CaseState.SPLIT):
        effects.append(
            f"{empty:,} of its {counted(queue.item_count, 'case')} will have no value, "
            f"and will count {at_worst}."
        )
    if not blind and (splits := _count(session, queue, Item.state == CaseState.SPLIT)):
        effects.append(f"{counted(splits, 'split case')} can still be resolved afterwards.")
    effects.append(
        "The sample still counts, and draws no further round. "
        "A new sample of the same answers is read at a stricter confidence."
    )
    if not queue.shown_at:
        effects.append("Nobody has seen its cases yet, so its Settings can void it at no cost.")
    return effects


def _lacks_a_value(queue: Queue) -> ColumnElement[bool]:
    values = select(func.count(ItemValue.value)).where(ItemValue.item_id == Item.id)
    return values.scalar_subquery() < len(settings_of(queue).questions)


def _count(session: Session, queue: Queue, *conditions: ColumnElement[bool]) -> int:
    return session.scalar(select(func.count()).where(Item.queue_id == queue.id, *conditions)) or 0
