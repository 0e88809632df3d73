"""Eight people in one queue that runs until decided, on the real server."""

from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select

from secondread import stats
from secondread.app.models import Event
from tests.support.live_reviewers import Reviewer

POLICY = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: good, metric: people, min: 0.9}]
"""
SUITE = 400
PASS = [{"value": "pass"}]


def labels_to_decide(labels):
    """How many of them, in the order given, first put some step's lower bound on the floor."""
    steps = stats.sample_steps([SUITE], SUITE)
    for count in range(1, len(labels) + 1):
        for number, step in enumerate(steps, 1):
            passed = sum(label.item.round <= number for label in labels[:count])
            level = stats.step_confidence(0.95, 1, step.share)
            interval = stats.rate_interval(passed, 0, missing=step.size - passed, confidence=level)
            if interval.lower >= 0.9:
                return count
    raise AssertionError("the queue stopped before the rule was decided")


def test_each_reads_at_most_one_case_after_the_decision(team, server):
    names = [team.hire(f"reader{number}").name for number in range(8)]
    team.run(size=SUITE, judge=None)
    team.policy(POLICY)
    queue = team.queue(sample="until_decided", reviewers=names)
    readers = [Reviewer(server.port, name) for name in names]

    def work(reader):
        reader.open(queue.id)
        reader.work(PASS, rounds=400)
        return reader.page

    with ThreadPoolExecutor(len(readers)) as pool:
        last_pages = list(pool.map(work, readers))

    assert not any(reader.errors for reader in readers)
    assert all("enough to decide" in page for page in last_pages)
    labels = team.labels(queue)
    late = [label.reviewer_id for label in labels[labels_to_decide(labels) :]]
    assert len(late) == len(set(late))
    stops = select(Event).filter_by(queue_id=queue.id, action="stopped")
    assert len(team.session.scalars(stops).all()) == 1
