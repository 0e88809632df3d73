"""The review round (save a label and get the next case), beside Potato's."""

import gzip
import re
from collections.abc import Iterable, Iterator
from statistics import harmonic_mean, median
from typing import Any
from urllib.request import urlopen

from playwright.sync_api import sync_playwright
from sqlalchemy import select

from bench.potato_server import served_potato
from bench.report import Row
from bench.until_decided import POLICY
from secondread.app.files.case_parts import Passage, step
from secondread.app.files.records import CaseRecord
from secondread.app.labels.batch import Batch
from secondread.app.labels.record import Entry
from secondread.app.models import Item, Queue
from tests.support import servers
from tests.support.browser import Browsers, answer
from tests.support.live_reviewers import (
    VERDICTS,
    Reviewer,
    median_ms,
    served_team,
    synthetic_cases,
    together,
)
from tests.support.postgresql import Cluster
from tests.support.team import Team

# Whatever is compared takes turns, so that noise falls on all alike.
TURNS = 5
ROUNDS_A_TURN = 24
KEY_PRESSES = 11
TEAM = [f"reviewer{number}" for number in range(50)]
ME = TEAM[0]
CROWD = TEAM[:8]
EVERY_SETTING = {
    "kind": "annotation",
    "reviewers": TEAM,
    "num_annotators_per_item": {
        "default": 1,
        "min": 1,
        "overlap_sample": {"fraction": 0.1, "count": 3, "stratify_by": "domain", "seed": 42},
        "adaptive": {"enabled": True, "disagreement_threshold": 0.5, "boost_to": 4},
    },
    "per_annotator_quota": {"default": 800, "by_user_role": {"expert": 1000}},
    "user_roles": {"reviewer0": "expert"},
    "adjudication": {"enabled": True, "agreement_threshold": 0.75},
}
# Three reviewers can just give 20,000 cases two labels each.
TIGHT_QUOTAS = {
    "kind": "annotation",
    "reviewers": TEAM[:3],
    "num_annotators_per_item": 2,
    "per_annotator_quota": 13_334,
}
OTHER_QUESTIONS: dict[str, tuple[dict[str, Any], list[dict[str, str]]]] = {
    "score": ({"scale": [1, 5]}, [{"value": point} for point in "12345"]),
    "preference": ({"baseline": "other"}, [{"value": side} for side in ("a", "b", "tie")]),
    "paired_verdict": ({"baseline": "other"}, [{"q0A": "pass", "q0B": "fail"}]),
}
# A message posted from an animation frame arrives once that frame is painted.
TIME_EACH_PRESS = """() => {
  window.waits = [];
  const shown = () => document.querySelector("[data-case]").textContent;
  addEventListener("keydown", ({ timeStamp }) => {
    const before = shown();
    const painted = new MessageChannel();
    painted.port1.onmessage = () => waits.push(performance.now() - timeStamp);
    new MutationObserver((_changes, observer) => {
      if (shown() === before) return;
      observer.disconnect();
      requestAnimationFrame(() => painted.port2.postMessage(null));
    }).observe(document.body, { childList: true, subtree: true });
  }, true);
}"""


def with_passages_and_steps(cases: Iterable[CaseRecord]) -> Iterator[CaseRecord]:
    """20 passages of 600 characters, and 50 steps."""
    for case in cases:
        text = f"{case.id}: " + "Bikes can be returned within 30 days of delivery. " * 12
        case.context = [Passage(id=f"kb-{n}", title="Returns", text=text) for n in range(20)]
        found = {"status": "sent", "items": [{"name": "Bell", "price": 12}], "note": text[:100]}
        case.steps = [step("find_order", {"id": n, "full": True}, found) for n in range(50)]
        yield case


class Crowd:
    """Eight reviewers, with a queue of 1,000 cases for each turn and one for a reviewer alone."""

    def __init__(self, team: Team, port: int) -> None:
        for name in TEAM:
            team.hire(name)
        team.store("small", synthetic_cases(1000))
        self.queues = [team.queue("small", reviewers=CROWD) for _ in range(TURNS + 1)]
        self.own_queue = team.queue("small", reviewers=[ME])
        self.reviewers = [Reviewer(port, name) for name in CROWD]
        self.rounds: list[float] = []
        self.rates: list[float] = []
        # Each server process compiles its templates and statements on first use.
        together(self.reviewers, self.queues.pop().id, rounds=3)

    def take_turn(self) -> None:
        self.reviewers[0].open(self.own_queue.id)
        self.rounds += self.reviewers[0].work(VERDICTS, 2 * ROUNDS_A_TURN)
        self.rates.append(together(self.reviewers, self.queues.pop().id, rounds=50))


def beside_potato(ours: Crowd) -> Iterator[Row]:
    waits: list[float] = []
    rates = []
    with (
        served_potato(cases=1000, crowd=len(CROWD)) as potato,
        Cluster(durable=True) as cluster,
        served_team(cluster.create()) as served,
    ):
        on_postgresql = Crowd(*served)
        for _ in range(TURNS):
            ours.take_turn()
            on_postgresql.take_turn()
            if potato:
                waits += potato.waits(rounds=12)
                rates.append(potato.together(rounds=4))
    ms = median_ms(ours.rounds)
    rate = harmonic_mean(ours.rates)
    if potato:
        yield Row("Round, 1,000 cases", ms, "ms", median_ms(waits), "Potato", at_most=1 / 6)
        yield Row("8 reviewers", rate, "labels/s", harmonic_mean(rates), "Potato", at_least=15)
    yield Row("Round on PostgreSQL", median_ms(on_postgresql.rounds), "ms", ms, "SQLite")
    its_rate = harmonic_mean(on_postgresql.rates)
    yield Row("8 reviewers on PostgreSQL", its_rate, "labels/s", rate, "SQLite", at_least=0.7)
    errors = sum(one.errors for one in [*ours.reviewers, *on_postgresql.reviewers])
    yield Row("Errors with 8 reviewers", errors, at_most=0)


def nearly_finish(team: Team, queue: Queue, leave: int) -> None:
    """Label all but the last few places, as the other 49 reviewers would have."""
    others = queue.reviewers[1:]
    turn = 0
    while queue.wanted > leave:
        free = select(Item.id).where(Item.queue_id == queue.id, Item.free > 0)
        entries = [
            Entry(others[(item + turn) % len(others)], item, {"correct": "pass"})
            for item in team.session.scalars(free.limit(queue.wanted - leave))
        ]
        Batch(team.session, queue, entries).store()
        team.session.commit()
        turn += 1


def other_queues(team: Team) -> dict[str, tuple[Queue, list[dict[str, str]], float]]:
    """By name: a queue, the answers to give, and the most plain rounds that its round may take."""
    team.store("other", synthetic_cases(1000, seed=2))
    team.store("medium", synthetic_cases(20_000, seed=3))
    team.store("large", synthetic_cases(100_000, seed=4))
    team.store("agent", with_passages_and_steps(synthetic_cases(2 * TURNS * ROUNDS_A_TURN)))
    team.policy(POLICY)

    def mine(run: str, **settings: Any) -> Queue:
        return team.queue(run, **({"reviewers": [ME]} | settings))

    finishing = mine("medium", **EVERY_SETTING)
    nearly_finish(team, finishing, leave=900)
    three = mine("small", criteria=["correct", "grounded", "polite"])
    queues = {
        "100,000 cases": (mine("large"), VERDICTS, 1.5),
        "Until decided": (mine("other", sample="until_decided"), VERDICTS, 1.5),
        "Three verdicts": (three, [{"q0": "pass", "q1": "fail", "q2": "pass"}], 1.3),
        "Every coverage setting, 20,000 cases": (mine("medium", **EVERY_SETTING), VERDICTS, 1.5),
        "The same, nearly finished": (finishing, VERDICTS, 1.5),
        "Tight quotas, 20,000 cases": (mine("medium", **TIGHT_QUOTAS), VERDICTS, 3),
        "A case with 20 passages and 50 steps": (mine("agent"), VERDICTS, 3),
    }
    for question, (settings, answers) in OTHER_QUESTIONS.items():
        queue = mine("small", question=question, **settings)
        queues[f"A {question} question"] = (queue, answers, 1.5)
    return queues


def beside_the_plain_round(team: Team, port: int, plain: Queue) -> Iterator[Row]:
    queues = {"plain": (plain, VERDICTS, 1.0), **other_queues(team)}
    reviewer = Reviewer(port, ME)
    times: dict[str, list[float]] = {name: [] for name in queues}
    for _ in range(TURNS):
        for name, (queue, answers, _most) in queues.items():
            reviewer.open(queue.id)
            times[name] += reviewer.work(answers, ROUNDS_A_TURN)
    assert not reviewer.errors
    plain_ms = median_ms(times.pop("plain"))
    for name, rounds in times.items():
        yield Row(name, median_ms(rounds), "ms", plain_ms, "plain round", at_most=queues[name][2])


def press_to_paint(port: int, queue: Queue) -> Row:
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=servers.require("chromium"))
        page = Browsers(chromium, f"http://127.0.0.1:{port}")(ME, f"/queues/{queue.id}/review")
        page.evaluate(TIME_EACH_PRESS)
        for _ in range(KEY_PRESSES):
            answer(page, "p")
        waits = page.evaluate("waits")
    return Row("Key press to next case painted, in Chromium", median(waits), "ms", at_most=100)


def first_load(port: int, queue: Queue) -> Iterator[Row]:
    reviewer = Reviewer(port, ME)
    reviewer.open(queue.id)
    assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', reviewer.page)
    bodies = [urlopen(f"http://127.0.0.1:{port}{path}").read() for path in assets]
    size = sum(len(gzip.compress(body)) for body in [reviewer.page.encode(), *bodies])
    yield Row("First load of the review page", 1 + len(assets), "requests", at_most=5)
    yield Row("First load, compressed", size / 1000, "KB", at_most=50)


def run() -> Iterator[Row]:
    with served_team() as (team, port):
        ours = Crowd(team, port)
        yield from beside_potato(ours)
        yield from beside_the_plain_round(team, port, ours.own_queue)
        yield press_to_paint(port, ours.own_queue)
        yield from first_load(port, ours.own_queue)
