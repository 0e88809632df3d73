"""Who reviews a queue."""

from collections.abc import Iterable, Sequence
from typing import Literal

from sqlalchemy.orm import Session

from secondread.app.accounts.queries import find_account
from secondread.app.background import enqueue
from secondread.app.errors import Refusal
from secondread.app.models import Account, Reviewer, Source
from secondread.app.names import clean_name, folded
from secondread.app.queues.coverage import Coverage
from secondread.app.queues.spec import QueueSpec

Occasion = Literal["opened", "added", "extended"]


def announce(session: Session, reviewers: Iterable[Reviewer], occasion: Occasion) -> None:
    """Email each reviewer who has an account and has not turned review emails off."""
    for reviewer in reviewers:
        if reviewer.account and reviewer.account.review_emails:
            enqueue(session, "send_assignment", reviewer_id=reviewer.id, occasion=occasion)


def person_of(reviewer: Reviewer) -> int | str:
    """What is the same for one person in every queue: their account, or else their name."""
    return reviewer.account_id or folded(reviewer.name)


def new_reviewer(coverage: Coverage, who: Account | str) -> Reviewer:
    if isinstance(who, str):
        name = clean_name(who, "annotator")
        return Reviewer(name=name, quota=coverage.quota_of(name))
    quota = coverage.quota_of(who.name, who.email)
    return Reviewer(account_id=who.id, name=who.name, quota=quota)


def name_reviewers(session: Session, spec: QueueSpec, source: Source) -> list[Reviewer]:
    people: Sequence[Account | str] = spec.vendor_annotators or spec.reviewers
    if source == Source.MEMBERS:
        people = [find_account(session, name) for name in spec.reviewers]
    reviewers = [new_reviewer(spec, who) for who in people]
    names = [folded(reviewer.name) for reviewer in reviewers]
    if len(set(names)) < len(names):
        raise Refusal("reviewers: someone is named twice.")
    if not reviewers and source != Source.LOCAL:
        raise Refusal("reviewers: name at least one reviewer, or the vendor's annotators.")
    return reviewers
