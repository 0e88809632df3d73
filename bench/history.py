"""Pages after 300 runs and 300 checks of one judge, beside the same pages after 10."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from sqlalchemy import select

from bench.overview import visit
from bench.report import Row
from secondread.app.config import Config
from secondread.app.models import Case, Score
from secondread.app.results.overview.stored_decisions import decide_runs
from secondread.app.workspace import Workspace
from tests.support import servers
from tests.support.live_reviewers import Reviewer, median_ms, synthetic_cases
from tests.support.team import Team

FEW = 10
VISITS = 21
OPEN_QUEUES = 20
# By name, who visits which address. Adam reviews the open queues.
PAGES = {
    "A judge's gate": ("olive", "/projects/default/runs/new/gate"),
    "The judge's page": ("olive", "/projects/default/runs/new/judge?criterion=correct"),
    f"Home, for an admin who reviews {OPEN_QUEUES} queues": ("adam", "/"),
    "The overview": ("olive", "/projects/default"),
    "The list of runs": ("olive", "/projects/default/runs"),
    "The list of queues": ("olive", "/projects/default/review"),
}


def fill(home: Path, checks: int) -> None:
    """People agree with the judge on a sample of every run but the newest."""
    team = Team(Workspace(Config(home)))
    team.store("read", synthetic_cases(20, seed=-1))
    for number in range(OPEN_QUEUES):
        team.queue("read", kind="annotation", name=f"Reading {number}", reviewers=["adam"])
    for number in range(1, checks + 1):
        run = team.store(f"v{number}", synthetic_cases(100, seed=number))
        scores = select(Case.key, Score.value).join(Score, Score.position == Case.position)
        scores = scores.where(Case.run_id == run.id, Score.criterion_id == run.criteria[0].id)
        verdicts = {key: "pass" if value else "fail" for key, value in team.session.execute(scores)}
        team.label(team.queue(run.name, sample=60 if number == 1 else 20), "mia", verdicts.get)
    team.store("new", synthetic_cases(100, seed=0))
    team.policy("rules: [{id: good, metric: correct, min: 0.5}]")
    decide_runs(team.session, team.project.id)
    team.session.close()


def run(many: int = 300) -> Iterator[Row]:
    with ExitStack() as stack:
        ports = []
        for checks in (FEW, many):
            home = stack.enter_context(TemporaryDirectory())
            fill(Path(home), checks)
            # With one process, the first visit is the only one that finds it fresh.
            server = servers.serve("--workers", "1", env={"SECONDREAD_HOME": home}, stdout=DEVNULL)
            ports.append(stack.enter_context(server).port)
        for name, (viewer, path) in PAGES.items():
            visitors = [Reviewer(port, viewer) for port in ports]
            first, *later = [[visit(one, path) for one in visitors] for _ in range(VISITS + 1)]
            few_ms, many_ms = map(median_ms, zip(*later, strict=True))
            yield Row(f"{name}, {many} checks", many_ms, "ms", few_ms, f"{FEW}", at_most=1.5)
            # A process works out each of a judge's checks once, so this one does grow.
            yield Row(
                "Its first visit in a process", first[1] * 1000, "ms", first[0] * 1000, f"{FEW}"
            )
