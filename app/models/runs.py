from datetime import datetime, timedelta
from enum import StrEnum
from secrets import token_hex
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint, false, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from secondread.app import clock
from secondread.app.models.base import Base, Created, Id, Json, partial_index
from secondread.app.models.processes import has_gone
from secondread.app.models.projects import Project

HARNESS_SILENCE = timedelta(seconds=30)


class RunState(StrEnum):
    RUNNING = "RUNNING"
    COMPLETE = "COMPLETE"
    PARTIAL = "PARTIAL"
    CANCELLED = "CANCELLED"
    RUN_ERROR = "RUN_ERROR"


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    id: Mapped[Id]
    # Unlike the id, never shared with another workspace or a discarded run, and new once a case
    # is erased: safe as a cache key.
    uid: Mapped[str] = mapped_column(default=lambda: token_hex(16))
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    status: Mapped[str]
    # An import commits in batches, and stays out of sight until the last one.
    staged: Mapped[bool] = mapped_column(default=False)
    source: Mapped[str] = mapped_column(default="")
    # Of the cases' identities and groups, whatever their order, their scores or the run's name.
    digest: Mapped[str | None] = mapped_column(index=True)
    # Of their fingerprints alone.
    answers_digest: Mapped[str | None]
    # What `--group` was given, if anything.
    group_option: Mapped[str | None]
    # Both are null unless some cases share a group. A lone case then counts as a group too.
    group_count: Mapped[int | None]
    grouped_by: Mapped[list[str] | None] = mapped_column(Json)
    case_count: Mapped[int] = mapped_column(default=0)
    answered_count: Mapped[int] = mapped_column(default=0)
    error_count: Mapped[int] = mapped_column(default=0)
    planned_cases: Mapped[int | None]
    config: Mapped[Any] = mapped_column(Json, nullable=True)
    created_by_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    created_at: Mapped[Created]
    heartbeat_at: Mapped[datetime | None]
    harness_process: Mapped[str | None]
    finished_at: Mapped[datetime | None]
    # A deleted run is out of sight at once, and `purged` once its content has gone too.
    deleted_at: Mapped[datetime | None]
    purged: Mapped[bool] = mapped_column(default=False, server_default=false())

    project: Mapped[Project] = relationship()
    criteria: Mapped[list["Criterion"]] = relationship(
        back_populates="run", order_by="Criterion.id"
    )
    executions: Mapped[list["Execution"]] = relationship(back_populates="run")

    @property
    def state(self) -> RunState:
        """How the run stands now.

        A harness that was killed cannot record its own end, so its absence or silence does.
        """
        silent = self.heartbeat_at and clock.now() - self.heartbeat_at > HARNESS_SILENCE
        if self.status == RunState.RUNNING and (silent or has_gone(self.harness_process)):
            return RunState.RUN_ERROR
        return RunState(self.status)

    def criterion(self, name: str | None) -> "Criterion | None":
        return next((criterion for criterion in self.criteria if criterion.name == name), None)


class Case(Base):
    __tablename__ = "cases"
    __table_args__ = (
        UniqueConstraint("run_id", "key"),
        partial_index("ix_cases_erased", "run_id", "position", where="erased"),
    )

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # The id that the user gave the case.
    key: Mapped[str]
    # Of all that a reviewer is shown. A label or key counts only for a case with the same one.
    identity: Mapped[int] = mapped_column(BigInteger)
    # Of the id, input and answer. What is kept from a reviewer is kept wherever this is the same.
    fingerprint: Mapped[int] = mapped_column(BigInteger)
    input_fingerprint: Mapped[int] = mapped_column(BigInteger)
    # Of the input and the expected answer.
    question_fingerprint: Mapped[int] = mapped_column(BigInteger)
    # What the case's own fields say. `GroupMember` has the groups that came of it.
    group: Mapped[str | None]
    conversation: Mapped[str | None]
    answered: Mapped[bool]
    error: Mapped[str | None]
    fields: Mapped[dict[str, Any]] = mapped_column(Json)
    input: Mapped[Any] = mapped_column(Json, nullable=True)
    output: Mapped[Any] = mapped_column(Json, nullable=True)
    expected: Mapped[Any] = mapped_column(Json, nullable=True)
    context: Mapped[Any] = mapped_column(Json, nullable=True)
    steps: Mapped[Any] = mapped_column(Json, nullable=True)
    # Its content is gone. `answer_hash` then keeps the hash of its input and answer.
    erased: Mapped[bool] = mapped_column(default=False, server_default=false())
    answer_hash: Mapped[int | None] = mapped_column(BigInteger)


# Written out, because a database uses a partial index only when it can see the condition.
IS_ERASED = text("cases.erased")


class GroupMember(Base):
    """A case of a complete run that is not independent of the others with the same number."""

    __tablename__ = "group_members"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    number: Mapped[int]


def bounds_of(numeric: bool, scale: list[float] | None) -> tuple[float, float] | None:
    """The range of a criterion's scores. None for a number with no declared scale."""
    if not numeric:
        return (0.0, 1.0)
    return (scale[0], scale[1]) if scale else None


class Criterion(Base):
    """What a run was scored on, and by what."""

    __tablename__ = "criteria"
    __table_args__ = (UniqueConstraint("run_id", "name"),)

    id: Mapped[Id]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    name: Mapped[str]
    numeric: Mapped[bool] = mapped_column(default=False)
    scale: Mapped[list[float] | None] = mapped_column(Json)
    deterministic: Mapped[bool] = mapped_column(default=False)
    judge: Mapped[str | None]
    judge_version: Mapped[str | None]
    scored_count: Mapped[int] = mapped_column(default=0)
    mean: Mapped[float | None]
    # [value, count] pairs, so that a gate reads no cases.
    histogram: Mapped[list[list[float]]] = mapped_column(Json, default=list, deferred=True)

    run: Mapped[Run] = relationship(back_populates="criteria")

    @property
    def bounds(self) -> tuple[float, float] | None:
        return bounds_of(self.numeric, self.scale)

    @property
    def question_type(self) -> str:
        """What people are asked, so that their labels can be set beside these scores."""
        return "score" if self.numeric else "verdict"

    @property
    def judge_label(self) -> str:
        if self.deterministic:
            return "a deterministic check"
        return " ".join(filter(None, [self.judge, self.judge_version])) or "an unnamed judge"


class Score(Base):
    """A pass is 1 and a fail 0. A null value keeps the reason why a judge could not score."""

    __tablename__ = "scores"

    criterion_id: Mapped[int] = mapped_column(ForeignKey("criteria.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    value: Mapped[float | None]
    reason: Mapped[str | None]


class Execution(Base):
    """One go at a run, a resume or a diagnosis: who may write now, and what the quota counts."""

    __tablename__ = "executions"

    id: Mapped[Id]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    reserved: Mapped[int]
    done: Mapped[int] = mapped_column(default=0)
    started_at: Mapped[Created] = mapped_column(index=True)
    ended_at: Mapped[datetime | None]

    run: Mapped[Run] = relationship(back_populates="executions")


class Diagnosis(Base):
    __tablename__ = "diagnoses"

    id: Mapped[Id]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    criterion: Mapped[str]
    intervention: Mapped[str]
    report: Mapped[dict[str, Any]] = mapped_column(Json)
    created_at: Mapped[Created]
