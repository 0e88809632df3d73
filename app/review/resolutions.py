"""Resolving cases on which reviewers split or barely agree."""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, aliased

from secondread.app import clock
from secondread.app.errors import Conflict, Forbidden, Refusal
from secondread.app.labels.case_state import Answers
from secondread.app.labels.items import reread_items
from secondread.app.labels.leases import LEASE, mark_shown
from secondread.app.limits import UNDO_WINDOW
from secondread.app.models import (
    AWAITS_RESOLVER,
    Account,
    CaseState,
    Item,
    ItemValue,
    Label,
    Queue,
    QueueKind,
    QueueStatus,
    Resolution,
    Reviewer,
    Source,
)
from secondread.app.names import folded
from secondread.app.questions.text import clean_text
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.history import log_event
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.settings import settings_of

HAS_CASES_WAITING = select(Item.id).where(Item.queue_id == Queue.id, AWAITS_RESOLVER).exists()


class AlreadyResolved(Conflict):
    """The case has a resolution that the resolver has not seen."""


def may_adjudicate(account: Account, queue: Queue) -> bool:
    if account.is_admin:
        return True
    routing = settings_of(queue).coverage.routing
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
    by_id = {queue.id: queue for queue in queues}
    waiting = (Item.queue_id.in_(by_id), AWAITS_RESOLVER)
    counts = select(Item.queue_id, func.count()).where(*waiting).group_by(Item.queue_id)
    return Counter(
        {
            queue_id: count
            for queue_id, count in session.execute(counts).all()
            if not (blindfold and blindfold.hides_queue(by_id[queue_id]))
        }
    )


def awaiting_for(queue: Queue, account: Account, blindfold: Blindfold) -> Select[Item]:
    """Those of them that this account may resolve."""
    return awaiting(queue).where(~_labelled_by(account), blindfold.shows_item())


def open_elsewhere(account: Account) -> ColumnElement[bool]:
    """Whether another resolver has had the case on their screen within the lease."""
    others = select(Account.resolving_item_id).where(
        Account.id != account.id, Account.resolving_since > clock.now() - LEASE
    )
    return Item.id.in_(others)


def hold(account: Account, item: Item) -> None:
    """Other resolvers are given this case last. It stops nobody from resolving it."""
    account.resolving_item_id = item.id
    account.resolving_since = clock.now()


def standing_resolution(session: Session, item: Item) -> Resolution | None:
    return session.get(Resolution, item.resolution_id) if item.resolution_id else None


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
    standing = standing_resolution(session, item)
    if not (routed or account.is_admin or (standing and standing.account_id == account.id)):
        raise Forbidden("That case is not waiting for an adjudicator.")
    if blindfold.hides_item(session, item):
        raise blindfold.refusal()
    if session.scalar(select(Item.id).where(Item.id == item.id, _labelled_by(account))):
        raise Forbidden("You labelled this case, so someone else must resolve it.")
    # Admins settle flagged cases directly, and may correct any resolution with a new one.
    settles = queue.kind == QueueKind.FLAGGED or item.state == CaseState.RESOLVED
    if queue.status == QueueStatus.VOID or queue.source == Source.LOCAL or not (routed or settles):
        raise Conflict("That case does not wait for a resolution.")


def may_resolve(
    session: Session, queue: Queue, item: Item, account: Account, blindfold: Blindfold
) -> bool:
    try:
        check_resolver(session, queue, item, account, blindfold)
    except Refusal:
        return False
    return True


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
    """Record a resolver's answers to a case.

    `replaces` is the resolution that the resolver saw, so nobody overrules one unawares.
    """
    lock_queue(session, queue.id)
    if item.resolution_id != replaces and may_adjudicate(by, queue):
        raise AlreadyResolved("Someone has resolved this case in the meantime.")
    check_resolver(session, queue, item, by, blindfold)
    return add_resolution(session, queue, item, Resolution(account=by, answers=answers, note=note))


def add_resolution(
    session: Session, queue: Queue, item: Item, resolution: Resolution
) -> Resolution:
    """Store a resolution, and read its case again.

    The caller holds the lock, and has checked who resolves.
    """
    try:
        resolution.note = clean_text(resolution.note)
        resolution.item_id = item.id
    except ValueError as error:
        raise Refusal(f"The note cannot be saved: {error}.") from None
    if queue.is_measurement:
        resolution.answers = _where_it_is_asked_for(session, item, resolution.answers)
    session.add(resolution)
    session.flush()
    item.resolution_id = resolution.id
    reread_items(session, queue, [item])
    mark_shown(queue)
    log_event(session, queue, resolution.account, "resolved a case", item=item.id)
    return resolution


def questions_to_resolve(session: Session, item: Item) -> set[str]:
    """Of a measurement queue's criteria, those that wait for a resolution or have had one."""
    states = (CaseState.SPLIT, CaseState.DISPUTED, CaseState.RESOLVED)
    own = select(ItemValue.question).filter_by(item_id=item.id)
    return set(session.scalars(own.where(ItemValue.state.in_(states))))


def _where_it_is_asked_for(session: Session, item: Item, answers: Answers) -> Answers:
    """An answer on a criterion that nobody disputes would decide a later split unseen."""
    standing = standing_resolution(session, item)
    asked = questions_to_resolve(session, item)
    earlier = standing.answers if standing else {}
    return earlier | {name: answer for name, answer in answers.items() if name in asked}


def seconds_to_undo(resolution: Resolution) -> float:
    return max(0, (resolution.created_at + UNDO_WINDOW - clock.now()).total_seconds())


def take_back(session: Session, queue: Queue, item: Item, resolution: Resolution) -> None:
    """Undo a resolution, so that the one before it stands again, or the case waits again.

    The caller has checked that it is the resolver's own. A second call changes nothing.
    """
    lock_queue(session, queue.id)
    session.refresh(resolution)
    if resolution.taken_back_at:
        return
    if item.resolution_id != resolution.id:
        raise Conflict("That case has been resolved again since.")
    if not seconds_to_undo(resolution):
        raise Conflict("A resolution can be undone only for 60 seconds.")
    resolution.taken_back_at = clock.now()
    item.resolution_id = session.scalar(
        select(func.max(Resolution.id)).filter_by(item_id=item.id, taken_back_at=None)
    )
    reread_items(session, queue, [item])
    log_event(session, queue, resolution.account, "took back a resolution", item=item.id)
