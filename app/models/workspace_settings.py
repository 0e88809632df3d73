"""The settings that a workspace keeps in its database."""

from typing import Any

from sqlalchemy.orm import Session

from secondread.app.models.bulk import put_row
from secondread.app.models.projects import WorkspaceSetting


def read_setting(session: Session, name: str) -> Any:
    stored = session.get(WorkspaceSetting, name, populate_existing=True)
    return stored.value if stored else None


def write_setting(session: Session, name: str, value: Any) -> None:
    put_row(session, WorkspaceSetting, name=name, value=value)
