"""What is left of removed rows: in the database's own files, and in backups."""

import time
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import enqueue
from secondread.app.config import Config
from secondread.app.long_requests import expire_replies
from secondread.app.models import Job, JobState, Reviewer, Run, RunState, SentForm, StoredStatistic
from secondread.app.models.engine import is_sqlite
from secondread.app.models.write_turns import LOCK_WAIT_SECONDS

# Rewriting a database of this size holds reviewers up for about a tenth of a second.
QUICKLY_REWRITTEN_BYTES = 20_000_000
WAIT_FOR_READERS_SECONDS = 20
TASK = "clear_free_space"
QUIET_AFTER = timedelta(minutes=5)


def drop_stored_replies(session: Session) -> None:
    """They are encrypted, so nobody can tell which of them quote what is being removed."""
    session.execute(update(SentForm).where(SentForm.reply.is_not(None)).values(reply=None))
    expire_replies(session)


def drop_stored_passes(session: Session) -> None:
    """What was worked out over runs' cases can quote their metadata, and names no run."""
    session.execute(delete(StoredStatistic).filter_by(version=""))


def is_quiet(session: Session) -> bool:
    """Whether nobody is labelling and no run is under way, so that a rewrite holds nobody up."""
    labelling = select(Reviewer.id).where(Reviewer.last_label_at > clock.now() - QUIET_AFTER)
    runs = session.scalars(select(Run).where(Run.status == RunState.RUNNING)).all()
    is_running = any(run.state == RunState.RUNNING for run in runs)
    return not is_running and session.scalar(labelling.limit(1)) is None


def clear_free_space(session: Session, *, however_long: bool) -> bool:
    """Commits. False if copies may be left, which the worker clears once the workspace is quiet."""
    # Asked for first, in case this process is killed.
    later = enqueue(session, TASK)
    later.run_after = clock.now() + QUIET_AFTER
    session.flush()
    asked_so_far = (Job.task == TASK, Job.state == JobState.WAITING, Job.id <= later.id)
    session.commit()
    is_clear = _clear(session, however_long)
    if is_clear:
        session.execute(delete(Job).where(*asked_so_far))
        session.commit()
    return is_clear


def _clear(session: Session, however_long: bool) -> bool:
    """SQLite writes zeros over what is deleted, but can leave a copy of a row that it once moved.

    Only rewriting the file clears those, and labels wait meanwhile.
    """
    with session.get_bind().engine.connect() as connection:
        if not is_sqlite(connection):
            if however_long:
                # The planner's statistics hold values from the rows.
                unwrapped = connection.execution_options(isolation_level="AUTOCOMMIT")
                unwrapped.exec_driver_sql("VACUUM (ANALYZE)")
            return however_long
        rewrites = however_long or bytes_in_use(connection) <= QUICKLY_REWRITTEN_BYTES
        if rewrites:
            connection.exec_driver_sql("VACUUM")
        return _empty_the_log(connection) and rewrites


def empty_the_log(session: Session) -> None:
    """SQLite's log keeps a deleted row until it is written over. Commits."""
    session.commit()
    with session.get_bind().engine.connect() as connection:
        if is_sqlite(connection):
            _empty_the_log(connection)


def backups_in(config: Config) -> list[Path]:
    """The copies of the database in the workspace's folder."""
    found = {
        *(config.home / "backups").rglob("*"),
        *config.home.rglob("*.backup"),
        *config.home.glob(f"{config.moved_file.name}*"),
    }
    return sorted(path for path in found if path.is_file())


def bytes_in_use(connection: Connection) -> int:
    if not is_sqlite(connection):
        return connection.scalar(select(func.pg_database_size(func.current_database()))) or 0

    def pragma(name: str) -> int:
        return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())

    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size")


def _empty_the_log(connection: Connection) -> bool:
    """Writers wait while it waits for readers, so it tries often and briefly."""
    run = connection.exec_driver_sql
    give_up = time.monotonic() + WAIT_FOR_READERS_SECONDS
    run("PRAGMA busy_timeout = 50")
    try:
        while time.monotonic() < give_up:
            run("PRAGMA wal_checkpoint(PASSIVE)").close()
            if not run("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                return True
            time.sleep(0.2)
        return False
    finally:
        run(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
