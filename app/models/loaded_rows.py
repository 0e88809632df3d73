"""The rows that a session holds in memory."""

from sqlalchemy.orm import Session

from secondread.app.models.base import Base


def expire_loaded(session: Session, *models: type[Base]) -> None:
    """Have the session read its rows of these tables again when they are next used."""
    for loaded in list(session.identity_map.values()):
        if isinstance(loaded, models):
            session.expire(loaded)
