"""A reviewer's wait on the default `serve`, under each load that could stall it."""

import http.client
import json
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

from bench.report import Row, sized
from tests.support.live_reviewers import VERDICTS, Reviewer, served_team, synthetic_cases

LARGE = sized(200_000, 1_000_000)
# A reviewer takes a moment over each case.
PAUSE_SECONDS = 0.02
HELD_SECONDS = 3
SLOW_BYTES_A_SECOND = 20_000
PROJECT = "/api/v1/projects/default"


class Caller:
    def __init__(self, port: int, token: str) -> None:
        self.port = port
        self.token = token

    def post(self, path: str, body: bytes, content_type: str, *, slowly: bool = False) -> dict:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": content_type,
            "Content-Length": str(len(body)),
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=900)) as connection:
            connection.request("POST", path, trickle(body) if slowly else body, headers)
            reply = connection.getresponse()
            content = json.load(reply)
        if reply.status >= 400:
            raise RuntimeError(f"{path}: {content}")
        return content

    def ask(self, path: str, **body: object) -> dict:
        return self.post(path, json.dumps(body).encode(), "application/json")

    def import_eight(self, name: str, cases: int, *, slowly: bool = False) -> None:
        rows = (
            {"id": one.id, "input": one.input, "output": one.output}
            for one in synthetic_cases(cases)
        )
        file = "\n".join(map(json.dumps, rows))

        def upload(number: int) -> None:
            part = "--edge\r\nContent-Disposition: form-data; name="
            form = (
                f'{part}"run"\r\n\r\n{name}{number}\r\n'
                f'{part}"file"; filename="run.jsonl"\r\n\r\n{file}\r\n--edge--\r\n'
            )
            content_type = "multipart/form-data; boundary=edge"
            self.post(f"{PROJECT}/runs", form.encode(), content_type, slowly=slowly)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(upload, range(8)))


def trickle(body: bytes) -> Iterator[bytes]:
    tenth = SLOW_BYTES_A_SECOND // 10
    for start in range(0, len(body), tenth):
        yield body[start : start + tenth]
        time.sleep(0.1)


def hold_idle(port: int) -> None:
    with ExitStack() as held:
        for _ in range(24):
            held.enter_context(socket.create_connection(("127.0.0.1", port)))
        time.sleep(HELD_SECONDS)


def beside(reviewer: Reviewer, name: str, load: Callable[[], object]) -> Iterator[Row]:
    rounds = []
    started = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(load)
        while not running.done() or len(rounds) < 20:
            rounds += reviewer.work(VERDICTS, 1)
            time.sleep(PAUSE_SECONDS)
        running.result()
    if reviewer.errors:
        raise RuntimeError(f"{name}: a label was refused.")
    name += f" ({time.perf_counter() - started:.0f} s)"
    p95 = statistics.quantiles(rounds, n=20, method="inclusive")[-1]
    yield Row(f"{name}: a label meanwhile, p95", p95 * 1000, "ms", at_most=250)
    yield Row(f"{name}: the slowest label", max(rounds) * 1000, "ms", at_most=1_000)


def run(size: int = LARGE) -> Iterator[Row]:
    with served_team() as (team, port):
        team.store("reviewed", synthetic_cases(20_000, seed=2))
        team.store("large", synthetic_cases(size))
        reviewed = team.queue("reviewed")
        caller = Caller(port, team.token())
        reviewer = Reviewer(port, "mia")
        reviewer.open(reviewed.id)
        queue = {"run": "large", "criterion": "correct", "reviewers": ["max"], "sample": size // 64}
        loads = {
            "no load": partial(time.sleep, 1),
            "24 idle connections": partial(hold_idle, port),
            "8 uploads at 20 KB/s": partial(caller.import_eight, "slow", 220, slowly=True),
            "8 imports of 5,000 cases at once": partial(caller.import_eight, "quick", 5_000),
            f"drawing from {size:,} cases": partial(caller.ask, f"{PROJECT}/queues", **queue),
            f"extending to {size // 2:,} cases": partial(
                caller.ask, f"/api/v1/queues/{reviewed.id + 1}/extend", round=6
            ),
        }
        for name, load in loads.items():
            yield from beside(reviewer, name, load)
