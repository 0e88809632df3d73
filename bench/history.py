"""Pages after 300 runs and 300 checks of one judge, beside the same pages after 10."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from sqlalchemy import select

from bench.costs import measure
from bench.overview import visit
from bench.report import Row
from secondread.app.config import Config
from secondread.app.models import Case, Run, Score
from secondread.app.results.overview.stored_decisions import decide_runs
from secondread.app.workspace import Workspace
from tests.support import servers
from tests.support.live_reviewers import Reviewer, median_ms, synthetic_cases
from tests.support.team import Team

FEW = 10
VISITS = 21
STARTS = 5
CHANGES = 15
FLAT = 1.5
GATE = "/projects/default/runs/{}/gate"
OPEN_QUEUES = 20
# By name, who visits which address. Adam reviews the open queues.
PAGES = {
    "A judge's gate": ("olive", GATE.format("new")),
    "The judge's page": ("olive", "/projects/default/runs/new/judge?criterion=correct"),
    f"Home, for an admin who reviews {OPEN_QUEUES} queues": ("adam", "/"),
    "The overview": ("olive", "/projects/default"),
    "The list of runs": ("olive", "/projects/default/runs"),
    "The list of queues": ("olive", "/projects/default/review"),
}


def as_judged(team: Team, run: Run) -> Callable[[str], str]:
    scores = select(Case.key, Score.value).join(Score, Score.position == Case.position)
    scores = scores.where(Case.run_id == run.id, Score.criterion_id == run.criteria[0].id)
    verdicts = {key: "pass" if value else "fail" for key, value in team.session.execute(scores)}
    return verdicts.__getitem__


class History:
    """A workspace in which people agree with the judge on a sample of every run but the newest."""

    def __init__(self, home: Path, checks: int) -> None:
        self.home = home
        self.team = team = Team(Workspace(Config(home)))
        self.imports = count(1)
        team.store("read", synthetic_cases(20, seed=-1))
        for number in range(OPEN_QUEUES):
            team.queue("read", kind="annotation", name=f"Reading {number}", reviewers=["adam"])
        for number in range(1, checks + 1):
            run = team.store(f"v{number}", synthetic_cases(100, seed=number))
            self.queue = team.queue(run.name, sample=60 if number == 1 else 20)
            self.verdict = as_judged(team, run)
            if number < checks:
                team.label(self.queue, "mia", self.verdict)
        team.store("new", synthetic_cases(100, seed=0))
        team.policy("rules: [{id: good, metric: correct, min: 0.5}]")
        decide_runs(team.session, team.project.id)

    def serve(self) -> servers.Process:
        # With one process, the first visit is the only one that finds it fresh.
        home = {"SECONDREAD_HOME": str(self.home)}
        return servers.serve("--workers", "1", env=home, stdout=DEVNULL)

    def label(self) -> None:
        """One more case of the last check."""
        waiting = next(item for item in self.team.items(self.queue) if item.free)
        self.team.label(self.queue, "mia", self.verdict, only=[waiting.case_key])

    def unseen_run(self) -> str:
        number = next(self.imports)
        return self.team.store(f"new{number}", synthetic_cases(100, seed=10_000 + number)).name

    def command_seconds(self) -> float:
        asked = (servers.SECONDREAD, "gate", self.unseen_run())
        return measure(self.home, *asked, SECONDREAD_HOME=str(self.home)).cpu_seconds


def first_visits(history: History) -> list[float]:
    """To each page in turn, on a server that has just started."""
    with history.serve() as server:
        return [visit(Reviewer(server.port, viewer), path) for viewer, path in PAGES.values()]


def run(many: int = 300) -> Iterator[Row]:
    def beside_few(name: str, pairs: list[list[float]]) -> Row:
        few_ms, many_ms = map(median_ms, zip(*pairs, strict=True))
        return Row(name, many_ms, "ms", few_ms, f"{FEW}", at_most=FLAT)

    with ExitStack() as stack:
        homes = [Path(stack.enter_context(TemporaryDirectory())) for _ in range(2)]
        both = list(map(History, homes, (FEW, many)))
        starts = [list(map(first_visits, both)) for _ in range(STARTS)]
        ports = [stack.enter_context(history.serve()).port for history in both]
        for place, (name, (viewer, path)) in enumerate(PAGES.items()):
            visitors = [Reviewer(port, viewer) for port in ports]
            _, *later = [[visit(one, path) for one in visitors] for _ in range(VISITS + 1)]
            yield beside_few(f"{name}, {many} checks", later)
            first = [[times[place] for times in pair] for pair in starts]
            yield beside_few("Its first visit in a process", first)
        slowest = max(median_ms(times) for times in zip(*(pair[1] for pair in starts), strict=True))
        yield Row("The slowest first visit", slowest, "ms", at_most=300)

        admins = [Reviewer(port, "olive") for port in ports]

        def after_a_label(history: History, admin: Reviewer) -> float:
            history.label()
            return visit(admin, GATE.format("new"))

        def after_an_import(history: History, admin: Reviewer) -> float:
            return visit(admin, GATE.format(history.unseen_run()))

        labelled = [list(map(after_a_label, both, admins)) for _ in range(CHANGES)]
        # The first visit after a change goes through every check once, in memory.
        yield beside_few("A judge's gate after a label in a check", labelled)
        imported = [list(map(after_an_import, both, admins)) for _ in range(CHANGES)]
        # It is set beside every sampled run once, to find any that has most of its answers.
        yield beside_few("A judge's gate on a run just imported", imported)
        commands = [[history.command_seconds() for history in both] for _ in range(STARTS)]
        yield beside_few("`secondread gate` on a run just imported, CPU", commands)
