"""What asking "is it decided?" after every label costs a reviewer."""

from collections.abc import Iterator

from bench.report import Row
from tests.support.live_reviewers import VERDICTS, Reviewer, median_ms, served_team, synthetic_cases

# The labels are coin flips, so this stays undecided through every step of the budget.
POLICY = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: good, metric: people, min: 0.5}]
"""
TURNS = 15
ROUNDS_A_TURN = 20


def run() -> Iterator[Row]:
    with served_team() as (team, port):
        team.store("plain", synthetic_cases(1000, seed=2))
        team.store("large", synthetic_cases(100_000))
        team.policy(POLICY)
        queues = [team.queue("plain"), team.queue("large", sample="until_decided")]
        reviewer = Reviewer(port, "mia")
        plain: list[float] = []
        stepped: list[float] = []
        for _ in range(TURNS):
            for queue, times in zip(queues, (plain, stepped), strict=True):
                reviewer.open(queue.id)
                times += reviewer.work(VERDICTS, ROUNDS_A_TURN)
        assert not reviewer.errors
        name = "Round until decided, 100,000 cases"
        yield Row(name, median_ms(stepped), "ms", median_ms(plain), "plain round", at_most=1.5)
        # A server process's first round loads the statistics.
        yield Row(
            "Its 99th percentile",
            sorted(stepped)[len(stepped) * 99 // 100] * 1000,
            "ms",
            at_most=200,
        )
