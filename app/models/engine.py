"""Connections that behave alike on SQLite and PostgreSQL.

Each read sees what is committed, and a transaction starts at its first write. Code that reads in
order to write therefore locks first (`app.queues.locking`), on both databases.
"""

import sqlite3
import time
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url

from app.config import Config

LOCK_WAIT_SECONDS = 60
_POLL_SECONDS = 0.0005


class _Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> "_Cursor":
        self._begin_before_write(sql)
        return super().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> "_Cursor":
        self._begin_before_write(sql)
        return super().executemany(sql, parameters)

    def _begin_before_write(self, sql: str) -> None:
        if self.connection.in_transaction or not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return
        # SQLite's own wait sleeps in steps of up to 100 ms, which reviewers would feel.
        run = super().execute
        run("PRAGMA busy_timeout = 0")
        give_up = time.monotonic() + LOCK_WAIT_SECONDS
        try:
            while True:
                try:
                    run("BEGIN IMMEDIATE")
                    return
                except sqlite3.OperationalError as error:
                    busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                    if not busy or time.monotonic() > give_up:
                        raise
                    time.sleep(_POLL_SECONDS)
        finally:
            run(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")


class _Connection(sqlite3.Connection):
    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA journal_size_limit = 67108864")


def connect(config: Config) -> Engine:
    url = make_url(config.database_url or URL.create("sqlite", database=str(config.database_file)))
    # Errors reach the log, and their parameters would hold case content.
    options: dict[str, Any] = {"hide_parameters": True, "max_overflow": 20}
    if url.get_backend_name() != "sqlite":
        return create_engine(
            url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, **options
        )
    arguments = {"factory": _Connection, "isolation_level": None, "timeout": LOCK_WAIT_SECONDS}
    engine = create_engine(url, connect_args=arguments, **options)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine
