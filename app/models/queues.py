from datetime import date, datetime
from enum import IntEnum, StrEnum
from secrets import token_hex
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, false, select, text
from sqlalchemy.orm import Mapped, column_property, mapped_column, relationship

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


class Stop(StrEnum):
    """Why a queue that runs until decided serves no more cases. It stays open, and may go on."""

    DECIDED = "decided"
    BUDGET = "budget"
    SUITE = "suite"
    MISSING = "missing"
    SPLITS = "splits"
    QUOTAS = "quotas"
    STRANDED = "stranded"
    NO_RULE = "no_rule"


# These wait for someone to act, and the queue then goes on by itself.
PAUSES = (Stop.SPLITS, Stop.QUOTAS, Stop.STRANDED, Stop.NO_RULE)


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
    # The name and type of the queue's only question. Both are null if it asks several.
    criterion: Mapped[str | None]
    question_type: Mapped[str | None]
    # JSON text of app.queues.settings.QueueSettings: the questions, and how labels make a value.
    settings: Mapped[str] = mapped_column("rules")
    rubric: Mapped[str] = mapped_column(default="")
    deadline: Mapped[date | None]

    # The most cases that people read. Null unless its samples run until decided.
    budget: Mapped[int | None]
    # The text of the policy that it runs under, where that is not the project's.
    policy: Mapped[str | None]
    check_judge: Mapped[bool] = mapped_column(default=False, server_default=false())
    # A `Stop`, and the `version` at which that was last found to hold.
    stopped: Mapped[str | None]
    stopped_version: Mapped[int | None]
    # After a stop for the budget, the least with which it can go on.
    budget_needed: Mapped[int | None]

    # The round that is being drawn in batches. Its items and draws count only once this is null.
    drawing_round: Mapped[int | None]

    seed: Mapped[str] = mapped_column(default=lambda: token_hex(16))
    # Apart from the seed, which a decision record discloses.
    coin_secret: Mapped[str] = mapped_column(default=lambda: token_hex(16))

    # Rises with every change. Updating it is also what locks the queue for one writer.
    version: Mapped[int] = mapped_column(default=0)
    # Kept in the transaction of each label, so that no page counts a million rows.
    item_count: Mapped[int] = mapped_column(default=0)
    label_count: Mapped[int] = mapped_column(default=0)
    # The labels still due, over all its cases.
    wanted: Mapped[int] = mapped_column(default=0)
    # The last turn number that a case was given. See `Item.turn`.
    turns: Mapped[int] = mapped_column(default=0)

    created_by_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]
    # When a case was first shown or exported. From then on the sample counts.
    shown_at: Mapped[datetime | None]
    closed_at: Mapped[datetime | None]
    # One of its runs was deleted. It is out of sight, and its samples still count.
    deleted: Mapped[bool] = mapped_column(default=False, server_default=false())
    # By the stand-in of each erased case id, what `stats.lots_of` gave the id under this seed.
    kept_lots: Mapped[dict[str, dict[str, str]] | None] = mapped_column(Json, deferred=True)

    # The project's list. It comes with the queue's row, so that no label waits for another query.
    reasons: Mapped[list[str] | None] = column_property(
        select(Project.reasons)
        .where(Project.id == project_id)
        .correlate_except(Project)
        .scalar_subquery(),
        expire_on_flush=False,
    )

    project: Mapped[Project] = relationship()
    run: Mapped[Run] = relationship(foreign_keys=[run_id])
    baseline: Mapped[Run | None] = relationship(foreign_keys=[baseline_id])
    reviewers: Mapped[list["Reviewer"]] = relationship(
        back_populates="queue", order_by="Reviewer.id"
    )
    # Empty unless it is a measurement queue.
    samples: Mapped[list["Sample"]] = relationship(back_populates="queue", order_by="Sample.id")

    @property
    def whole_samples(self) -> list["Sample"]:
        """One for each criterion: those that are not a segment's."""
        return [sample for sample in self.samples if sample.segment_digest is None]

    @property
    def round(self) -> int:
        """The furthest round that any of its samples has reached."""
        return max((sample.round for sample in self.samples), default=1)

    @property
    def is_open(self) -> bool:
        return self.status == QueueStatus.OPEN

    @property
    def until_decided(self) -> bool:
        return self.budget is not None

    @property
    def is_serving(self) -> bool:
        return self.is_open and self.stopped is None

    @property
    def labels_due(self) -> int:
        return self.wanted if self.is_serving else 0

    @property
    def grows_by_itself(self) -> bool:
        return self.is_open and self.until_decided and self.stopped in (None, *PAUSES)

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

    def room_among(self, cases: int) -> int:
        """How many more of a queue of so many cases they may label."""
        limit = cases if self.quota is None else min(cases, self.quota)
        return max(0, limit - self.labelled)


class Item(Base):
    """A case in a queue, and how far its labelling has come. `ItemValue` has what it came to."""

    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("queue_id", "case_key"),
        partial_index("ix_items_free", "queue_id", "lane", "turn", where="free > 0"),
        partial_index(
            "ix_items_awaiting",
            "queue_id",
            "agreement",
            "id",
            "state",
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
    # The queue's round when the case was added.
    round: Mapped[int] = mapped_column(default=1)

    overlap: Mapped[bool] = mapped_column(default=False)
    # The labels due before any boost.
    required_annotations: Mapped[int]
    boosted: Mapped[bool] = mapped_column(default=False)
    # The labels that count toward what it is due, which a can't tell does not.
    filled: Mapped[int] = mapped_column(default=0)
    # Labels still to come. `free` is those of them that nobody holds a lease on.
    wanted: Mapped[int]
    leases: Mapped[int] = mapped_column(default=0)
    free: Mapped[int]
    # It is served by its `Lane`, and within that by its turn, lowest first.
    lane: Mapped[int]
    turn: Mapped[int]

    # Of its questions, the state that most needs attention, and the lowest agreement.
    state: Mapped[str] = mapped_column(default=CaseState.OPEN)
    agreement: Mapped[float | None]
    # The latest resolution, which holds an answer to every question resolved so far.
    resolution_id: Mapped[int | None]
    # Its content is gone, so it wants no more labels.
    erased: Mapped[bool] = mapped_column(default=False, server_default=false())


class ItemValue(Base):
    """What an item's standing labels come to on one question that gives a number.

    The row is first written with the item's first label.
    """

    __tablename__ = "item_values"

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True)
    question: Mapped[str] = mapped_column(primary_key=True)
    state: Mapped[str]
    value: Mapped[float | None]
    filled: Mapped[int]
    wanted: Mapped[int]


class Sample(Base):
    """A random sample on one criterion. A measurement queue holds the cases of all its samples."""

    __tablename__ = "samples"

    id: Mapped[Id]
    queue_id: Mapped[int] = mapped_column(ForeignKey("queues.id"), index=True)
    criterion: Mapped[str]
    question_type: Mapped[str]
    # The conditions of the segment that it is drawn from, and the digest of that one's case ids.
    # Each criterion also has a sample of the whole suite, in which both are null.
    segment: Mapped[dict[str, list[str | None]] | None] = mapped_column(Json)
    segment_digest: Mapped[str | None]
    # "guided" by the judge's scores, or "uniform".
    draw: Mapped[str]
    # The fields of each `app.queues.strata.Band`, fixed before anything is drawn.
    strata: Mapped[list[dict[str, Any]]] = mapped_column(Json)
    # Null if it runs until decided. Its rounds are then steps: see `app.queues.schedule`.
    first_round_size: Mapped[int | None]
    # The last round that has been drawn.
    round: Mapped[int] = mapped_column(default=1)
    # Drawn by case before its run had groups. Only its picked cases count, and it cannot grow.
    thinned: Mapped[bool] = mapped_column(default=False)
    # Its next steps, drawn ahead: see `app.queues.reserve`.
    reserve: Mapped[list[list[int]] | None] = mapped_column(Json, deferred=True)

    queue: Mapped[Queue] = relationship(back_populates="samples")

    @property
    def until_decided(self) -> bool:
        return self.first_round_size is None


class Draw(Base):
    """A case in a sample. A sample reads its own draws, and no other label of its queue."""

    __tablename__ = "draws"

    sample_id: Mapped[int] = mapped_column(ForeignKey("samples.id"), primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True, index=True)
    # Its place in the sample's `strata`.
    stratum: Mapped[int]
    round: Mapped[int]
    # The cases of the suite that it was picked from.
    group_size: Mapped[int]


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
