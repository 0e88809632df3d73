"""Each finished call, written down at once, so that a resumed run does not pay for it again.

Cases reach the database whole and in batches. This file covers the time until they do.
"""

import contextlib
import os
from collections.abc import Container
from pathlib import Path
from typing import Any

import orjson


class Journal:
    def __init__(self, path: Path, open_cases: Container[str]) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = path
        self._file = path.open("a+b")
        self._file.seek(0)
        self._earlier: dict[tuple[str, str], Any] = {}
        for line in self._file:
            # A killed run may have left half a line.
            with contextlib.suppress(orjson.JSONDecodeError):
                case_id, step, result = orjson.loads(line)
                if case_id in open_cases:
                    self._earlier[case_id, step] = result
        self._file.write(b"\n")

    def recall(self, case_id: str, step: str) -> Any:
        return self._earlier.pop((case_id, step), None)

    def note(self, case_id: str, step: str, result: Any) -> None:
        self._file.write(orjson.dumps([case_id, step, result], option=orjson.OPT_APPEND_NEWLINE))
        self._file.flush()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self, *, keep: bool) -> None:
        self._file.close()
        if not keep:
            self._path.unlink(missing_ok=True)
