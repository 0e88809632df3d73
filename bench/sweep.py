"""Pages, forms, API routes and commands, on small and large workspaces in both databases."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.durability import served
from bench.report import Row, sized
from bench.sweep_calls import call_all
from bench.sweep_commands import command_times
from bench.sweep_forms import submit_all
from bench.sweep_pages import read_all
from bench.sweep_requests import Sweep
from bench.sweep_workspace import fill
from tests.support.live_reviewers import VERDICTS, Reviewer, median_ms
from tests.support.postgresql import Cluster
from tests.support.webhooks import Receiver

SMALL = 1_000
LARGE = {"SQLite": sized(30_000, 1_000_000), "PostgreSQL": sized(12_000, 1_000_000)}
SLOWEST_SHOWN = 5
# With more, a second visit could be another process's first.
ONE_PROCESS = ("--workers", "1")
TO_LOOPBACK = {"SECONDREAD_WEBHOOK_HOSTS": "127.0.0.1"}


def slowest(sweep: Sweep, figure: Callable[[list[float]], float]) -> list[tuple[float, str]]:
    """The slowest address of each of the slowest routes."""
    worst: dict[str, tuple[float, str]] = {}
    for (route, address), visits in sweep.times.items():
        worst[route] = max(worst.get(route, (0, "")), (figure(visits), address))
    return sorted(worst.values(), reverse=True)[:SLOWEST_SHOWN]


def rows(database: str, url: str, size: int, receiver: str) -> Iterator[Row]:
    title = f"{database}, {size:,} cases"
    with (
        TemporaryDirectory() as home,
        served(Path(home), url, *ONE_PROCESS, **TO_LOOPBACK) as (team, server),
    ):
        fill(team, size)
        reviewer = Reviewer(server.port, "mia")
        reviewer.open(6)
        plain = median_ms(reviewer.work(VERDICTS, 100))
        sweep = Sweep(team, server.url)
        # Adam reviews a blind queue, so each of his pages also works out what to hide.
        admins = ["olive"] if size == SMALL else ["olive", "adam"]
        for name in (*admins, "mia"):
            sweep.sign_in(name)
        for name in admins:
            read_all(sweep, name)
        for ms, address in slowest(sweep, lambda visits: min(visits[1:], default=0)):
            yield Row(f"{title}: {address}, again", ms, "ms", plain, "plain round", at_most=20)
        call_all(sweep, receiver)
        commands = command_times({"SECONDREAD_HOME": home, "SECONDREAD_DATABASE_URL": url})
        submit_all(sweep, receiver)
    for ms, address in slowest(sweep, max):
        yield Row(f"{title}: {address}, at its slowest", ms, "ms", at_most=1000)
    for address, ms in sorted(sweep.handed_over.items(), key=lambda one: -one[1])[:SLOWEST_SHOWN]:
        yield Row(f"{title}: {address}, through the worker", ms, "ms")
    for command in sorted(commands, key=commands.__getitem__, reverse=True)[:SLOWEST_SHOWN]:
        yield Row(f"{title}: `{command}`, less imports", commands[command], "s")
    yield Row(f"{title}: routes that did what was asked", len(sweep.accepted))
    missed = sweep.not_reached()
    yield Row(f"{title}: routes not reached {', '.join(missed)}".strip(), len(missed), at_most=0)


def run() -> Iterator[Row]:
    receiver = Receiver()
    for size in (SMALL, LARGE["SQLite"]):
        yield from rows("SQLite", "", size, receiver.url)
    with Cluster(durable=True) as cluster:
        for size in (SMALL, LARGE["PostgreSQL"]):
            yield from rows("PostgreSQL", cluster.create(), size, receiver.url)
    receiver.stop()
