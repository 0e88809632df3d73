"""Reviewers on a real server, for the tests and benchmarks that load one."""

import http.client
import random
import re
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

from secondread.app.config import Config
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.workspace import Workspace
from tests.support import servers
from tests.support.team import PASSWORD, Team

WORDS = ["the", "model", "answer", "user", "refund", "policy", "order", "late", "wrong", "claim"]


class Reviewer:
    """Makes the requests that the review page makes, over one kept-alive connection."""

    def __init__(self, port: int, name: str) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=90)
        self.cookies: dict[str, str] = {}
        self.page, self.errors = "", 0
        self.request("GET", "/login")
        self.csrf = self.field("csrf_token")
        self.request("POST", "/login", {"name": name, "password": PASSWORD})

    def request(self, method: str, path: str, form: Any = None, htmx: bool = False) -> int:
        cookies = "; ".join(self.cookies.values())
        headers = {"Cookie": cookies, "Content-Type": "application/x-www-form-urlencoded"}
        headers |= {"HX-Request": "true"} if htmx else {}
        body = form and urlencode({"csrf_token": self.csrf, **form})
        self.connection.request(method, path, body, headers)
        response = self.connection.getresponse()
        self.page = response.read().decode()
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies[cookie.split("=")[0]] = cookie.split(";")[0]
        self.errors += response.status >= 400
        return response.status

    def field(self, name: str) -> str | None:
        found = re.search(f'name="{name}" value="([^"]*)"', self.page)
        return found and found[1]

    def open(self, queue_id: int) -> None:
        # The server closes a connection that has been idle.
        self.connection.close()
        self.queue_id = queue_id
        self.request("GET", f"/queues/{queue_id}/review")

    def label(self, answers: Sequence[dict[str, str]]) -> float | None:
        """One round: save a label and get the next case. None if no case is on the page."""
        if not (item := self.field("item")):
            return None
        form = {"item": item, "rubric": self.field("rubric"), "note": "", **random.choice(answers)}
        started = time.perf_counter()
        self.request("POST", f"/queues/{self.queue_id}/labels", form, htmx=True)
        return time.perf_counter() - started

    def work(self, answers: Sequence[dict[str, str]], rounds: int) -> list[float]:
        times: list[float] = []
        while len(times) < rounds and (seconds := self.label(answers)):
            times.append(seconds)
        return times


VERDICTS = [{"value": "pass"}, {"value": "fail"}]


def median_ms(times: Sequence[float]) -> float:
    return statistics.median(times) * 1000


def together(reviewers: Sequence[Reviewer], queue_id: int, rounds: int) -> float:
    """Labels a second, with everyone working without pause."""

    def work(reviewer: Reviewer) -> int:
        reviewer.open(queue_id)
        return len(reviewer.work(VERDICTS, rounds))

    started = time.perf_counter()
    with ThreadPoolExecutor(len(reviewers)) as pool:
        labels = sum(pool.map(work, reviewers))
    return labels / (time.perf_counter() - started)


def synthetic_cases(count: int, seed: int = 1) -> Iterator[CaseRecord]:
    """Answers of 50 words, as long as the peer's items, to the same inputs whatever the seed."""
    own = random.Random(seed)
    for number in range(count):
        yield CaseRecord(
            f"c{number}",
            f"Question {number}: {WORDS[number % len(WORDS)]}?",
            " ".join(own.choices(WORDS, k=50)),
            metadata={"domain": "abcd"[number % 4]},
            scores={"correct": ScoreRecord(own.random() < 0.8, "judge", "1", "A reason.")},
        )


@contextmanager
def served_team(database_url: str | None = None) -> Iterator[tuple[Team, int]]:
    """A scratch workspace under `secondread serve`, and its port."""
    with TemporaryDirectory() as home:
        team = Team(Workspace(Config(Path(home), database_url)))
        env = {"SECONDREAD_HOME": home, "SECONDREAD_DATABASE_URL": database_url or ""}
        with servers.serve(env=env, stdout=DEVNULL) as server:
            yield team, server.port
        team.session.close()
