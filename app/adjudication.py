"""Resolving cases on which reviewers split or barely agree."""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, aliased

from app.blindness import Blindfold
from app.errors import Conflict, Forbidden, Refusal
from app.labelling.items import reread_items
from app.labelling.leases import mark_shown
from app.labelling.reading import Answers
from app.models import (
    AWAITS_RESOLVER,
    Account,
    CaseState,
    Item,
    Label,
    Queue,
    QueueKind,
    QueueStatus,
    Resolution,
    Reviewer,
    Source,
)
from app.names import folded
from app.questions.text import clean_text
from app.queues.history import log_event
from app.queues.locking import lock_queue
from app.queues.rules import rules_of


def may_adjudicate(account: Account, queue: Queue) -> bool:
    if account.is_admin:
        return True
    routing = rules_of(queue).coverage.routing
    named = set(map(folded, routing.adjudicator_users)) if routing else set()
    return not queue.is_measurement and bool(named & {account.folded_name, account.email})


def awaiting(queue: Queue) -> Select[Item]:
    """The cases that wait for a resolver, worst first."""
    waiting = select(Item).where(Item.queue_id == queue.id, AWAITS_RESOLVER)
    return waiting.order_by(Item.agreement, Item.id)


def awaiting_by_queue(
    session: Session, queues: Iterable[Queue], blindfold: Blindfold | None = None
) -> Counter[int]:
    """How many wait, by queue id. A hidden split would tell a reviewer what a colleague said."""
    visible = [queue.id for queue in queues if not (blindfold and blindfold.hides_queue(queue))]
    waiting = (Item.queue_id.in_(visible), AWAITS_RESOLVER)
    counts = select(Item.queue_id, func.count()).where(*waiting).group_by(Item.queue_id)
    return Counter(dict(session.execute(counts).all()))


def awaiting_for(queue: Queue, account: Account, blindfold: Blindfold) -> Select[Item]:
    """Those of them that this account may resolve."""
    return awaiting(queue).where(~_labelled_by(account), blindfold.shows_item())


def _labelled_by(account: Account) -> ColumnElement[bool]:
    """Whether the account labelled the same answer, in this queue or any other."""
    same = aliased(Item)
    return (
        select(Label.id)
        .join(same, same.id == Label.item_id)
        .join(Reviewer, Reviewer.id == Label.reviewer_id)
        .where(same.fingerprint == Item.fingerprint, Label.standing)
        .where(Reviewer.account_id + 0 == account.id)
        .exists()
    )


def check_resolver(
    session: Session, queue: Queue, item: Item, account: Account, blindfold: Blindfold
) -> None:
    if not may_adjudicate(account, queue):
        raise Forbidden("Only an admin, or an adjudicator that the queue names, can resolve cases.")
    routed = item.state in (CaseState.SPLIT, CaseState.DISPUTED)
    if not (routed or account.is_admin):
        raise Forbidden("That case is not waiting for an adjudicator.")
    if blindfold.hides_item(session, item):
        raise blindfold.refusal()
    if session.scalar(select(Item.id).where(Item.id == item.id, _labelled_by(account))):
        raise Forbidden("You labelled this case, so someone else must resolve it.")
    # Admins settle flagged cases directly, and may correct a resolution with a new one.
    settles = queue.kind == QueueKind.FLAGGED or item.state == CaseState.RESOLVED
    if queue.status == QueueStatus.VOID or queue.source == Source.LOCAL or not (routed or settles):
        raise Conflict("That case does not wait for a resolution.")


def resolve(
    session: Session,
    queue: Queue,
    item: Item,
    answers: Answers,
    *,
    by: Account,
    blindfold: Blindfold,
    note: str = "",
    replaces: int | None = None,
) -> Resolution:
    """`replaces` is the resolution that the resolver saw, so nobody overrules one unawares."""
    lock_queue(session, queue.id)
    if item.resolution_id != replaces and may_adjudicate(by, queue):
        raise Conflict("Someone has resolved this case in the meantime.")
    check_resolver(session, queue, item, by, blindfold)
    return add_resolution(session, queue, item, Resolution(account=by, answers=answers, note=note))


def add_resolution(
    session: Session, queue: Queue, item: Item, resolution: Resolution
) -> Resolution:
    """The caller holds the lock, and has checked who resolves."""
    try:
        resolution.item_id, resolution.note = item.id, clean_text(resolution.note)
    except ValueError as error:
        raise Refusal(f"The note cannot be saved: {error}.") from None
    session.add(resolution)
    session.flush()
    item.resolution_id = resolution.id
    reread_items(session, queue, [item])
    mark_shown(queue)
    log_event(session, queue, resolution.account, "resolved a case", item=item.id)
    return resolution
