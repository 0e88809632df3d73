from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from secondread.app.accounts.queries import find_account
from secondread.app.config import Config
from secondread.app.errors import Forbidden, NotFound
from secondread.app.models import Account, Queue
from secondread.app.models.engine import failing_as_outage
from secondread.app.workspace import Workspace


@contextmanager
def local_session() -> Iterator[Session]:
    """A session on the workspace that the environment names. It commits unless an error ends it."""
    workspace = Workspace(Config.from_environment())
    try:
        with failing_as_outage(workspace.engine), workspace.session() as session:
            yield session
            session.commit()
    finally:
        workspace.engine.dispose()


def any_queue(session: Session, queue_id: int) -> Queue:
    """Find a queue by its id. Unlike pages, commands also know local samples."""
    found = session.get(Queue, queue_id)
    if found is None or found.deleted:
        raise NotFound(f"There is no queue {queue_id}.")
    return found


def acting_admin(session: Session, name: str) -> Account:
    account = find_account(session, name)
    if not account.is_admin:
        raise Forbidden(f"--as: {account.name} is a Member, and only an admin can do this.")
    return account
