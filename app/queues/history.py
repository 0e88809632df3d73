from typing import Any

from sqlalchemy.orm import Session

from secondread.app.models import Account, Event, Queue

RUBRIC_CORRECTED = "corrected the rubric"


def log_event(
    session: Session, queue: Queue, by: Account | None, action: str, **detail: Any
) -> None:
    session.add(Event(queue_id=queue.id, account=by, action=action, detail=detail))
