"""What people said. Labels, resolutions and keys are only ever added."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app.models.accounts import Account
from secondread.app.models.base import Base, Created, Id, Json
from secondread.app.models.queues import Item, Reviewer


def reason_names(stored: list[list[str]] | None) -> list[str]:
    """Those in a value of `Label.reasons`, once each."""
    return list(dict.fromkeys(reason for _, reason in stored or ()))


class Label(Base):
    __tablename__ = "labels"
    __table_args__ = (
        # Nulls are distinct, so this allows one standing label per reviewer and case.
        UniqueConstraint("item_id", "reviewer_id", "standing"),
        Index("ix_labels_queue", "queue_id", "id"),
        Index("ix_labels_reviewer", "reviewer_id", "id"),
    )

    id: Mapped[Id]
    queue_id: Mapped[int] = mapped_column(ForeignKey("queues.id"))
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"))
    reviewer_id: Mapped[int] = mapped_column(ForeignKey("reviewers.id"))
    # By question name, against the runs and not the sides shown. Null is can't tell.
    answers: Mapped[dict[str, Any]] = mapped_column(Json)
    note: Mapped[str] = mapped_column(default="")
    # [criterion, reason] for each reason given and each criterion failed. Null if there are none.
    reasons: Mapped[list[list[str]] | None] = mapped_column(Json)
    # Where two answers were shown: whether the candidate was A.
    candidate_first: Mapped[bool | None]
    # Added because of a disagreement, and so left out of agreement figures.
    from_boost: Mapped[bool] = mapped_column(default=False)
    # True, or null once revised or taken back. The only column that ever changes.
    standing: Mapped[bool] = mapped_column(default=True, nullable=True)
    replaces_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))
    seconds: Mapped[float | None]
    recorded_by_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    upload_id: Mapped[int | None] = mapped_column(ForeignKey("uploads.id"))
    created_at: Mapped[Created]

    item: Mapped[Item] = relationship()
    reviewer: Mapped[Reviewer] = relationship()

    @property
    def reason_names(self) -> list[str]:
        return reason_names(self.reasons)

    def stand_down(self) -> None:
        self.standing = None  # type: ignore[assignment]


class Retraction(Base):
    """A label taken back. It counts nowhere, unlike a revised one, which was once meant."""

    __tablename__ = "retractions"

    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"), primary_key=True)
    created_at: Mapped[Created]


class Resolution(Base):
    __tablename__ = "resolutions"

    id: Mapped[Id]
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), index=True)
    # A local sample has no accounts, so its resolver is a name.
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    local_name: Mapped[str | None]
    answers: Mapped[dict[str, Any]] = mapped_column(Json)
    note: Mapped[str] = mapped_column(default="")
    created_at: Mapped[Created]
    # Set by an undo, after which it counts nowhere.
    taken_back_at: Mapped[datetime | None]

    account: Mapped[Account | None] = relationship()


class AddedReason(Base):
    """A reason that an admin gave for a failed answer afterwards. It can be removed again."""

    __tablename__ = "added_reasons"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    identity: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    criterion: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str] = mapped_column(primary_key=True)
    author_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]


class Key(Base):
    """The right verdict on one case and criterion. The latest stands, and null removes it."""

    __tablename__ = "keys"

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    queue_id: Mapped[int] = mapped_column(ForeignKey("queues.id"))
    fingerprint: Mapped[int] = mapped_column(BigInteger, index=True)
    identity: Mapped[int] = mapped_column(BigInteger)
    criterion: Mapped[str]
    verdict: Mapped[str | None]
    author_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]

    author: Mapped[Account] = relationship()


class KeySighting(Base):
    """An admin has seen or set this answer's key, so a verdict of theirs on it proves nothing.

    It goes by the fingerprint: a key also tells of the same answer under another expected one.
    """

    __tablename__ = "key_sightings"

    id: Mapped[Id]
    fingerprint: Mapped[int] = mapped_column(BigInteger, index=True)
    criterion: Mapped[str]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]
