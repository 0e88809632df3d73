from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app.models.base import Base, Created, Id
from secondread.app.models.jobs import Job
from secondread.app.models.projects import Project
from secondread.app.models.queues import Queue
from secondread.app.models.runs import Run


class NoticeKind(StrEnum):
    DECIDED = "decision.reached"
    WITHDRAWN = "decision.withdrawn"
    STOPPED = "queue.stopped"
    SPLITS = "splits.waiting"


class Notice(Base):
    """Something to tell a project's admins. It holds no name and no figure."""

    __tablename__ = "notices"

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    baseline_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    queue_id: Mapped[int | None] = mapped_column(ForeignKey("queues.id"))
    # A notice replaces one on the same subject that has yet to be announced.
    subject: Mapped[str] = mapped_column(index=True)
    kind: Mapped[str]
    # The decision that was reached or withdrawn, or the queue's `Stop`.
    outcome: Mapped[str | None]
    advice: Mapped[str | None]
    created_at: Mapped[Created]
    # Null once it is announced.
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    # A project's notices that have the same time here share an email.
    mail_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship()
    run: Mapped[Run] = relationship(foreign_keys=[run_id])
    baseline: Mapped[Run | None] = relationship(foreign_keys=[baseline_id])
    queue: Mapped[Queue | None] = relationship()


class Webhook(Base):
    __tablename__ = "webhooks"

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    url: Mapped[str]
    secret: Mapped[str]
    created_at: Mapped[Created]

    project: Mapped[Project] = relationship()


class WebhookDelivery(Base):
    """One message to one webhook, and how its last try went."""

    __tablename__ = "webhook_deliveries"

    id: Mapped[Id]
    webhook_id: Mapped[int] = mapped_column(
        ForeignKey("webhooks.id", ondelete="CASCADE"), index=True
    )
    # Null for a test.
    notice_id: Mapped[int | None] = mapped_column(ForeignKey("notices.id", ondelete="CASCADE"))
    job_id: Mapped[int | None] = mapped_column(
        ForeignKey("jobs.id", ondelete="SET NULL"), index=True
    )
    # The same on every try, so that a receiver can drop repeats.
    message_id: Mapped[str]
    tries: Mapped[int] = mapped_column(default=0)
    result: Mapped[str | None]
    created_at: Mapped[Created]
    delivered_at: Mapped[datetime | None]

    webhook: Mapped[Webhook] = relationship()
    notice: Mapped[Notice | None] = relationship()
    job: Mapped[Job | None] = relationship()
