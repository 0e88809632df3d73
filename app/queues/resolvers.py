"""Whether a new queue's splits will have someone who is allowed to resolve them."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.accounts.queries import active_accounts, find_account
from secondread.app.errors import Refusal
from secondread.app.models import Account, Item, Label, QueueKind, Reviewer
from secondread.app.queues.settings import QueueSettings
from secondread.app.wording import counted

WHY = "Nobody resolves a case that they labelled."


def resolver_notices(
    session: Session,
    settings: QueueSettings,
    reviewers: Sequence[Reviewer],
    fingerprints: Sequence[int],
) -> list[str]:
    routing = settings.coverage.routing
    if (
        not (settings.can_split or routing)
        or settings.due_count(settings.most_due, boosted=True) < 2
    ):
        return []
    reviewing = {reviewer.account_id for reviewer in reviewers}
    names = routing.adjudicator_users if routing and settings.kind != QueueKind.MEASUREMENT else []
    named = [find_account(session, name) for name in names]
    notices = []
    for account in named:
        if account.id in reviewing:
            notices.append(f"The adjudicator {account.name} is also a reviewer here. {WHY}")
        elif barred := _labelled_by_all(session, [account], fingerprints):
            notices.append(
                f"The adjudicator {account.name} has labelled {barred:,} of these "
                f"{counted(len(fingerprints), 'case')} in another queue. {WHY}"
            )
    admins = [account for account in active_accounts(session) if account.is_admin]
    others = [account for account in (*named, *admins) if account.id not in reviewing]
    if others and (barred := _labelled_by_all(session, others, fingerprints)):
        notices.append(
            f"Every possible resolver who is not a reviewer here has labelled {barred:,} of these "
            f"cases in another queue. {WHY} Invite another admin if they come to need one."
        )
    return notices


def _labelled_by_all(
    session: Session, accounts: Sequence[Account], fingerprints: Sequence[int]
) -> int:
    """How many of these answers every one of the accounts has labelled."""
    common = set(fingerprints)
    for account in accounts:
        labelled = select(Item.fingerprint).join(Label, Label.item_id == Item.id)
        own = labelled.join(Reviewer, Reviewer.id == Label.reviewer_id)
        own = own.where(Reviewer.account_id == account.id, Label.standing)
        common.intersection_update(session.scalars(own).all())
        if not common:
            return 0
    return sum(fingerprint in common for fingerprint in fingerprints)


class NoResolver(Refusal):
    """Splits could arise that nobody may resolve. The queue can be opened all the same."""


def lacks_resolver(
    session: Session, settings: QueueSettings, reviewers: Sequence[Reviewer]
) -> bool:
    """Whether cases could come to wait for a resolver, and all who may be one are reviewers."""
    routing = settings.coverage.routing
    named = [find_account(session, name) for name in routing.adjudicator_users] if routing else []
    if not (settings.can_split or routing) or settings.most_due < 2:
        return False
    resolvers = [account for account in active_accounts(session) if account.is_admin]
    if settings.kind != QueueKind.MEASUREMENT:
        resolvers += named
    return {account.id for account in resolvers} <= {reviewer.account_id for reviewer in reviewers}


def check_resolver(
    session: Session, settings: QueueSettings, reviewers: Sequence[Reviewer]
) -> None:
    if settings.can_split and lacks_resolver(session, settings, reviewers):
        raise NoResolver(
            "Every admin is a reviewer of this queue, so nobody could resolve a split: "
            "the resolver is an admin who labelled no part of the case.",
            [
                "Ask for one reviewer per case, or invite another admin first.",
                "To open it as it is, set `open_without_resolver: true`.",
            ],
        )
