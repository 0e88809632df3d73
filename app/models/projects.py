from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app.models.accounts import Account
from secondread.app.models.base import Base, Created, Id, Json


class WorkspaceSetting(Base):
    __tablename__ = "workspace_settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(Json, nullable=True)


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    reviewers_per_case: Mapped[int] = mapped_column(default=1)
    deleted_at: Mapped[datetime | None]
    # A digest of the name that it had when it was deleted.
    former_name: Mapped[str | None]
    # What a reviewer can give for failing an answer, in the order of their keys.
    reasons: Mapped[list[str] | None] = mapped_column(Json)
    # The columns of the last file that was matched on the import page, and the choices made.
    last_import: Mapped[Any] = mapped_column(Json, nullable=True)
    created_at: Mapped[Created]


class PolicyVersion(Base):
    """One saved text of a project's `release` or `compare` policy. The latest stands."""

    __tablename__ = "policy_versions"

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    purpose: Mapped[str]
    text: Mapped[str]
    author_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]

    author: Mapped[Account | None] = relationship()
