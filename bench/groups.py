"""Whether intervals on grouped suites cover the truth, from import to decision."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.report import Row, sized
from secondread.app.config import Config
from secondread.app.projects import DEFAULT_PROJECT, find_project
from secondread.app.workspace import Workspace
from tests.support.simulations.groups import DESIGNS, miss_rates
from tests.support.simulations.misses import allowed

SHARES_THE_MACHINE = True
TRIALS = sized(80, 300)


def run() -> Iterator[Row]:
    with TemporaryDirectory() as home, Workspace(Config(Path(home))).session() as session:
        project = find_project(session, DEFAULT_PROJECT)
        for design in DESIGNS:
            for way, missed in miss_rates(session, project, design, TRIALS).items():
                limit = 100 * allowed(0.025, TRIALS)
                yield Row(f"Miss: {design}, by {way}", 100 * missed, "%", at_most=limit)
            by_case = miss_rates(session, project, design, TRIALS // 6, group="none")
            for way, missed in by_case.items():
                yield Row(f"Miss: {design}, by {way}, if each case counted", 100 * missed, "%")
