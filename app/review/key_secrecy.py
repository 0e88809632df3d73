"""Who may know a key. A key belongs to an answer, so every queue that holds the answer counts."""

from collections.abc import Iterable

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from secondread.app.errors import Forbidden, NotFound
from secondread.app.models import Account, Key, KeySighting, Queue, QueueStatus, Reviewer, Source
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.settings import settings_of


def keyable_criteria(queue: Queue) -> list[str]:
    """The queue's pass/fail questions."""
    if queue.source == Source.LOCAL or queue.status == QueueStatus.VOID:
        return []
    return [
        question.name for question in settings_of(queue).questions if question.type == "verdict"
    ]


def reviewed_by(session: Session, account: Account) -> list[Queue]:
    """Finishing, closing or being removed changes nothing: their labels still meet the keys."""
    own = (Reviewer.account_id == account.id, or_(Reviewer.active, Reviewer.labelled > 0))
    queues = select(Queue).join(Reviewer).where(*own, Queue.status != QueueStatus.VOID)
    return list(session.scalars(queues))


def may_key(session: Session, queue: Queue, account: Account) -> bool:
    keyable = account.is_admin and bool(keyable_criteria(queue))
    return keyable and queue not in reviewed_by(session, account)


def check_may_key(session: Session, queue: Queue, criterion: str, account: Account) -> None:
    if not keyable_criteria(queue):
        raise NotFound("Only a pass/fail queue that has not been voided has keys.")
    if not may_key(session, queue, account):
        raise Forbidden("Only an admin who does not review this queue can see or set its keys.")
    if criterion not in keyable_criteria(queue):
        raise NotFound(f"This queue asks no pass/fail question named '{criterion}'.")


def key_blindfold(
    session: Session, account: Account, criterion: str, blindfold: Blindfold
) -> Blindfold:
    """What an account may not see among the keys.

    Also hides every answer that the account reviews, or has reviewed, on this criterion.
    """
    asking = [
        queue
        for queue in reviewed_by(session, account)
        if any(question.name == criterion for question in settings_of(queue).questions)
    ]
    return Blindfold(tuple(dict.fromkeys([*blindfold.queues, *asking])), blindfold.growing)


def note_sightings(session: Session, account: Account, keys: Iterable[Key]) -> None:
    """For wherever keys are shown. Whoever has seen one may be made a reviewer afterwards."""
    shown = {(key.fingerprint, key.criterion) for key in keys}
    known = select(KeySighting.fingerprint, KeySighting.criterion).where(
        KeySighting.fingerprint.in_(fingerprint for fingerprint, _ in shown),
        KeySighting.account_id == account.id,
    )
    session.add_all(
        KeySighting(account_id=account.id, fingerprint=fingerprint, criterion=criterion)
        for fingerprint, criterion in shown.difference(map(tuple, session.execute(known)))
    )
