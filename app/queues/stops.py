"""Queues that have stopped, and what admins are told. It never says which way a rule went."""

from sqlalchemy import Select, or_, select

from secondread.app.models import Queue, QueueStatus
from secondread.app.models.queues import PAUSES, Stop

_SENTENCES = {
    Stop.DECIDED: "Enough has been read: no rule needs another label.",
    Stop.BUDGET: (
        "The budget of {budget:,} cases does not cover the next step. "
        "Raise it to {needed:,} or more to go on."
    ),
    Stop.SUITE: (
        "Every case has been read, and they are too few to decide. "
        "Add cases to the suite, or decide by hand."
    ),
    Stop.MISSING: (
        "Too many cases have no answer, or could not be told, for more labels to decide. "
        "Run the failed cases again or mend the rubric, then open a new queue."
    ),
    Stop.SPLITS: "Reviewers are split on some cases. Resolve them, and it goes on if it needs to.",
    Stop.QUOTAS: "The reviewers' quotas do not cover the next step. Raise one, and it goes on.",
    Stop.STRANDED: (
        "Too few of its reviewers are active. Reactivate them, or open a new queue with others."
    ),
    Stop.NO_RULE: (
        "No usable policy has a rule that reads these labels. "
        "Give the project one, and it goes on if it needs to."
    ),
}


def stop_sentence(queue: Queue) -> str | None:
    """Why it stopped and what to do, or None if it has not."""
    if not (queue.is_open and queue.stopped):
        return None
    why = _SENTENCES[Stop(queue.stopped)].format(budget=queue.budget, needed=queue.budget_needed)
    if queue.check_judge and queue.stopped in (Stop.BUDGET, Stop.SUITE):
        why += " If the rules are decided, this concerns only the judge's check."
    return why


def queues_to_keep_up() -> Select[Queue]:
    """Those that run until decided, unless they have come to rest and not changed since."""
    restless = or_(Queue.stopped.is_(None), Queue.stopped.in_(PAUSES))
    changed = Queue.stopped_version.is_distinct_from(Queue.version)
    running = (Queue.status == QueueStatus.OPEN, Queue.budget.is_not(None))
    return select(Queue).where(*running, restless | changed)
