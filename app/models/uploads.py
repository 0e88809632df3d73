from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app.models.accounts import Account
from secondread.app.models.base import Base, Created, Id


class Upload(Base):
    """A file that an admin sent: a vendor's sheet, which is kept, or a run awaiting its preview."""

    __tablename__ = "uploads"

    id: Mapped[Id]
    queue_id: Mapped[int | None] = mapped_column(ForeignKey("queues.id"), index=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    filename: Mapped[str]
    sha256: Mapped[str] = mapped_column(default="")
    size: Mapped[int] = mapped_column(BigInteger, default=0)
    created_at: Mapped[Created]
    committed_at: Mapped[datetime | None]
    # Its content is gone. The row stays, because labels name it.
    erased: Mapped[bool] = mapped_column(default=False, server_default=false())

    account: Mapped[Account] = relationship()


class UploadChunk(Base):
    """Files are stored in pieces, so that neither memory nor the write lock holds a whole one."""

    __tablename__ = "upload_chunks"

    upload_id: Mapped[int] = mapped_column(ForeignKey("uploads.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    content: Mapped[bytes]
