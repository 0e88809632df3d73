from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from secondread.app.models.base import Base, Created, Id, Json


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    # An admin gave up on it.
    DISMISSED = "dismissed"


class Job(Base):
    """Work for the worker, written in the transaction that caused it."""

    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_due", "state", "run_after"),)

    id: Mapped[Id]
    task: Mapped[str]
    arguments: Mapped[dict[str, Any]] = mapped_column(Json)
    state: Mapped[str] = mapped_column(default=JobState.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    created_at: Mapped[Created]
    # When it is due. While it runs, when its claim lapses unless the worker renews it.
    run_after: Mapped[Created]
    claimed_by: Mapped[str | None]
    # The message that it sends, as admins may read it: with no one-time link.
    letter: Mapped[dict[str, str] | None] = mapped_column(Json)
    finished_at: Mapped[datetime | None]


class StoredStatistic(Base):
    """A heavy result, good only for the version of the evidence that it was computed from."""

    __tablename__ = "stored_statistics"

    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str]
    result: Mapped[Any] = mapped_column(Json, nullable=True)
    computed_at: Mapped[Created]
