"""Backup, restore and the move to PostgreSQL: time in step with the labels, in bounded memory."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, Table, insert, select

from bench.costs import measure
from bench.report import Row, sized
from secondread.app.config import Config
from secondread.app.models import Base
from secondread.app.workspace import Workspace
from tests.support.live_reviewers import synthetic_cases
from tests.support.postgresql import Cluster
from tests.support.servers import SECONDREAD
from tests.support.team import Team

SEED_CASES = 1000
SIZES = sized((10_000, 100_000), (100_000, 1_000_000))
# By table, the columns that must differ between the copies of a row.
VARIED = {
    "cases": ("position", "key"),
    "scores": ("position",),
    "items": ("id", "case_key", "position", "turn"),
    "labels": ("id", "item_id"),
}


def add_copy(connection: Connection, table: Table, shift: int) -> None:
    varied = [table.c[name] for name in VARIED[table.name]]
    changed = {one.name: one + (f"-{shift}" if "key" in one.name else shift) for one in varied}
    if "fingerprint" in table.c:
        # Scattered over its index, as real ones are.
        changed["fingerprint"] = table.c.fingerprint.bitwise_and(2**40 - 1) * (shift // SEED_CASES)
    values = select(*(changed.get(column.name, column) for column in table.c))
    seeds = values.where(varied[0] < SEED_CASES + (varied[0].name == "id"))
    if table.name in ("cases", "scores"):
        seeds = seeds.where(next(iter(table.primary_key)) == 1)
    connection.execute(insert(table).from_select(list(table.c), seeds))


def fill(home: Path, labels: int) -> None:
    """A case, a score and an item for each label. Copies made in SQL save minutes."""
    team = Team(Workspace(Config(home)))
    team.store("v1", synthetic_cases(SEED_CASES))
    team.label(team.queue(), "mia", "pass")
    team.session.close()
    with team.workspace.engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -200000")
        for shift in range(SEED_CASES, labels, SEED_CASES):
            for name in VARIED:
                add_copy(connection, Base.metadata.tables[name], shift)
    team.workspace.engine.dispose()


def cost(home: Path, url: str, *command: str) -> tuple[float, float]:
    """Seconds, and the peak of memory in MB."""
    named = {"SECONDREAD_HOME": str(home), "SECONDREAD_DATABASE_URL": url}
    found = measure(home.parent, SECONDREAD, *command, **named)
    return found.seconds, found.megabytes


def costs(cluster: Cluster, labels: int) -> dict[str, tuple[float, float]]:
    with TemporaryDirectory() as folder:
        home, url = Path(folder, "home"), cluster.create()
        fill(home, labels)
        return {
            "Backup of SQLite": cost(home, "", "backup", "a"),
            "Move to PostgreSQL": cost(home, url, "move-to-postgresql"),
            "Backup of PostgreSQL": cost(home, url, "backup", "b"),
            "Restore into SQLite": cost(home.with_name("restored"), "", "restore", "b"),
        }


def run() -> Iterator[Row]:
    few, many = SIZES
    with Cluster(durable=True) as cluster:
        small, large = costs(cluster, few), costs(cluster, many)
    for name, (seconds, memory) in large.items():
        name, (few_seconds, few_memory) = f"{name}, {many:,} labels", small[name]
        yield Row(name, seconds, "s", few_seconds, f"{few:,}", at_most=1.5 * many / few)
        yield Row(f"{name}: memory", memory, "MB", few_memory, f"{few:,}", at_most=2)
