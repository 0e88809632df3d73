from datetime import date, datetime
from enum import IntEnum, StrEnum
from secrets import token_hex
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app.models.accounts import Account
from secondread.app.models.base import Base, Created, Id, Json, partial_index
from secondread.app.models.projects import Project
from secondread.app.models.runs import Run


class QueueKind(StrEnum):
    MEASUREMENT = "measurement"
    FLAGGED = "flagged"
    ANNOTATION = "annotation"


class QueueStatus(StrEnum):
    # A large queue is written in batches, and stays out of sight until the last one.
    OPENING = "opening"
    OPEN = "open"
    CLOSED = "closed"
    VOID = "void"


class Source(StrEnum):
    """Where a queue's reviewers come from. Local labels are never the workspace's evidence."""

    MEMBERS = "members"
    VENDOR = "vendor"
    LOCAL = "local"


class CaseState(StrEnum):
    OPEN = "open"
    SETTLED = "settled"
    # Nobody is left to label it, and it has no value.
    MISSING = "missing"
    # A pass/fail with no value until someone resolves it.
    SPLIT = "split"
    # Routed to adjudication for its low agreement.
    DISPUTED = "disputed"
    RESOLVED = "resolved"


class Lane(IntEnum):
    """Where a case waits to be served. Lower lanes go first."""

    RETURNED = 0
    FRESH = 1
    # Cases that have their `min` labels, while others may have none.
    LATER = 2


class Queue(Base):
    __tablename__ = "queues"

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    name: Mapped[str]
    kind: Mapped[str]
    source: Mapped[str]
    status: Mapped[str] = mapped_column(default=QueueStatus.OPEN)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    baseline_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    criterion: Mapped[str | None]
    # The type of the queue's only question, or null if it asks several.
    question_type: Mapped[str | None]
    # JSON text of app.queues.settings.QueueSettings: the questions, and how labels make a value.
    settings: Mapped[str] = mapped_column("rules")
    rubric: Mapped[str] = mapped_column(default="")
    deadline: Mapped[date | None]

    seed: Mapped[str] = mapped_column(default=lambda: token_hex(16))
    # Apart from the seed, which a decision record discloses.
    coin_secret: Mapped[str] = mapped_column(default=lambda: token_hex(16))
    draw: Mapped[str | None]
    strata: Mapped[list[dict[str, Any]]] = mapped_column(Json, default=list, deferred=True)
    first_round_size: Mapped[int | None]
    round: Mapped[int] = mapped_column(default=1)
    # Drawn by case before its run had groups. Only its picked cases count, and it cannot grow.
    thinned: Mapped[bool] = mapped_column(default=False)

    # Rises with every change. Updating it is also what locks the queue for one writer.
    version: Mapped[int] = mapped_column(default=0)
    # Kept in the transaction of each label, so that no page counts a million rows.
    item_count: Mapped[int] = mapped_column(default=0)
    label_count: Mapped[int] = mapped_column(default=0)
    wanted: Mapped[int] = mapped_column(default=0)
    turns: Mapped[int] = mapped_column(default=0)

    created_by_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]
    # When a case was first shown or exported. From then on the sample counts.
    shown_at: Mapped[datetime | None]
    closed_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship()
    run: Mapped[Run] = relationship(foreign_keys=[run_id])
    baseline: Mapped[Run | None] = relationship(foreign_keys=[baseline_id])
    reviewers: Mapped[list["Reviewer"]] = relationship(
        back_populates="queue", order_by="Reviewer.id"
    )

    @property
    def is_open(self) -> bool:
        return self.status == QueueStatus.OPEN

    @property
    def is_measurement(self) -> bool:
        return self.kind == QueueKind.MEASUREMENT

    @property
    def is_blind(self) -> bool:
        return self.kind != QueueKind.FLAGGED


class Reviewer(Base):
    """An account, a vendor's annotator or a local name, in one queue."""

    __tablename__ = "reviewers"
    __table_args__ = (UniqueConstraint("queue_id", "name"),)

    id: Mapped[Id]
    queue_id: Mapped[int] = mapped_column(ForeignKey("queues.id"))
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"), index=True)
    name: Mapped[str]
    active: Mapped[bool] = mapped_column(default=True)
    quota: Mapped[int | None]
    labelled: Mapped[int] = mapped_column(default=0)
    last_label_at: Mapped[datetime | None]
    undoable_item_id: Mapped[int | None]
    # The lease: a reviewer holds one case at a time.
    held_item_id: Mapped[int | None]
    held_since: Mapped[datetime | None]
    # Per lane, the turn up to which nothing is left for this reviewer.
    cursors: Mapped[list[int]] = mapped_column(Json, default=lambda: [0, 0, 0])
    # For a vendor's annotator, the ids of the items that have been on a sheet of theirs.
    given_out: Mapped[list[int] | None] = mapped_column(Json, deferred=True)

    queue: Mapped[Queue] = relationship(back_populates="reviewers")
    account: Mapped[Account | None] = relationship()

    @property
    def at_quota(self) -> bool:
        return self.quota is not None and self.labelled >= self.quota


class Item(Base):
    """A case in a queue, with what its standing labels make of it."""

    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("queue_id", "case_key"),
        partial_index("ix_items_free", "queue_id", "lane", "turn", where="free > 0"),
        partial_index(
            "ix_items_awaiting",
            *("queue_id", "agreement", "id", "state"),
            where="state IN ('split', 'disputed')",
        ),
        partial_index(
            "ix_items_extra", "queue_id", "overlap", "boosted", where="overlap OR boosted"
        ),
        partial_index(
            "ix_items_baseline", "baseline_fingerprint", where="baseline_fingerprint IS NOT NULL"
        ),
    )

    id: Mapped[Id]
    queue_id: Mapped[int] = mapped_column(ForeignKey("queues.id"), index=True)
    case_key: Mapped[str]
    position: Mapped[int]
    fingerprint: Mapped[int] = mapped_column(BigInteger, index=True)
    baseline_position: Mapped[int | None]
    baseline_fingerprint: Mapped[int | None] = mapped_column(BigInteger)
    # Neither has an index: a query names the fingerprint too.
    identity: Mapped[int] = mapped_column(BigInteger)
    baseline_identity: Mapped[int | None] = mapped_column(BigInteger)
    # The cases that it stands for in a sample. 0 if another was picked for its group.
    group_size: Mapped[int] = mapped_column(default=1)
    stratum: Mapped[int] = mapped_column(default=0)
    round: Mapped[int] = mapped_column(default=1)

    overlap: Mapped[bool] = mapped_column(default=False)
    # The labels due before any boost.
    required_annotations: Mapped[int]
    boosted: Mapped[bool] = mapped_column(default=False)
    filled: Mapped[int] = mapped_column(default=0)
    # Labels still to come. `free` is those of them that nobody holds a lease on.
    wanted: Mapped[int]
    leases: Mapped[int] = mapped_column(default=0)
    free: Mapped[int]
    lane: Mapped[int]
    turn: Mapped[int]

    state: Mapped[str] = mapped_column(default=CaseState.OPEN)
    value: Mapped[float | None]
    agreement: Mapped[float | None]
    resolution_id: Mapped[int | None]


# Written out, because a database uses a partial index only when it can see the condition.
IS_FREE = text("items.free > 0")
HAS_EXTRA_LABELS = text("(items.overlap OR items.boosted)")
AWAITS_RESOLVER = text("items.state IN ('split', 'disputed')")


class Event(Base):
    """A line of a queue's history, written in the transaction of what it records."""

    __tablename__ = "events"
    __table_args__ = (Index("ix_events_queue", "queue_id", "id"),)

    id: Mapped[Id]
    queue_id: Mapped[int] = mapped_column(ForeignKey("queues.id"))
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    action: Mapped[str]
    detail: Mapped[dict[str, Any]] = mapped_column(Json, default=dict)
    created_at: Mapped[Created]

    account: Mapped[Account | None] = relationship()
