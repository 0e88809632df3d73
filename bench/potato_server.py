"""Potato under its own server, with the client that replays its review page's requests."""

import os
import runpy
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

from bench.report import peer
from tests.support import servers
from tests.support.paths import SHARED

REPLAY = SHARED / "peers" / "time_potato.py"


class Potato:
    """One reviewer who works alone, and a crowd who work at once."""

    def __init__(self, alone: Any, crowd: list[Any]) -> None:
        self.alone = alone
        self.crowd = crowd

    def waits(self, rounds: int) -> list[float]:
        """Of each round, only the seconds for which the reviewer waits."""
        for _ in range(rounds):
            self.alone.label()
        return list(self.alone.waits[-rounds:])

    def together(self, rounds: int) -> float:
        """Labels a second."""

        def work(reviewer: Any) -> None:
            for _ in range(rounds):
                reviewer.label()

        started = time.perf_counter()
        with ThreadPoolExecutor(len(self.crowd)) as pool:
            list(pool.map(work, self.crowd))
        return rounds * len(self.crowd) / (time.perf_counter() - started)


@contextmanager
def served_potato(cases: int, crowd: int) -> Iterator[Potato | None]:
    if not REPLAY.exists():
        print(f"Potato is left out: there is no {REPLAY}", file=sys.stderr)
        yield None
        return
    replay = runpy.run_path(str(REPLAY))
    port = servers.free_port()
    command = [peer("potato") / "potato", "start", "config.yaml", "--host", "127.0.0.1"]
    with TemporaryDirectory() as folder:
        replay["write_project"](Path(folder), cases)
        env = {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8"}
        options = {"cwd": folder, "env": env, "stdout": DEVNULL, "stderr": DEVNULL}
        with servers.Process([*command, "-p", str(port)], port, **options) as server:
            alone, *others = (
                replay["Reviewer"](server.url, f"reviewer{number}") for number in range(1 + crowd)
            )
            yield Potato(alone, others)
