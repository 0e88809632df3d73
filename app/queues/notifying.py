from collections.abc import Iterable
from typing import Literal

from sqlalchemy.orm import Session

from app.background import enqueue
from app.models import Reviewer

Occasion = Literal["opened", "added", "extended"]


def announce(session: Session, reviewers: Iterable[Reviewer], occasion: Occasion) -> None:
    """Email each reviewer who has an account and has not turned review emails off."""
    for reviewer in reviewers:
        if reviewer.account and reviewer.account.review_emails:
            enqueue(session, "send_assignment", reviewer_id=reviewer.id, occasion=occasion)
