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

LOCK_WAIT_SECONDS = 60
# By process, because a forked one must not inherit a lock that is held.
_threads_turn: dict[tuple[int, Path], threading.Lock] = {}


class Cursor(sqlite3.Cursor):
    connection: "Connection"

    def execute(self, sql: str, parameters: Any = (), /) -> "Cursor":
        self.connection.begin_before_write(sql)
        return super().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> "Cursor":
        self.connection.begin_before_write(sql)
        return super().executemany(sql, parameters)


class Connection(sqlite3.Connection):
    def __init__(self, database: str, **options: Any) -> None:
        super().__init__(database, **options)
        # The folder is locked, and never the file: closing that would drop SQLite's own locks.
        self._folder = Path(database).parent
        self._turn: tuple[threading.Lock, int] | None = None

    def cursor(self, factory: Any = Cursor) -> Any:
        return super().cursor(factory)

    def begin_before_write(self, sql: str) -> None:
        if self.in_transaction or not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return
        try:
            if self._turn is None:
                self._wait_for_turn()
            self.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._end_turn()
            raise

    def commit(self) -> None:
        super().commit()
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
