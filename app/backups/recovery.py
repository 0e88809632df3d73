"""Putting a backup, or the SQLite workspace, in the place of what a database holds."""

import sqlite3
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection, func, select

from secondread.app.backups.archive import keep_backup, kept_path, read_backup
from secondread.app.backups.row_copy import copy_in, tables_of
from secondread.app.config import Config
from secondread.app.errors import Conflict, Outage, Refusal
from secondread.app.models import AccountLink, AttemptCount, Label, WorkspaceSetting
from secondread.app.models.engine import is_sqlite, sole_connection, sqlite_code
from secondread.app.models.migrations import (
    changing_schema,
    migrate,
    readable_revision,
    stored_revision,
)
from secondread.app.runs.queries import IN_SIGHT

# What a workspace has from being started, before anyone has used it.
_FURNITURE = {
    "alembic_version",
    *(model.__tablename__ for model in (AccountLink, AttemptCount, WorkspaceSetting)),
}


@dataclass(frozen=True)
class Restored:
    runs: int
    labels: int
    # Where the workspace that was replaced is kept.
    kept: Path | None


def restore(config: Config, path: Path, *, overwrite: bool = False) -> Restored:
    config.make_home()
    with read_backup(path, config.home) as source:
        try:
            return _fill(config, source, overwrite)
        except Outage as outage:
            damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            if config.database_url or sqlite_code(outage.__cause__ or outage) not in damage:
                raise
        if not overwrite:
            raise Conflict(f"{config.database_file} is damaged. Add --replace to set it aside.")
        kept = _set_aside(config)
        return replace(_fill(config, source, overwrite), kept=kept)


def move_to_postgresql(config: Config, *, overwrite: bool = False) -> Restored:
    if not config.database_url:
        raise Refusal("Set SECONDREAD_DATABASE_URL to the PostgreSQL database to move to.")
    missing = Refusal(f"There is no SQLite workspace in {config.home}. Check SECONDREAD_HOME.")
    if not config.database_file.exists():
        raise missing
    with sole_connection(replace(config, database_url=None)) as source:
        if readable_revision(source) is None:
            raise missing
        moved = _fill(config, source, overwrite)
        # Under its own name it would go on taking labels from whatever lacks the new setting.
        source.exec_driver_sql("PRAGMA journal_mode = DELETE")
        config.database_file.rename(config.moved_file)
    return moved


def _fill(config: Config, source: Connection, overwrite: bool) -> Restored:
    with sole_connection(config) as target:
        kept = None
        if stored_revision(target) and _holds_data(target):
            if not overwrite:
                raise Conflict(
                    "This workspace already holds data, so nothing was changed."
                    " Add --replace to replace it, after a backup."
                )
            kept = keep_backup(config, target, "restore")
        if is_sqlite(target):
            # The indexes are written in no order, and thrash a cache of the usual 2 MB.
            target.exec_driver_sql("PRAGMA cache_size = -65536")
        with changing_schema(target):
            tables_of(target).drop_all(target)
            migrate(target, str(stored_revision(source)))
            copy_in(source, target)
            migrate(target)
            runs = target.scalar(select(func.count()).where(IN_SIGHT))
            labels = target.scalar(select(func.count()).where(Label.standing))
    return Restored(runs or 0, labels or 0, kept)


def _holds_data(connection: Connection) -> bool:
    for name, table in tables_of(connection).tables.items():
        # A new workspace has one project too.
        rows_at_start = 1 if name == "projects" else 0
        further_row = select(1).select_from(table).offset(rows_at_start).limit(1)
        if name not in _FURNITURE and connection.execute(further_row).first():
            return True
    return False


def _set_aside(config: Config) -> Path:
    """No backup can be read from a damaged database, so its files are kept as they are."""
    folder = kept_path(config, "damaged")
    folder.mkdir()
    for suffix in ("", "-wal", "-shm"):
        if (path := config.home / f"{config.database_file.name}{suffix}").exists():
            path.rename(folder / path.name)
    return folder
