from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from secondread.app.models import Item, Label, Queue, Reviewer, Sample
from secondread.app.models.loaded_rows import expire_loaded
from secondread.app.models.prepared import Prepared

_THE_QUEUE = Queue.id == bindparam("queue_id")
# SQLite locks nothing but a write. On PostgreSQL a write would leave a dead row for each label.
_LOCKS = {
    "sqlite": Prepared(update(Queue).where(_THE_QUEUE).values(version=Queue.version)),
    "postgresql": Prepared(select(Queue.id).where(_THE_QUEUE).with_for_update(key_share=True)),
}


def lock_queue(session: Session, queue_id: int) -> None:
    """Be the queue's only writer until the commit, and forget what was read of it before."""
    # Begins the transaction by which the lock is remembered.
    database = session.connection().dialect.name
    lock = (session.get_transaction(), queue_id)
    if session.info.get("queue_lock") == lock:
        return
    session.flush()
    _LOCKS[database].run(session, queue_id=queue_id)
    session.info["queue_lock"] = lock
    expire_loaded(session, Queue, Sample, Reviewer, Item, Label)
