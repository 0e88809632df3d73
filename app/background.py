"""Asking the worker for a job, by name."""

from typing import Any

from sqlalchemy.orm import Session

from app.models import Job


def enqueue(session: Session, task: str, **arguments: Any) -> None:
    """The job is a row in the caller's transaction, so it exists exactly when its cause does."""
    session.add(Job(task=task, arguments=arguments))
