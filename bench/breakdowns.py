"""A breakdown of a large run, beside a plain review round."""

import time
from collections.abc import Iterator

from bench.overview import visit
from bench.report import Row, sized
from secondread.app.files.records import CaseRecord
from tests.support.live_reviewers import (
    VERDICTS,
    Reviewer,
    median_ms,
    served_team,
    synthetic_cases,
)
from tests.support.team import number_of

FIELDS = {"domain": "4 values", "topic": "100 values", "ticket": "a value for each case, refused"}
VISITS = 20
SIZE = sized(40_000, 100_000)


def cases(count: int) -> Iterator[CaseRecord]:
    for number, case in enumerate(synthetic_cases(count)):
        case.metadata |= {"topic": f"topic {number % 100}", "ticket": number}
        yield case


def run(size: int = SIZE) -> Iterator[Row]:
    with served_team() as (team, port):
        team.store("plain", synthetic_cases(1000, seed=0))
        plain = team.queue("plain", kind="annotation", reviewers=["max"])
        team.store("large", cases(size))
        sample = team.queue("large", sample=500)
        team.label(sample, "mia", lambda key: "pass" if number_of(key) % 7 else "fail")
        admin = Reviewer(port, "olive")
        reviewer = Reviewer(port, "max")
        for field, about in FIELDS.items():
            path = f"/projects/default/runs/large/breakdown?field={field}"
            started = time.perf_counter()
            waiting = [visit(admin, path)]
            while "Sorting the" in admin.page:
                if time.perf_counter() - started > 300:
                    raise RuntimeError("The worker made no breakdown.")
                time.sleep(0.5)
                waiting.append(visit(admin, path))
            ready = time.perf_counter() - started
            rounds: list[float] = []
            times = []
            for _ in range(VISITS):
                reviewer.open(plain.id)
                rounds += reviewer.work(VERDICTS, 5)
                times.append(visit(admin, path))
            name = f"Breakdown of {size:,} cases, {about}"
            yield Row(name, median_ms(times), "ms", median_ms(rounds), "plain round", at_most=20)
            yield Row("Its slowest visit while the worker makes it", max(waiting), "s", at_most=1)
            yield Row("Until it is ready", ready, "s")
