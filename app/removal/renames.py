"""New names for runs and projects. Labels and decisions go by digests, and so follow."""

from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict, Refusal
from secondread.app.models import Account, Project, Queue, Run, RunState
from secondread.app.names import clean_name
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.queries import queues_on
from secondread.app.removal.history import note_removal


def rename(session: Session, named: Run | Project, name: str, by: Account | None) -> None:
    """Commits."""
    kind = "run" if isinstance(named, Run) else "project"
    name = clean_name(name, kind, in_address=True)
    if name == named.name:
        return
    if isinstance(named, Run) and named.state == RunState.RUNNING:
        raise Conflict(f"Run '{named.name}' is still running. Rename it once it has ended.")
    note_removal(session, by, f"Renamed the {kind} “{named.name}” to “{name}”.")
    if isinstance(named, Run):
        # A stored decision may name the run whose sample it read.
        for queue in session.scalars(queues_on(named).order_by(None).order_by(Queue.id)).all():
            lock_queue(session, queue.id)
            queue.version += 1
    named.name = name
    try:
        session.commit()
    except IntegrityError:
        session.rollback()
        raise Refusal(f"There is already a {kind} named '{name}'.") from None
