from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from secondread.app.models.base import Base


class StoredImage(Base):
    """Kept once, however many cases hold it."""

    __tablename__ = "images"

    # The SHA-256 of its content.
    digest: Mapped[str] = mapped_column(primary_key=True)
    media_type: Mapped[str]
    content: Mapped[bytes]


class CaseImage(Base):
    """A case that holds an image. An image that no case holds can be deleted."""

    __tablename__ = "case_images"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    digest: Mapped[str] = mapped_column(ForeignKey("images.digest"), primary_key=True, index=True)
