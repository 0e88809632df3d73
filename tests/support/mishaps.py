"""Reviewers who work through crashes, a full disk and an import. Tests run these in small."""

import json
import os
import random
import resource
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from itertools import cycle
from pathlib import Path
from secrets import token_hex

from sqlalchemy import select

from secondread.app.models import Label, Queue
from tests.support import servers
from tests.support.live_reviewers import Reviewer, synthetic_cases
from tests.support.team import Team

LABELS_DUE = 3
SOUND = {"lost": 0, "doubled": 0, "surplus": 0, "miscounted": 0}
UNDECIDABLE = """
metrics:
  - {id: right, type: human_rate, criterion: correct}
  - {id: kind, type: human_rate, criterion: polite}
rules:
  - {id: right, metric: right, min: 0.5}
  - {id: kind, metric: kind, min: 0.5}
"""


def shared_queue(team: Team, reviewers: int, cases: int) -> Queue:
    names = [team.hire(f"reviewer{number}").name for number in range(reviewers)]
    team.store("labelled", synthetic_cases(cases))
    return team.queue("labelled", reviewers=names, num_annotators_per_item=LABELS_DUE)


def growing_queue(team: Team, reviewers: int, cases: int) -> Queue:
    """On two criteria, which a crowd passes half of the time, and so never decides."""
    names = [team.hire(f"reviewer{number}").name for number in range(reviewers)]
    team.store("labelled", synthetic_cases(cases))
    team.policy(UNDECIDABLE)
    return team.queue(
        "labelled",
        criteria=["correct", "polite"],
        sample="until_decided",
        budget=cases,
        reviewers=names,
        num_annotators_per_item=LABELS_DUE,
    )


class Crowd:
    """A queue's reviewers, working without pause and shared out among the servers' ports.

    Like the page, each sends an answer again until it is acknowledged. Every answer has a note of
    its own, so a lost label cannot hide behind a later one on the same case.
    """

    def __init__(self, queue: Queue, *ports: int) -> None:
        self.queue_id, self.stopping = queue.id, threading.Event()
        self.grows = queue.until_decided
        places = zip(queue.reviewers, cycle(ports))
        self.reviewers = [Reviewer(port, one.name) for one, port in places]
        self.acknowledged: list[str] = []
        self.seconds: list[float] = []
        # The status and text of every reply but a 200.
        self.refusals: list[tuple[int, str]] = []

    def __enter__(self) -> "Crowd":
        self.pool = ThreadPoolExecutor(len(self.reviewers))
        self.working = [self.pool.submit(self._work, one) for one in self.reviewers]
        return self

    def __exit__(self, *_error: object) -> None:
        self.stopping.set()
        self.pool.shutdown()
        for one in self.working:
            one.result()

    def wait_for(self, more: int) -> None:
        goal = len(self.acknowledged) + more
        servers.wait_until(lambda: len(self.acknowledged) >= goal)

    def wait_to_finish(self) -> None:
        servers.wait_until(lambda: all(one.done() for one in self.working), 180)

    def _work(self, reviewer: Reviewer) -> None:
        self._insist(reviewer, "GET", "review")
        while not self.stopping.is_set() and (item := self._next_item(reviewer)):
            form = {"item": item, "note": token_hex(8), **self._answers(int(item))}
            started = time.perf_counter()
            if self._insist(reviewer, "POST", "labels", form):
                self.seconds.append(time.perf_counter() - started)
                self.acknowledged.append(form["note"])

    def _next_item(self, reviewer: Reviewer) -> str | None:
        while self.grows and not reviewer.field("item") and not self.stopping.wait(0.1):
            self._insist(reviewer, "GET", "review")
        return reviewer.field("item")

    def _answers(self, item: int) -> dict[str, str]:
        if not self.grows:
            return {"value": "pass"}
        verdicts = ("pass", "fail")
        return {"q0": verdicts[item % 2], "q1": verdicts[item // 2 % 2]}

    def _insist(self, reviewer: Reviewer, method: str, page: str, form: object = None) -> bool:
        while not self.stopping.is_set():
            try:
                status = reviewer.request(method, f"/queues/{self.queue_id}/{page}", form, True)
            except (OSError, HTTPException):
                reviewer.connection.close()
            else:
                if status == 200:
                    return True
                self.refusals.append((status, reviewer.page))
            self.stopping.wait(0.1)
        return False

    def audit(self, team: Team) -> dict[str, int]:
        """What is stored, held against what the reviewers were told. Compare it with SOUND."""
        team.session.expire_all()
        own = select(Label.note, Label.item_id, Label.reviewer_id).filter_by(queue_id=self.queue_id)
        labels = team.session.execute(own).all()
        per_case = Counter(item for _, item, _ in labels)
        return {
            "lost": len(set(self.acknowledged) - {note for note, _, _ in labels}),
            "doubled": len(labels) - len({(item, reviewer) for _, item, reviewer in labels}),
            "surplus": sum(max(0, count - LABELS_DUE) for count in per_case.values()),
            "miscounted": abs(team.session.get_one(Queue, self.queue_id).label_count - len(labels)),
        }


def kill_again_and_again(server: servers.Process, crowd: Crowd, kills: int) -> None:
    """SIGKILL to all of its processes, each time with labels on their way."""
    moments = random.Random(1)
    for _ in range(kills):
        crowd.wait_for(moments.randint(10, 40))
        server.kill()
        server.start()
    crowd.wait_for(20)


def outlast_a_full_disk(crowd: Crowd, full: Callable[[], object]) -> None:
    crowd.wait_for(20)
    with full():
        servers.wait_until(lambda: len(crowd.refusals) >= 3 * len(crowd.reviewers))
    crowd.wait_for(50)


@contextmanager
def unable_to_write(server: servers.Process) -> Iterator[None]:
    """A full disk with no privilege: the server's processes may write no byte to any file."""

    def limit(size: int) -> None:
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                if os.getpgid(pid := int(folder.name)) == server.process.pid:
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(0)
    yield
    limit(resource.RLIM_INFINITY)


def rounds_during_import(crowd: Crowd, cases: int, folder: Path, *options: str) -> list[float]:
    """Run `import` with these options, and give the rounds made meanwhile."""
    with (path := folder / "cases.jsonl").open("w") as file:
        for case in synthetic_cases(cases, seed=2):
            score = {"value": case.scores["correct"].value, "judge": "judge"}
            row = {"id": case.id, "input": case.input, "output": case.output}
            print(json.dumps(row | {"scores": {"correct": score}}), file=file)
    with crowd:
        crowd.wait_for(20)
        before = len(crowd.seconds)
        command = [servers.SECONDREAD, "import", path, "--run", "imported", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return crowd.seconds[before:]
