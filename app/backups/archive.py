"""A backup's file: a SQLite database of every row, compressed by Zstandard with a checksum."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from secondread.app import clock
from secondread.app.backups.row_copy import copy_out
from secondread.app.config import Config
from secondread.app.errors import Outage, Refusal
from secondread.app.models.engine import connect, failing_as_outage, is_sqlite, sqlite_code
from secondread.app.models.migrations import readable_revision, stored_revision

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_BLOCK = 2**20


def back_up(config: Config, path: Path, *, overwrite: bool = False) -> None:
    """Write the whole workspace to one file.

    It migrates nothing and makes no workspace, so that a wrong folder is an error.
    """
    if path.resolve().is_relative_to(config.home.resolve()) and path.name.startswith(
        config.database_file.name
    ):
        raise Refusal(f"{path} is the workspace's own database. Choose another name.")
    if path.exists() and not overwrite:
        raise Refusal(f"{path} already exists. Choose another name, or add --force.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise Refusal(f"{path.parent} is not a folder that you can write to.")
    if not (config.database_url or config.database_file.exists()):
        raise Refusal(f"There is no workspace in {config.home}. Check SECONDREAD_HOME.")
    engine = connect(config)
    try:
        with failing_as_outage(engine), engine.connect() as connection:
            if readable_revision(connection) is None:
                raise Refusal("The database holds no workspace, so there is nothing to back up.")
            write_backup(connection, path)
    finally:
        engine.dispose()


def keep_backup(config: Config, connection: Connection, before: str) -> Path:
    """One that nobody asked for, in the workspace's own folder."""
    path = kept_path(config, f"before-{before}.backup")
    write_backup(connection, path)
    return path


def kept_path(config: Config, name: str) -> Path:
    folder = config.home / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{clock.now():%Y%m%d-%H%M%S-%f}-{name}"


def write_backup(connection: Connection, path: Path) -> None:
    """Of one moment, with no lock that a label waits for. The file appears whole or not at all."""
    with _scratch(path.parent) as folder:
        rows = folder / "rows"
        packed = folder / "packed"
        if is_sqlite(connection):
            connection.exec_driver_sql("VACUUM INTO ?", (str(rows),))
        else:
            with _opened(rows) as target, target.begin():
                copy_out(connection, target)
        packed.touch(0o600)
        options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
        with rows.open("rb") as plain, zstd.open(packed, "wb", options=options) as compressed:
            shutil.copyfileobj(plain, compressed, _BLOCK)
        _sync(packed)
        packed.replace(path)
        _sync(path.parent)


@contextmanager
def read_backup(path: Path, scratch_in: Path) -> Iterator[Connection]:
    """Open a backup's rows, once the whole file has been checked."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise Refusal(f"{path} is not a file that you can read.")
    unsound = Refusal(f"{path} is not a Secondread backup, or is damaged. Nothing was changed.")
    with _scratch(scratch_in) as folder:
        try:
            with zstd.open(path) as compressed, (folder / "rows").open("wb") as plain:
                shutil.copyfileobj(compressed, plain, _BLOCK)
        except (zstd.ZstdError, EOFError):
            raise unsound from None
        with _opened(folder / "rows") as source:
            try:
                revision = stored_revision(source)
            except (DBAPIError, Refusal):
                revision = None
            if revision is None:
                raise unsound
            readable_revision(source, str(path))
            yield source


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Private, and not in /tmp, which is often too small."""
    try:
        with TemporaryDirectory(prefix=".secondread-", dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise Outage(f"{parent} could not be written to: {error.strerror}.") from error
    except (DBAPIError, sqlite3.Error) as error:
        if sqlite_code(error) == sqlite3.SQLITE_FULL:
            raise Outage(f"The disk of {parent} is full, so nothing was written.") from error
        raise


def _opened(path: Path) -> Connection:
    return create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool).connect()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
