"""A project's webhooks, and the log of what was sent to them."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from secrets import token_bytes, token_hex
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session, joinedload
from yarl import URL

from secondread.app.background import WEBHOOK_TASK, enqueue
from secondread.app.config import Config
from secondread.app.errors import Conflict, NotFound, Refusal
from secondread.app.models import JobState, Project, Webhook, WebhookDelivery
from secondread.app.notices.addresses import checked_url
from secondread.app.notices.messages import TEST, headline

MOST_WEBHOOKS = 10
LOG_PAGE = 50


class WebhookDescription(BaseModel):
    id: int
    # Only its host and its end, because whoever has a chat's address can post there.
    address: str
    created_at: datetime

    @classmethod
    def of(cls, webhook: Webhook) -> "WebhookDescription":
        created_at = webhook.created_at.replace(tzinfo=UTC, microsecond=0)
        return cls(id=webhook.id, address=shown_address(webhook), created_at=created_at)


class LogEntry(BaseModel):
    id: str
    webhook: int
    type: str
    about: str
    state: Literal["waiting", "delivered", "failed"]
    tries: int
    result: str | None
    created_at: datetime

    @classmethod
    def of(cls, delivery: WebhookDelivery) -> "LogEntry":
        notice = delivery.notice
        goes_on = delivery.job and delivery.job.state in (JobState.WAITING, JobState.RUNNING)
        return cls(
            id=delivery.message_id,
            webhook=delivery.webhook_id,
            type=notice.kind if notice else TEST,
            about=headline(notice) if notice else "A test.",
            state="delivered" if delivery.delivered_at else "waiting" if goes_on else "failed",
            tries=delivery.tries,
            result=delivery.result,
            created_at=delivery.created_at.replace(tzinfo=UTC, microsecond=0),
        )


def shown_address(webhook: Webhook) -> str:
    url = URL(webhook.url)
    rest = url.raw_path_qs
    return f"{url.origin()}{rest if len(rest) <= 4 else '/…' + rest[-4:]}"


def webhooks_of(session: Session, project: Project) -> Sequence[Webhook]:
    own = select(Webhook).filter_by(project_id=project.id)
    return session.scalars(own.order_by(Webhook.id)).all()


def find_webhook(session: Session, project: Project, webhook_id: int) -> Webhook:
    found = session.scalar(select(Webhook).filter_by(project_id=project.id, id=webhook_id))
    if found is None:
        raise NotFound(f"Project '{project.name}' has no webhook {webhook_id}.")
    return found


def add_webhook(session: Session, config: Config, project: Project, url: str) -> Webhook:
    url = checked_url(url, config)
    others = webhooks_of(session, project)
    if any(other.url == url for other in others):
        raise Conflict("This project already has a webhook with that address.")
    if len(others) >= MOST_WEBHOOKS:
        raise Refusal(f"A project can have {MOST_WEBHOOKS} webhooks. Remove one first.")
    webhook = Webhook(project=project, url=url, secret=new_secret())
    session.add(webhook)
    session.flush()
    return webhook


def new_secret() -> str:
    return f"whsec_{b64encode(token_bytes(32)).decode()}"


def remove_webhook(session: Session, webhook: Webhook) -> None:
    """Its log goes with it, and so do the messages that wait."""
    session.execute(delete(Webhook).filter_by(id=webhook.id))


def add_delivery(
    session: Session, webhook: Webhook, notice_id: int | None = None
) -> WebhookDelivery:
    """Have the worker send a notice, or with none a test."""
    delivery = WebhookDelivery(
        webhook_id=webhook.id,
        notice_id=notice_id,
        message_id=f"msg_{token_hex(16)}",
        job=enqueue(session, WEBHOOK_TASK),
    )
    session.add(delivery)
    session.flush()
    return delivery


def log_of(project: Project) -> Select[WebhookDelivery]:
    """Newest first."""
    own = select(WebhookDelivery).join(Webhook).where(Webhook.project_id == project.id)
    loaded = own.options(joinedload(WebhookDelivery.notice), joinedload(WebhookDelivery.job))
    return loaded.order_by(WebhookDelivery.id.desc())
