"""Deleting a large run and erasing a text, while a reviewer labels another run."""

import os
import subprocess
import time
from collections.abc import Iterator

from bench.report import Row, sized
from tests.support.live_reviewers import VERDICTS, Reviewer, median_ms, served_team, synthetic_cases
from tests.support.servers import SECONDREAD

LARGE = sized(100_000, 1_000_000)
REVIEWED = sized(5_000, 20_000)
# A reviewer takes a moment over each case.
PAUSE_SECONDS = 0.02


def beside(reviewer: Reviewer, home: str, *command: str) -> tuple[float, list[float]]:
    """How long the command took, and each label meanwhile."""
    rounds = []
    started = time.perf_counter()
    environment = os.environ | {"SECONDREAD_HOME": home}
    with subprocess.Popen(
        [SECONDREAD, *command, "--yes"], env=environment, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            rounds += reviewer.work(VERDICTS, 1)
            time.sleep(PAUSE_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed.")
    return time.perf_counter() - started, rounds


def run(size: int = LARGE, sampled_size: int = LARGE // 10) -> Iterator[Row]:
    with served_team() as (team, port):
        home = str(team.workspace.config.home)
        team.store("reviewed", synthetic_cases(REVIEWED, seed=2))
        team.store("large", synthetic_cases(size))
        team.store("sampled", synthetic_cases(sampled_size, seed=3))
        team.label(team.queue("sampled", sample=50, reviewers=["max"]), "max", "pass")
        reviewer = Reviewer(port, "mia")
        reviewer.open(team.queue("reviewed").id)
        tasks = {
            f"delete, {size:,} cases": (("delete", "large"), 1_000),
            f"erase, among {sampled_size + REVIEWED:,} cases": (
                ("erase", "--matching", "Question 77:"),
                None,
            ),
            f"delete, {sampled_size:,} cases with a sample": (("delete", "sampled"), 1_000),
        }
        for name, (command, longest) in tasks.items():
            seconds, rounds = beside(reviewer, home, *command)
            yield Row(name, seconds, "s")
            yield Row(f"{name}: a label meanwhile, median", median_ms(rounds), "ms", at_most=50)
            yield Row(f"{name}: the slowest label", max(rounds) * 1000, "ms", at_most=longest)
