"""Every page, API route and command, on a small workspace and on one with a million labels."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sqlalchemy import select

from bench.report import Row
from secondread.app.background import worker_status
from secondread.app.labels.batch import Batch
from secondread.app.labels.record import Entry
from secondread.app.models import Item, Queue
from secondread.app.models.bulk import in_chunks
from secondread.app.web import create_app
from tests.support.live_reviewers import VERDICTS, Reviewer, median_ms, served_team, synthetic_cases
from tests.support.routes import addresses, routes
from tests.support.servers import SECONDREAD, wait_until
from tests.support.team import Team

SMALL, LARGE = 1_000, 1_000_000
SLOWEST_SHOWN = 5
POLICY = """
metrics:
  - {id: people, type: human_rate, criterion: correct}
  - {id: gain, type: human_difference, criterion: correct}
rules:
  - {id: judged, metric: correct, min: 0.78}
  - {id: checked, metric: people, min: 0.5}
  - {id: no-worse, metric: correct, kind: non_inferiority, margin: 0.03}
  - {id: better, metric: gain, kind: superiority}
"""
QUERIES = {
    "runs.show": ["", "?text=nowhere", "?show=labelled", "?show=unscored&field=domain&value=b"],
    "api.runs.cases": ["", "?text=nowhere"],
    "comparisons.show": ["?baseline=old"],
    "api.gates.compare": ["?baseline=old"],
    "planning.chart": ["?rule=judged"],
    "agreement.page": ["?queue=1", "?queue=2"],
    "queues.labels": ["", "?page=20"],
}
ARGUMENTS = {
    "project": "default",
    "run": "new",
    "queue_id": [1, 2, 3, 4, 5],
    "criterion": "correct",
}
# Adam reviews a blind queue, so each of his pages also works out what to hide.
ADMINS = ("olive", "adam")
# Files, whose cost is rightly that of their rows.
DOWNLOADS = ("exports.export", "api.queues.export", "sheets.sheet")


def label_all(team: Team, queue: Queue, answers: list[object], own: random.Random) -> None:
    """Fill every place, with reviewers who mostly agree."""
    reviewers = list(queue.reviewers)
    places = team.session.execute(select(Item.id, Item.wanted).filter_by(queue_id=queue.id)).all()
    for chunk in in_chunks(places, 20_000):
        entries = []
        for item, wanted in chunk:
            usual = answers[own.random() > 0.8]
            for reviewer in own.sample(reviewers, wanted):
                answer = (
                    usual if queue.is_measurement or own.random() < 0.95 else own.choice(answers)
                )
                entries.append(Entry(reviewer, item, {"correct": answer}))
        Batch(team.session, queue, entries).store()
        team.session.commit()


def fill(team: Team, size: int) -> None:
    """A run of `size` cases with as many labels, a baseline, and a queue of every kind."""
    own, names = random.Random(size), [team.hire(f"reviewer{n}").name for n in range(50)]
    team.store("new", synthetic_cases(size, seed=3))
    team.store("old", synthetic_cases(size // 4, seed=4))
    twice = {"reviewers": names, "num_annotators_per_item": 2}
    pairs = [{"baseline": "pass", "candidate": side} for side in ("pass", "fail")]
    big = team.queue("new", kind="annotation", sample=size // 2, adjudication={}, **twice)
    label_all(team, big, ["pass", "fail"], own)
    label_all(team, team.queue("new", sample=300, **twice), ["pass", "fail"], own)
    paired = team.queue("new", baseline="old", question="paired_verdict", sample=200)
    label_all(team, paired, list(pairs), own)
    team.queue("new", kind="flagged", sample=150, reviewers=["adam", "mia"])
    team.queue("old", sample=100, vendor_annotators=["Vera"])
    team.queue("new", kind="annotation", sample=400, reviewers=["adam", "mia"])
    for purpose in ("release", "compare"):
        team.policy(POLICY, purpose)


def page_times(team: Team, port: int) -> tuple[float, dict[tuple[str, str], list[float]]]:
    """The plain round, and by (endpoint, address) the milliseconds of each of a few visits."""
    reviewer = Reviewer(port, "mia")
    reviewer.open(6)
    plain = median_ms(reviewer.work(VERDICTS, 200))
    app, visitors = create_app(team.workspace), [(name, Reviewer(port, name)) for name in ADMINS]
    pages = [
        (rule.endpoint, address + query)
        for rule, method in routes(app, "GET")
        if rule.endpoint not in (*DOWNLOADS, "static")
        for address in addresses(app, rule, method, ARGUMENTS)
        for query in QUERIES.get(rule.endpoint, [""])
    ]
    times: dict[tuple[str, str], list[float]] = {}
    for visits in (1, 5):
        for (name, visitor), (endpoint, address) in product(visitors, pages):
            found = times.setdefault((endpoint, f"{address} as {name}"), [])
            found += [_visit(visitor, address) for _ in range(visits)]
            # A page that asked the worker for something is next timed with it filled in.
            wait_until(lambda: not worker_status(team.session).pending, 300)
    return plain, times


def _visit(visitor: Reviewer, address: str) -> float:
    # The server closes a connection that has been idle.
    visitor.connection.close()
    started = time.perf_counter()
    status = visitor.request("GET", address)
    assert status < 500, address
    return (time.perf_counter() - started) * 1000


def command_times(team: Team) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        queue = "run: new\ncriterion: correct\nsample: 100\nreviewers: [mia]\n"
        Path(folder, "queue.yaml").write_text(queue)
        commands = [
            "gate new",
            "compare new --baseline old",
            "plan new",
            "gate new --record record.json",
            "verify record.json",
            "queue list",
            "queue sheet 5 -o sheet.xlsx",
            "queue export 1 -o labels.csv",
            "queue extend 2",
            "queue open queue.yaml --as olive",
            "labels export new --criterion correct --sample 50 -o local.csv",
            "user list",
            "backup all.backup",
        ]
        environment = os.environ | {"SECONDREAD_HOME": str(team.workspace.config.home)}
        times = {}
        for command in commands:
            started = time.perf_counter()
            done = subprocess.run(
                [SECONDREAD, *command.split()], cwd=folder, env=environment, capture_output=True
            )
            assert done.returncode not in (2, 5), (command, done.stderr)
            times[command] = time.perf_counter() - started
        return times


def run() -> Iterator[Row]:
    commands = {}
    for size in (SMALL, LARGE):
        with served_team() as (team, port):
            fill(team, size)
            plain, times = page_times(team, port)
            commands[size] = command_times(team)
        print(f"{len(times)} pages and routes at {size:,} cases", file=sys.stderr)
        for kind, figure, target in (("", median, 20), (", slowest visit", max, None)):
            worst: dict[str, tuple[float, str]] = {}
            for (endpoint, address), visits in times.items():
                worst[endpoint] = max(worst.get(endpoint, (0, "")), (figure(visits), address))
            for ms, address in sorted(worst.values(), reverse=True)[:SLOWEST_SHOWN]:
                yield Row(
                    f"{size:,} cases: {address}{kind}", ms, "ms", plain, "plain round", target
                )
    for command, seconds in commands[LARGE].items():
        yield Row(f"`{command}`", seconds, "s", commands[SMALL][command], "small workspace")
