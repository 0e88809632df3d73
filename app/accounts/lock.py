from sqlalchemy import update
from sqlalchemy.orm import Session

from secondread.app.models import Account, AccountLink, WorkspaceSetting
from secondread.app.models.loaded_rows import expire_loaded

# Any row that every workspace has would do.
_LOCK = update(WorkspaceSetting).filter_by(name="secret_key").values(value=WorkspaceSetting.value)


def lock_accounts(session: Session) -> None:
    """Be the only one to change who has access until the commit, and read it all afresh."""
    session.flush()
    session.connection().execute(_LOCK)
    expire_loaded(session, Account, AccountLink)
