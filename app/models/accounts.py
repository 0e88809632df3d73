from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Text, UniqueConstraint, false, true
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app.models.base import Base, Created, Id

# How the address of an anonymised account ends. No mail can be sent to that domain.
NOWHERE = "@anonymised.invalid"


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
    # It was made through an invitation's link that was passed on by hand, so by anyone.
    email_unproven: Mapped[bool] = mapped_column(default=False, server_default=false())
    active: Mapped[bool] = mapped_column(default=True)
    review_emails: Mapped[bool] = mapped_column(default=True)
    notice_emails: Mapped[bool] = mapped_column(default=True, server_default=true())
    # The case last shown to them to resolve, which other resolvers are not given for a while.
    resolving_item_id: Mapped[int | None]
    resolving_since: Mapped[datetime | None]
    created_at: Mapped[Created]

    @property
    def is_admin(self) -> bool:
        return self.role in (Role.OWNER, Role.ADMIN)

    @property
    def is_anonymised(self) -> bool:
        return self.email.endswith(NOWHERE)


class SignIn(Base):
    """One browser's session."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    expires_at: Mapped[datetime]


class ProviderIdentity(Base):
    """Who an account is at an OpenID Connect provider."""

    __tablename__ = "provider_identities"
    __table_args__ = (UniqueConstraint("account_id", "issuer"),)

    issuer: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))


class AttemptCount(Base):
    """Tries at a password within one limit's window, shared by all web processes."""

    __tablename__ = "attempt_counts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]
    expires_at: Mapped[datetime]


class SentForm(Base):
    """A form that a browser has sent, kept so that it acts only once."""

    __tablename__ = "sent_forms"

    digest: Mapped[str] = mapped_column(primary_key=True)
    # Both are null while the first request is under way. The reply is encrypted, and soon dropped.
    answered_at: Mapped[datetime | None]
    reply: Mapped[str | None]
    expires_at: Mapped[datetime]


class AccountLink(Base):
    """A one-time link: to join, to reset a password, to sign in or to confirm an email."""

    __tablename__ = "account_links"

    id: Mapped[Id]
    purpose: Mapped[str]
    token_digest: Mapped[str] = mapped_column(unique=True)
    # An invitation's email has a token of its own, which the worker makes as it sends.
    mailed_digest: Mapped[str | None] = mapped_column(unique=True)
    email: Mapped[str | None]
    role: Mapped[str | None]
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_by_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]
    expires_at: Mapped[datetime]
    used_at: Mapped[datetime | None]

    created_by: Mapped[Account | None] = relationship(foreign_keys=[created_by_id])


class ApiToken(Base):
    __tablename__ = "api_tokens"

    id: Mapped[Id]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]
    # Its first characters, to tell it from the others. Release 0.1.0 kept none.
    prefix: Mapped[str | None]
    last_used_at: Mapped[datetime | None]

    account: Mapped[Account] = relationship()
