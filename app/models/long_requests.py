from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from secondread.app.models.base import Base, Id, Json


class LongRequest(Base):
    """A request that the worker answers in place of a web process."""

    __tablename__ = "long_requests"

    id: Mapped[Id]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    title: Mapped[str]
    # All of each but its body. The request holds no cookie or token.
    request: Mapped[dict[str, Any]] = mapped_column(Json)
    reply: Mapped[dict[str, Any] | None] = mapped_column(Json)
    # The upload that holds the request's body, and later the reply's. Erasing can take it away.
    body_id: Mapped[int | None]
    progress: Mapped[list[Any] | None] = mapped_column(Json)
    started_at: Mapped[datetime | None]
    expires_at: Mapped[datetime]
