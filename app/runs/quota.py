"""The workspace's monthly limit on executed cases. Reaching it is a refusal, never a decision."""

from datetime import datetime, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Forbidden, Refusal
from secondread.app.models import Account, Execution, Role, RunState, WorkspaceSetting
from secondread.app.models.workspace_settings import read_setting, write_setting
from secondread.app.wording import counted

SETTING = "monthly_case_quota"
LARGEST = 1_000_000_000


def monthly_quota(session: Session) -> int | None:
    quota: int | None = read_setting(session, SETTING)
    return quota


def set_monthly_quota(session: Session, by: Account, quota: int | None) -> None:
    if by.role != Role.OWNER:
        raise Forbidden("Only an Owner can set the quota.")
    if quota is not None and not 0 <= quota <= LARGEST:
        raise Refusal(f"The quota must be from 0 to {LARGEST:,} cases.")
    write_setting(session, SETTING, quota)


def month_start() -> datetime:
    return clock.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def next_month_start() -> datetime:
    return (month_start() + timedelta(days=31)).replace(day=1)


def used_this_month(session: Session) -> int:
    """What has been executed, and what the runs that are going now have still to execute."""
    this_month = Execution.started_at >= month_start()
    unended = select(Execution).where(this_month, Execution.ended_at.is_(None))
    held = sum(
        execution.reserved - execution.done
        for execution in session.scalars(unended.execution_options(populate_existing=True))
        if execution.run.state == RunState.RUNNING
    )
    return held + (session.scalar(select(func.sum(Execution.done)).where(this_month)) or 0)


def make_room(session: Session, cases: int) -> None:
    """Holds a lock until the caller commits, so two runs cannot both take the last of the quota."""
    if monthly_quota(session) is None or not cases:
        return
    session.execute(update(WorkspaceSetting).filter_by(name=SETTING).values(name=SETTING))
    quota = monthly_quota(session)
    used = used_this_month(session)
    if quota is not None and used + cases > quota:
        raise Refusal(
            f"Executing {counted(cases, 'case')} would exceed the monthly quota of {quota:,}:"
            f" {max(0, quota - used):,} left. Nothing ran. An Owner can raise the quota, and it"
            f" starts again on {next_month_start():%Y-%m-%d} (UTC)."
        )
