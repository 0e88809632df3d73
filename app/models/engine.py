"""Connections that behave alike on SQLite and PostgreSQL.

Each read sees what is committed, and a transaction starts at its first write. Code that reads in
order to write therefore locks first (`app.queues.lock`), on both databases.
"""

import select
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InvalidatePoolError
from sqlalchemy.pool import ConnectionPoolEntry

from secondread.app.config import Config
from secondread.app.errors import Conflict, Outage, Refusal
from secondread.app.models import write_turns

# Every connection to PostgreSQL shares this advisory lock, as those to SQLite share its file's.
_IN_USE = 0x5EC0_0001
# Left unused for longer, a connection may have been dropped by the network without a word.
_TRUSTED_SECONDS = 1
_OPTIONS: dict[str, Any] = {
    # Errors reach the log, and their parameters would hold case content.
    "hide_parameters": True,
    "max_overflow": 20,
    # The connection used last has its statements prepared, and needs no ping.
    "pool_use_lifo": True,
}


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA journal_size_limit = 67108864")


def _prepare_postgresql(connection: Any, _record: object) -> None:
    connection.execute(f"SELECT pg_advisory_lock_shared({_IN_USE})")
    # Compiling a filter on cases can take a quarter of a second, and running it 20 ms.
    connection.execute("SET jit = off")
    connection.commit()


def _note_last_use(_connection: object, record: ConnectionPoolEntry) -> None:
    record.info["last_use"] = time.monotonic()


def _check_postgresql(connection: Any, record: ConnectionPoolEntry, _proxy: object) -> None:
    """Have the pool replace a dead connection.

    A server that ends one says so on its socket, so one that was just used and has heard nothing
    since needs no ping. `pool_pre_ping` would add two round trips to every label.
    """
    import psycopg

    try:
        socket = select.poll()
        socket.register(connection.fileno(), select.POLLIN)
        unused = time.monotonic() - record.info.get("last_use", time.monotonic())
        if socket.poll(0) or unused > _TRUSTED_SECONDS:
            connection.autocommit = True
            connection.execute(";")
            connection.autocommit = False
    except psycopg.Error as error:
        raise InvalidatePoolError from error


def connect(config: Config) -> Engine:
    if config.database_url:
        return _connect_postgresql(_postgresql_url(config.database_url))
    return _connect_sqlite(config.database_file)


def _connect_sqlite(path: Path) -> Engine:
    # SQLite would make it readable by all. If it cannot be made, connecting says why.
    with suppress(OSError):
        path.touch(0o600, exist_ok=False)
    arguments = {
        "factory": write_turns.Connection,
        "isolation_level": None,
        "timeout": write_turns.LOCK_WAIT_SECONDS,
    }
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args=arguments, **_OPTIONS)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _postgresql_url(given: str) -> URL:
    """No message may quote any of it: in a URL that is wrong, the password could be anywhere."""
    with suppress(ArgumentError, ValueError):
        url = make_url(given.strip())
        is_postgresql = url.get_backend_name() in ("postgres", "postgresql")
        if is_postgresql and "@" not in f"{url.host}{url.database}":
            usual = {"connect_timeout": "10", "application_name": "secondread"}
            return url.set(drivername="postgresql+psycopg", query=usual | dict(url.query))
    raise Refusal(
        "SECONDREAD_DATABASE_URL: write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with"
        " %40 for an @ in the password. Leave it unset to use SQLite."
    )


def _connect_postgresql(url: URL) -> Engine:
    try:
        engine = create_engine(url, client_encoding="utf8", **_OPTIONS)
    except ImportError:
        raise Refusal(
            "SECONDREAD_DATABASE_URL is set, and PostgreSQL's driver is not installed."
            " Install Secondread with its postgresql extra, or add psycopg[binary] beside it."
        ) from None
    event.listen(engine, "connect", _prepare_postgresql)
    event.listen(engine, "checkin", _note_last_use)
    event.listen(engine, "checkout", _check_postgresql)
    return engine


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def sqlite_code(error: BaseException) -> int:
    """The primary result code, or 0 for an error that is not SQLite's."""
    return int(getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)) & 0xFF


def cause_of(error: BaseException) -> str:
    """The database's own first line. Those after it can quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


@contextmanager
def failing_as_outage(engine: Engine) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error, engine.dialect.loaded_dbapi.Error) as error:
        raise Outage(f"The database failed: {cause_of(error)}") from error


@contextmanager
def sole_connection(config: Config) -> Iterator[Connection]:
    """The only connection to the database.

    Refused while anything else has the database open. Whatever comes later waits for it.
    """
    engine = connect(config)
    try:
        with failing_as_outage(engine), engine.connect() as connection:
            if not _claim(connection):
                raise Conflict(
                    "This workspace is in use, so nothing was changed."
                    " Stop its servers and workers, then try again."
                )
            yield connection
    finally:
        engine.dispose()


def _claim(connection: Connection) -> bool:
    """It waits a second, for a process that is on its way out."""
    run = connection.exec_driver_sql
    try:
        if is_sqlite(connection):
            run("PRAGMA busy_timeout = 1000")
            run("PRAGMA locking_mode = EXCLUSIVE")
            run("BEGIN IMMEDIATE")
        else:
            run("SET LOCAL lock_timeout = 1000")
            run(f"SELECT pg_advisory_lock({_IN_USE})")
    except DBAPIError as error:
        timed_out = getattr(error.orig, "sqlstate", None) == "55P03"
        if timed_out or sqlite_code(error) == sqlite3.SQLITE_BUSY:
            return False
        raise
    connection.commit()
    return True
