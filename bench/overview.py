"""The overview of a project with many runs and queues, beside a plain review round."""

import time
from collections.abc import Iterator

from sqlalchemy import func, select

from bench.report import Row, sized
from secondread.app.background import IS_PENDING, enqueue
from secondread.app.models import Job
from secondread.app.results.overview.stored_decisions import RUNS_KEPT_CURRENT
from tests.support.live_reviewers import (
    VERDICTS,
    Reviewer,
    median_ms,
    served_team,
    synthetic_cases,
)
from tests.support.servers import wait_until
from tests.support.team import Team, number_of

POLICY = """\
rules:
  - {id: good, metric: correct, min: 0.6}
  - {id: very-good, metric: correct, min: 0.75}
  - {id: not-suspiciously-good, metric: correct, max: 0.99}
"""
VISITS = 30
RUNS = sized(90, 300)


def fill(team: Team, runs: int) -> None:
    """People read every third run, and a judge alone the others."""
    for number in range(1, runs + 1):
        team.store(f"v{number}", synthetic_cases(100, seed=number))
        if number % 3 == 0:
            queue = team.queue(f"v{number}", sample=40, reviewers=["mia"])
            team.label(queue, "mia", lambda key: "pass" if number_of(key) % 8 else "fail")


def visit(admin: Reviewer, path: str) -> float:
    """On a new connection, so that any web process may take it."""
    admin.connection.close()
    started = time.perf_counter()
    if admin.request("GET", path) != 200:
        raise RuntimeError(f"{path} was not served.")
    return time.perf_counter() - started


def run(runs: int = RUNS) -> Iterator[Row]:
    with served_team() as (team, port):
        team.store("plain", synthetic_cases(1000, seed=0))
        plain = team.queue("plain", kind="annotation", reviewers=["max"])
        fill(team, runs)
        busy = team.queue(f"v{runs}", reviewers=["mo"], carry=False)
        team.policy(POLICY)
        admin = Reviewer(port, "olive")
        started = time.perf_counter()
        enqueue(team.session, "decide_runs", project_id=team.project.id)
        team.session.commit()
        waiting = select(func.count(Job.id)).where(IS_PENDING)
        wait_until(lambda: not team.session.scalar(waiting), 600)
        filled_in = time.perf_counter() - started

        reviewer = Reviewer(port, "max")
        rounds: list[float] = []
        times: dict[str, list[float]] = {"/projects/default": [], "/projects/default/runs": []}
        for _ in range(VISITS):
            reviewer.open(plain.id)
            rounds += reviewer.work(VERDICTS, 5)
            for path, taken in times.items():
                taken.append(visit(admin, path))
                if "worked out" in admin.page:
                    raise RuntimeError("The worker left a run undecided.")
        labeller = Reviewer(port, "mo")
        after_a_label = []
        for _ in range(10):
            labeller.open(busy.id)
            labeller.work(VERDICTS, 1)
            after_a_label.append(visit(admin, "/projects/default"))
        team.store("unread", synthetic_cases(100, seed=runs + 1))
        never_decided = visit(admin, "/projects/default")
        on_a_judge = []
        for _ in range(5):
            labeller.open(busy.id)
            labeller.work(VERDICTS, 1)
            on_a_judge.append(visit(admin, "/projects/default"))

    beside = ("ms", median_ms(rounds), "plain round")
    name = f"Overview, {runs} runs and {runs // 3} queues"
    yield Row(name, median_ms(times["/projects/default"]), *beside, at_most=10)
    yield Row("Its list of runs", median_ms(times["/projects/default/runs"]), *beside, at_most=10)
    yield Row("The first visit after a label", median_ms(after_a_label), *beside, at_most=10)
    yield Row("The same, if a judge decides the run", median_ms(on_a_judge), *beside, at_most=10)
    yield Row("The first visit after an import", never_decided * 1000, *beside, at_most=10)
    yield Row(f"The worker decides the newest {RUNS_KEPT_CURRENT} runs", filled_in, "s")
