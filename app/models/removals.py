from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app.models.accounts import Account
from secondread.app.models.base import Base, Created, Id

# What stands where content was removed.
ERASED = "[erased]"
# How an id starts that stands for one that was erased.
STAND_IN = "erased-"


class Removal(Base):
    """A line of the workspace's history: something was renamed, deleted, erased or anonymised."""

    __tablename__ = "removals"

    id: Mapped[Id]
    # Null on the server's own command line.
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    # It never holds an erased text or an anonymised name.
    what: Mapped[str]
    created_at: Mapped[Created]

    account: Mapped[Account | None] = relationship()
