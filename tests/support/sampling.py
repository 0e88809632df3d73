"""Labelled samples: real ones with seeds that repeat, and synthetic ones with no database."""

from itertools import count

import numpy as np
import pytest

from secondread import stats
from secondread.app.queues.strata import Band, BandKind
from secondread.app.results.evidence.facts import (
    CheckFacts,
    RuleFacts,
    SampleFacts,
    ScoreFacts,
    Tally,
)
from secondread.app.review.rounds import extend
from tests.support.team import number_of


@pytest.fixture(autouse=True)
def seeds(monkeypatch):
    """Each test's queues get the same seeds every time."""
    numbers = count()
    monkeypatch.setattr(
        "secondread.app.queues.draft.token_hex", lambda _: f"seed-{next(numbers):027}"
    )


def as_judged(n):
    """What `team.run`'s judge says."""
    return n % 4 != 0


def verdicts(truth):
    return lambda key: "pass" if truth(number_of(key)) else "fail"


def sampled(team, truth=as_judged, run="v1", size=60, **settings):
    """A finished sample in which Mia passes the cases for which `truth(n)` holds."""
    queue = team.queue(run, sample=size, **settings)
    team.label(queue, "mia", verdicts(truth))
    return queue


def grow(team, queue, round_number):
    extend(team.session, queue, round_number, None)
    team.session.commit()


def floor(threshold, metric="correct"):
    return f"rules: [{{id: enough, metric: {metric}, min: {threshold}}}]"


class Simulated:
    """A suite drawn from a system that people pass at `rate`, and a judge of its answers."""

    def __init__(self, random, rate, *, passes_good=0.9, passes_bad=0.1, size=2000):
        self.random, self.size = random, size
        good = random.random(size) < rate
        judged = random.random(size) < np.where(good, passes_good, passes_bad)
        self.good = [good[~judged], good[judged]]
        self.bands = [Band(BandKind.SCORES, len(self.good[at]), at, at) for at in (0, 1)]

    def sample(self, first_size, rounds=1, number=1):
        sizes = [band.size for band in self.bands]
        ranked = [self.random.permutation(good) for good in self.good]
        tallies, before = [], [0, 0]
        for reached in range(1, rounds + 1):
            after = stats.round_allocation(sizes, first_size, reached)
            for at in (0, 1):
                drawn = ranked[at][before[at] : after[at]]
                for value in (0, 1):
                    alike = int((drawn == value).sum())
                    tallies.append(Tally(at, reached, False, value, 1, 0, at, alike))
            before = after
        question = ("verdict", (0, 1), self.bands, tallies, rounds, [], 1)
        return SampleFacts(number, "simulated", False, number, True, *question)

    def check(self, first_size, rounds=1, number=1):
        cells = [(at, at, band.size) for at, band in enumerate(self.bands)]
        return CheckFacts(self.sample(first_size, rounds, number), "v1", (0, 1), cells, self.bands)

    def facts(self, **evidence):
        histogram = [(at, band.size) for at, band in enumerate(self.bands)]
        scores = ScoreFacts("judgy", False, (0, 1), histogram, self.bands)
        suite = ("correct", "verdict", (0, 1), "share", self.size, self.size)
        return RuleFacts(*suite, True, scores, **evidence)
