"""SQLite connections that take turns to write.

SQLite's own wait for its write lock sleeps in steps of up to 100 ms, which reviewers would feel,
and polling faster takes the processor from the writer. So writers queue in the kernel first. That
is only for speed: SQLite's lock is still what keeps them apart.
"""

import fcntl
import os
import sqlite3
import threading
from pathlib import Path
from typing import Any

from cachetools import LRUCache

LOCK_WAIT_SECONDS = 60
_CHANGES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
# By process, because a forked one must not inherit a lock that is held.
_threads_turn: dict[tuple[int, Path], threading.Lock] = {}


class Cursor(sqlite3.Cursor):
    connection: "Connection"

    def execute(self, sql: str, parameters: Any = (), /) -> "Cursor":
        if not self.connection.in_transaction and self.connection.writes(sql, parameters):
            self.connection.begin_in_turn()
        return super().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> "Cursor":
        # The driver takes nothing but writes here.
        if not self.connection.in_transaction:
            self.connection.begin_in_turn()
        return super().executemany(sql, parameters)


class Connection(sqlite3.Connection):
    def __init__(self, database: str, **options: Any) -> None:
        super().__init__(database, **options)
        # The folder is locked, and never the file: closing that would drop SQLite's own locks.
        self._folder = Path(database).parent
        self._turn: tuple[threading.Lock, int] | None = None
        self._known_writes: LRUCache[str, bool] = LRUCache(512)

    def cursor(self, factory: Any = Cursor) -> Any:
        return super().cursor(factory)

    def writes(self, sql: str, parameters: Any) -> bool:
        """Whether a statement changes rows, as SQLite reports while it compiles it."""
        # Most statements are a SELECT, which cannot write. An EXPLAIN cannot be explained.
        if sql.startswith(("SELECT", "EXPLAIN")):
            return False
        if sql not in self._known_writes:
            changed_tables = []

            def note(action: int, table: str | None, *_details: str | None) -> int:
                if action in _CHANGES and table and not table.startswith("sqlite_"):
                    changed_tables.append(table)
                return sqlite3.SQLITE_OK

            self.set_authorizer(note)
            try:
                sqlite3.Cursor(self).execute(f"EXPLAIN {sql}", parameters).close()
            finally:
                self.set_authorizer(None)
            self._known_writes[sql] = bool(changed_tables)
        return self._known_writes[sql]

    def begin_in_turn(self) -> None:
        try:
            if self._turn is None:
                self._wait_for_turn()
            self.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._end_turn()
            raise

    def commit(self) -> None:
        try:
            super().commit()
        except BaseException:
            # SQLAlchemy would put the connection back in its pool as it is, with the turn.
            self.rollback()
            raise
        self._end_turn()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._end_turn()

    def close(self) -> None:
        super().close()
        self._end_turn()

    def _wait_for_turn(self) -> None:
        among_threads = _threads_turn.setdefault((os.getpid(), self._folder), threading.Lock())
        folder = os.open(self._folder, os.O_RDONLY)
        if not among_threads.acquire(timeout=LOCK_WAIT_SECONDS):
            os.close(folder)
            raise sqlite3.OperationalError("database is locked")
        self._turn = (among_threads, folder)
        fcntl.flock(folder, fcntl.LOCK_EX)

    def _end_turn(self) -> None:
        if self._turn:
            among_threads, folder = self._turn
            self._turn = None
            fcntl.flock(folder, fcntl.LOCK_UN)
            os.close(folder)
            among_threads.release()
