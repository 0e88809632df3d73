"""Who renamed or removed what."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, joinedload

from secondread.app.models import Account, Removal


def note_removal(session: Session, by: Account | None, what: str) -> None:
    session.add(Removal(account=by, what=what))


def removals() -> Select[Removal]:
    """Newest first."""
    return select(Removal).options(joinedload(Removal.account)).order_by(Removal.id.desc())
