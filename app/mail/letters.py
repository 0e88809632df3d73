"""What each email says. The worker asks as it sends, and None means that the reason has passed."""

from dataclasses import dataclass
from secrets import token_urlsafe

from sqlalchemy.orm import Session

from app.accounts.joining import open_invitation
from app.accounts.links import Purpose, link_path
from app.accounts.passwords import reset_token
from app.accounts.tokens import token_digest
from app.models import Account, Reviewer
from app.wording import calendar_day, counted


@dataclass(frozen=True)
class Letter:
    to: str
    subject: str
    body: str
    # The token of the one-time link in the body, which only the addressee may read.
    secret: str | None = None

    def redact(self, text: str) -> str:
        return text.replace(self.secret, "[hidden]") if self.secret else text


def assignment(session: Session, site: str, reviewer_id: int) -> Letter | None:
    reviewer = session.get_one(Reviewer, reviewer_id)
    account, queue = reviewer.account, reviewer.queue
    if not (account and account.active and account.review_emails):
        return None
    if not (reviewer.active and queue.is_open):
        return None
    where = f"“{queue.name}”, in the project {queue.project.name}"
    subject, news = "Please review", f"You are a reviewer of {where}. It has"
    if queue.round > 1:
        subject, news = "More to review", f"A further round was drawn in {where}. It now has"
    deadline = f"\nThe deadline is {calendar_day(queue.deadline)}." if queue.deadline else ""
    body = (
        f"Hello {account.name},\n\n"
        f"{news} {counted(queue.item_count, 'case')}.{deadline}\n\n"
        f"Start here:\n{site}/queues/{queue.id}/review\n\n"
        f"You can turn review emails off at {site}/account\n"
    )
    return Letter(account.email, f"{subject}: {queue.name}", body)


def invitation(session: Session, site: str, link_id: int) -> Letter | None:
    link = open_invitation(session, link_id)
    if not (link and link.email and link.created_by):
        return None
    token = token_urlsafe()
    link.mailed_digest = token_digest(token)
    body = (
        f"{link.created_by.name} has invited you to Secondread, where your team reviews the\n"
        "answers of its AI systems.\n\n"
        f"Choose a name and a password here:\n{site}{link_path(link.purpose, token)}\n\n"
        f"The link works once, until {calendar_day(link.expires_at)}.\n"
    )
    return Letter(link.email, f"{link.created_by.name} invited you to Secondread", body, token)


def reset(session: Session, site: str, account_id: int | None) -> Letter | None:
    account = session.get(Account, account_id) if account_id else None
    if not (account and account.active):
        return None
    token = reset_token(session, account)
    body = (
        f"Hello {account.name},\n\n"
        f"Choose a new password here:\n{site}{link_path(Purpose.RESET, token)}\n\n"
        "The link works once, for an hour. If you did not ask for it, you need do nothing:\n"
        "your password has not changed.\n"
    )
    return Letter(account.email, "Reset your Secondread password", body, token)
