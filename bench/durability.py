"""No label is lost, doubled or surplus: under SIGKILL, a full disk, an import and a crowd."""

import io
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from bench.report import Row, sized
from secondread.app.cli import main
from secondread.app.config import Config
from secondread.app.workspace import Workspace
from tests.support import mishaps, servers
from tests.support.mishaps import Crowd, shared_queue
from tests.support.postgresql import Cluster
from tests.support.team import Team

KILLS = 50
CROWD_SECONDS = sized(6, 120)
IMPORTED = sized(30_000, 100_000)


@contextmanager
def served(
    home: Path, url: str = "", *arguments: str, **settings: str
) -> Iterator[tuple[Team, servers.Process]]:
    named = {"SECONDREAD_HOME": str(home), "SECONDREAD_DATABASE_URL": url}
    others = {name: "" for name in os.environ if name.startswith("SECONDREAD_")}
    with patch.dict(os.environ, others | named | settings):
        team = Team(Workspace(Config.from_environment()))
        try:
            with servers.serve(
                *arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as server:
                yield team, server
        finally:
            team.session.close()
            team.workspace.engine.dispose()


def audited(name: str, team: Team, crowd: Crowd, errors_expected: bool = False) -> Iterator[Row]:
    yield Row(f"{name}: labels acknowledged", len(crowd.acknowledged), at_least=1)
    faults = sum(crowd.audit(team).values())
    yield Row(f"{name}: lost, doubled, surplus or miscounted", faults, at_most=0)
    if not errors_expected:
        yield Row(f"{name}: replies of 4xx or 5xx", len(crowd.refusals), at_most=0)


def p95_ms(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20)[-1] * 1000


def kills(home: Path, count: int = KILLS) -> Iterator[Row]:
    name = f"{count} SIGKILLs, 16 reviewers, two criteria, a sample that grows"
    with served(home) as (team, server):
        queue = mishaps.growing_queue(team, 16, 5000)
        with Crowd(queue, server.port) as crowd:
            mishaps.kill_again_and_again(server, crowd, count)
        yield from audited(name, team, crowd)
        steps = min(sample.round for sample in queue.samples)
        yield Row(f"{name}: steps that each criterion drew", steps, at_least=3)
        # A record is replayed from its seeds and labels, so a step half stored would show.
        record = str(home / "record.json")
        with redirect_stdout(io.StringIO()):
            main(["gate", "labelled", "--record", record])
            code = main(["verify", record])
        yield Row(f"{name}: exit code of `verify`", code, at_most=0)


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(2**16))
    yield
    (disk / "filler").unlink()


def full_disk(home: Path) -> Iterator[Row]:
    """On a 32 MB disk of its own where one may be mounted, and else under a limit on writing."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "secondread-bench", home]
    mounted = subprocess.run(mount, capture_output=True).returncode == 0
    name = "Full disk" if mounted else "Full disk (as a limit on file size)"
    try:
        with served(home) as (team, server):
            queue = shared_queue(team, 16, 5000)
            # SQLite writes its log over again, and one that has grown needs no more room.
            team.session.connection().exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            with Crowd(queue, server.port) as crowd:
                mishaps.outlast_a_full_disk(
                    crowd, lambda: filled(home) if mounted else mishaps.unable_to_write(server)
                )
            yield from audited(name, team, crowd, errors_expected=True)
            untold = sum("Nothing was saved" not in text for _, text in crowd.refusals)
            yield Row(f"{name}: failed saves that did not say so", untold, at_most=0)
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", home], check=True)


def during_import(home: Path, upload: bool = False) -> Iterator[Row]:
    name = f"{IMPORTED:,}-case import by {'upload' if upload else 'command'}, 16 reviewers"
    with served(home) as (team, server):
        crowd = Crowd(shared_queue(team, 16, IMPORTED // 5), server.port)
        remote = ["--server", server.url, "--token", team.token()] if upload else []
        rounds = mishaps.rounds_during_import(crowd, IMPORTED, home, *remote)
        yield from audited(name, team, crowd)
        yield Row(f"{name}: p95 of the round", p95_ms(rounds), "ms", at_most=250)


def during_upload(home: Path) -> Iterator[Row]:
    return during_import(home, upload=True)


def fifty_reviewers(home: Path, url: str = "") -> Iterator[Row]:
    name = f"50 reviewers for {CROWD_SECONDS} s on {'PostgreSQL' if url else 'SQLite'}"
    with served(home, url) as (team, server):
        with Crowd(shared_queue(team, 50, 400 * CROWD_SECONDS), server.port) as crowd:
            time.sleep(CROWD_SECONDS)
        yield from audited(name, team, crowd)
        yield Row(f"{name}: throughput", len(crowd.acknowledged) / CROWD_SECONDS, "labels/s")
        yield Row(f"{name}: p95 of the round", p95_ms(crowd.seconds), "ms")


def fifty_on_postgresql(home: Path) -> Iterator[Row]:
    with Cluster(durable=True) as cluster:
        yield from fifty_reviewers(home, cluster.create())


def run() -> Iterator[Row]:
    for trial in (
        kills,
        full_disk,
        during_import,
        during_upload,
        fifty_reviewers,
        fifty_on_postgresql,
    ):
        with TemporaryDirectory() as home:
            yield from trial(Path(home))
