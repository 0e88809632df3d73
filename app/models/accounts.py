from datetime import datetime
from enum import StrEnum
from secrets import token_urlsafe

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.models.base import Base, Created, Id


class Role(StrEnum):
    OWNER = "owner"
    ADMIN = "admin"
    MEMBER = "member"


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[Id]
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    email: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str] = mapped_column(Text)
    password_hash: Mapped[str | None]
    # Part of every session cookie: changing it signs the account out everywhere.
    session_token: Mapped[str] = mapped_column(default=token_urlsafe, unique=True)
    active: Mapped[bool] = mapped_column(default=True)
    review_emails: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[Created]

    @property
    def is_admin(self) -> bool:
        return self.role in (Role.OWNER, Role.ADMIN)


class AccountLink(Base):
    """A one-time link: the first Owner's, an invitation or a password reset."""

    __tablename__ = "account_links"

    id: Mapped[Id]
    purpose: Mapped[str]
    token_digest: Mapped[str] = mapped_column(unique=True)
    email: Mapped[str | None]
    role: Mapped[str | None]
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_by_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]
    expires_at: Mapped[datetime]
    used_at: Mapped[datetime | None]


class ApiToken(Base):
    __tablename__ = "api_tokens"

    id: Mapped[Id]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]

    account: Mapped[Account] = relationship()
