from sqlalchemy import bindparam, update
from sqlalchemy.orm import Session

from secondread.app.models import Item, Label, Queue, Reviewer, Sample
from secondread.app.models.loaded_rows import expire_loaded
from secondread.app.models.prepared import Prepared

_LOCK = Prepared(
    update(Queue).where(Queue.id == bindparam("queue_id")).values(version=Queue.version)
)


def lock_queue(session: Session, queue_id: int) -> None:
    """Be the queue's only writer until the commit, and forget what was read of it before."""
    # Begins the transaction by which the lock is remembered.
    session.connection()
    lock = (session.get_transaction(), queue_id)
    if session.info.get("queue_lock") == lock:
        return
    session.flush()
    _LOCK.run(session, queue_id=queue_id)
    session.info["queue_lock"] = lock
    expire_loaded(session, Queue, Sample, Reviewer, Item, Label)
