"""What each email says. The worker asks as it sends, and None means that the reason has passed."""

from dataclasses import dataclass
from datetime import datetime
from secrets import token_urlsafe

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.accounts.invitations import open_invitation
from secondread.app.accounts.links import Purpose, is_live, link_path
from secondread.app.accounts.passwords import reset_token
from secondread.app.accounts.tokens import token_digest
from secondread.app.labels.availability import cases_left, has_work
from secondread.app.models import Account, AccountLink, Notice, NoticeKind, Reviewer
from secondread.app.notices.messages import headline, path_of, project_path, sentences
from secondread.app.queues.reviewers import Occasion
from secondread.app.wording import calendar_day, counted

MOST_NOTICES = 20
# The start of the subject, and of the first sentence.
_NEWS: dict[Occasion, tuple[str, str]] = {
    "opened": ("Please review", "You are a reviewer of"),
    "added": ("Added as a reviewer", "You were added to the reviewers of"),
    "extended": ("More to review", "A further round was drawn in"),
}


@dataclass(frozen=True)
class Letter:
    to: str
    subject: str
    body: str
    # The token of the one-time link in the body, which only the addressee may read.
    secret: str | None = None

    def redact(self, text: str) -> str:
        return text.replace(self.secret, "[hidden]") if self.secret else text


def assignment(session: Session, site: str, reviewer_id: int, occasion: Occasion) -> Letter | None:
    reviewer = session.get_one(Reviewer, reviewer_id)
    account = reviewer.account
    queue = reviewer.queue
    if not (account and account.active and account.review_emails):
        return None
    if not (reviewer.active and queue.is_open):
        return None
    subject, news = _NEWS[occasion]
    left = cases_left(reviewer) if has_work(session, reviewer) else 0
    work = f"You have up to {counted(left, 'case')} to label." if left else "No case waits for you."
    deadline = f"\nThe deadline is {calendar_day(queue.deadline)}." if queue.deadline else ""
    body = (
        f"Hello {account.name},\n\n"
        f"{news} “{queue.name}”, in the project {queue.project.name}.\n"
        f"{work}{deadline}\n\n"
        f"Start here:\n{site}/queues/{queue.id}/review\n\n"
        f"You can turn review emails off at {site}/account\n"
    )
    return Letter(account.email, f"{subject}: {queue.name}", body)


def notices(
    session: Session, site: str, account_id: int, project_id: int, mail_at: str
) -> Letter | None:
    account = session.get_one(Account, account_id)
    if not (account.active and account.is_admin and account.notice_emails):
        return None
    shared = select(Notice).filter_by(
        project_id=project_id, mail_at=datetime.fromisoformat(mail_at)
    )
    found = session.scalars(shared.order_by(Notice.id)).all()
    if not found:
        return None
    project = found[0].project.name
    parts = [f"{sentences(one)}\n{site}{path_of(one)}" for one in found[-MOST_NOTICES:]]
    if earlier := len(found) - len(parts):
        parts.append(f"And {counted(earlier, 'earlier notice')}:\n{site}{project_path(project)}")
    news = "\n\n".join(parts)
    body = (
        f"Hello {account.name},\n\n"
        f"In the project {project}:\n\n{news}\n\n"
        f"You can turn these emails off at {site}/account\n"
    )
    decisions = [one for one in found if one.kind in (NoticeKind.DECIDED, NoticeKind.WITHDRAWN)]
    more = f" (and {len(found) - 1:,} more)" if len(found) > 1 else ""
    subject = headline((decisions or found)[-1]).removesuffix(".")
    return Letter(account.email, f"{project}: {subject}{more}", body)


def invitation(session: Session, site: str, link_id: int) -> Letter | None:
    link = open_invitation(session, link_id)
    if not (link and link.email and link.created_by):
        return None
    token = _token_to_mail(link)
    body = (
        f"{link.created_by.name} has invited you to Secondread, where your team reviews the\n"
        "answers of its AI systems.\n\n"
        f"Make your account here:\n{site}{link_path(link.purpose, token)}\n\n"
        f"The link works once, until {calendar_day(link.expires_at)}.\n"
    )
    return Letter(link.email, f"{link.created_by.name} invited you to Secondread", body, token)


def confirmation(session: Session, site: str, link_id: int) -> Letter | None:
    live = select(AccountLink).where(AccountLink.id == link_id, is_live(Purpose.NEW_EMAIL))
    link = session.scalar(live)
    if not (link and link.email):
        return None
    token = _token_to_mail(link)
    body = (
        f"Hello {session.get_one(Account, link.account_id).name},\n\n"
        "Confirm here that this is the new address of your Secondread account:\n"
        f"{site}{link_path(link.purpose, token)}\n\n"
        "The link works once, for a day. If you did not ask for it, you need do nothing.\n"
    )
    return Letter(link.email, "Confirm your new email address", body, token)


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


def _token_to_mail(link: AccountLink) -> str:
    """A new token, of which the link keeps only the digest."""
    token = token_urlsafe()
    link.mailed_digest = token_digest(token)
    return token
