"""The review round (save a label and get the next case), beside Potato's."""

import gzip
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.request import urlopen

from sqlalchemy import select

from bench.report import Row, peer
from secondread.app.files.case_parts import Passage, step
from secondread.app.files.records import CaseRecord
from secondread.app.labels.record import Entry, record
from secondread.app.models import Item, Queue
from secondread.app.models.bulk import in_chunks
from tests.support.live_reviewers import (
    VERDICTS,
    Reviewer,
    median_ms,
    served_team,
    synthetic_cases,
    together,
)
from tests.support.paths import SHARED
from tests.support.team import Team

ROUNDS = 300
TEAM = [f"reviewer{number}" for number in range(50)]
EVERY_SETTING = {
    "kind": "annotation",
    "reviewers": TEAM,
    "num_annotators_per_item": {
        "default": 1,
        "min": 1,
        "overlap_sample": {"fraction": 0.1, "count": 3, "stratify_by": "domain", "seed": 42},
        "adaptive": {"enabled": True, "disagreement_threshold": 0.5, "boost_to": 4},
    },
    "per_annotator_quota": {"default": 4000, "by_user_role": {"expert": 5000}},
    "user_roles": {"reviewer0": "expert"},
    "adjudication": {"enabled": True, "agreement_threshold": 0.75},
}
OTHER_QUESTIONS: dict[str, tuple[dict[str, Any], list[dict[str, str]]]] = {
    "score": ({"scale": [1, 5]}, [{"value": point} for point in "12345"]),
    "preference": ({"baseline": "other"}, [{"value": side} for side in ("a", "b", "tie")]),
    "paired_verdict": ({"baseline": "other"}, [{"q0A": "pass", "q0B": "fail"}]),
}


def with_passages_and_steps(cases: Iterable[CaseRecord]) -> Iterator[CaseRecord]:
    """20 passages of 600 characters, and 50 steps."""
    for case in cases:
        text = f"{case.id}: " + "Bikes can be returned within 30 days of delivery. " * 12
        case.context = [Passage(id=f"kb-{n}", title="Returns", text=text) for n in range(20)]
        found = {"status": "sent", "items": [{"name": "Bell", "price": 12}], "note": text[:100]}
        case.steps = [step("find_order", {"id": n, "full": True}, found) for n in range(50)]
        yield case


def potato() -> dict[str, float]:
    timer = SHARED / "peers" / "time_potato.py"
    if not timer.exists():
        print(f"Potato is left out: there is no {timer}", file=sys.stderr)
        return {}
    command = [peer("potato") / "python", timer, "--items", "1000", "--reviewers", "8"]
    return dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))


def interleaved(port: int, work: dict[str, tuple[str, Queue, Any]]) -> dict[str, float]:
    """The median round of each queue. They take turns, so that noise falls on all alike."""
    reviewers = {key: Reviewer(port, name) for key, (name, _, _) in work.items()}
    times: dict[str, list[float]] = {key: [] for key in work}
    for _ in range(ROUNDS // 20):
        for key, (_, queue, answers) in work.items():
            reviewers[key].open(queue.id)
            times[key] += reviewers[key].work(answers, 20)
    assert not any(reviewer.errors for reviewer in reviewers.values())
    return {key: median_ms(rounds) for key, rounds in times.items()}


def nearly_finish(team: Team, queue: Queue, leave: int) -> None:
    """Label all but the last few places, as the other 49 reviewers would have."""
    others, turn = queue.reviewers[1:], 0
    while queue.wanted > leave:
        free = select(Item.id, Item.filled).where(Item.queue_id == queue.id, Item.free > 0)
        rows = team.session.execute(free.limit(queue.wanted - leave)).all()
        for chunk in in_chunks(rows, 5000):
            entries = [
                Entry(others[(item + turn) % len(others)], item, {"correct": "pass"})
                for item, _ in chunk
            ]
            record(team.session, queue, entries)
            team.session.commit()
        turn += 1


def first_load(port: int, queue: Queue) -> Iterator[Row]:
    reviewer = Reviewer(port, TEAM[0])
    reviewer.open(queue.id)
    assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', reviewer.page)
    bodies = [urlopen(f"http://127.0.0.1:{port}{path}").read() for path in assets]
    size = sum(len(gzip.compress(body)) for body in [reviewer.page.encode(), *bodies])
    yield Row("First load of the review page", 1 + len(assets), "requests", at_most=5)
    yield Row("First load, compressed", size / 1000, "KB", at_most=50)


def run() -> Iterator[Row]:
    theirs = potato()
    with served_team() as (team, port):
        for name in TEAM:
            team.hire(name)
        team.store("small", synthetic_cases(1000))
        team.store("other", synthetic_cases(1000, seed=2))
        team.store("large", synthetic_cases(100_000))
        team.store("agent", with_passages_and_steps(synthetic_cases(1000)))
        me = TEAM[0]
        work = {
            "plain": (me, team.queue("small", reviewers=[me]), VERDICTS),
            "agent": (me, team.queue("agent", reviewers=[me]), VERDICTS),
            "large": (me, team.queue("large", reviewers=[me]), VERDICTS),
            "settings": (me, team.queue("large", **EVERY_SETTING), VERDICTS),
            "finishing": (me, team.queue("large", **EVERY_SETTING), VERDICTS),
        }
        for question, (settings, answers) in OTHER_QUESTIONS.items():
            queue = team.queue("small", question=question, reviewers=[me], **settings)
            work[question] = (me, queue, answers)
        three = team.queue("small", criteria=["correct", "grounded", "polite"], reviewers=[me])
        work["criteria"] = (me, three, [{"q0": "pass", "q1": "fail", "q2": "pass"}])
        nearly_finish(team, work["finishing"][1], leave=3 * ROUNDS)
        ms = interleaved(port, work)
        shared = team.queue("small", reviewers=TEAM[:8])
        crowd = [Reviewer(port, name) for name in TEAM[:8]]
        rate = together(crowd, shared.id, rounds=120)

        wait, their_rate = theirs.get("to_next_item_ms"), theirs.get("labels_per_s")
        yield Row("Round, 1,000 cases", ms["plain"], "ms", wait, "Potato", wait and 0.25)
        yield Row("8 reviewers", rate, "labels/s", their_rate, "Potato", None, their_rate and 10)
        yield Row("Errors with 8 reviewers", sum(one.errors for one in crowd), at_most=0)
        names = {
            "large": "Round, 100,000 cases",
            "settings": "Every coverage setting, 100,000 cases, 50 reviewers",
            "finishing": "The same, nearly finished",
            **{question: f"Round of a {question} question" for question in OTHER_QUESTIONS},
        }
        for key, name in names.items():
            yield Row(name, ms[key], "ms", ms["plain"], "plain round", at_most=1.5)
        name = "Round of a case with 20 passages and 50 steps"
        yield Row(name, ms["agent"], "ms", ms["plain"], "plain round", at_most=3)
        yield Row(
            "Round of three verdicts", ms["criteria"], "ms", ms["plain"], "plain round", at_most=1.3
        )
        yield from first_load(port, work["plain"][1])
