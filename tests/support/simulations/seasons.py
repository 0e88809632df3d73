"""Weekly releases on synthetic labels, sampled and decided by the product's own functions.

Only the database is left out: arrays stand for runs and labels, and a permutation for the seed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from secondread import stats
from secondread.app.queues.schedule import Schedule
from secondread.app.queues.strata import CARRIED_ROUND, Band, BandKind
from secondread.app.results.evidence.facts import SampleFacts, Tally
from secondread.app.results.evidence.looks import look_at
from secondread.app.results.steps.choice import QueueState, SampleState, choose
from secondread.app.results.steps.needs import Need
from secondread.stats import Decision

CONFIDENCE = 0.95
BUDGET = 350
WEEKS = 8
RATE = (0.0, 1.0)
UNDECIDED = Decision.INSUFFICIENT_EVIDENCE

# People's verdicts and the judge's scores on n new answers, a column for each criterion.
Answers = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]


def judged(random, people, passes_good=0.93, passes_bad=0.15):
    return (random.random(people.shape) < np.where(people, passes_good, passes_bad)).astype(int)


def synthetic(rates, passes_good=0.93, passes_bad=0.15, judges=1) -> Answers:
    """With several judges, who err independently, the score is how many of them pass."""

    def answers(random, n):
        people = random.random((n, len(rates))) < rates
        return people, sum(judged(random, people, passes_good, passes_bad) for _ in range(judges))

    return answers


def decide(strata, drawn, passed, first_size, number, floor, *, screen=True) -> Decision:
    """The look after round or step `number`, with `passed` of `drawn` cases in each stratum."""
    sample = SampleFacts(
        queue_id=0,
        name="",
        local=False,
        number=1,
        is_open=True,
        question="verdict",
        bounds=RATE,
        strata=list(strata),
        tallies=[
            Tally(index, CARRIED_ROUND if band.is_known else 1, False, value, 1, 0, None, cases)
            for index, (band, n, good) in enumerate(zip(strata, drawn, passed, strict=True))
            for value, cases in ((1.0, good), (0.0, n - good))
        ],
        round=number,
        later_sizes=[],
        labels_per_case=1,
        until_decided=first_size is None,
    )
    if screen and (clear := _clear(sample, drawn, passed, floor)):
        return clear
    return stats.decide(stats.Bar("min", floor), look_at(sample, number, RATE, CONFIDENCE).interval)


def _clear(sample, drawn, passed, floor) -> Decision | None:
    """What a Beta approximation says, where it is far from the line. It only saves time."""
    tail = (1 - sample.confidence(CONFIDENCE, sample.round)) / 2
    failed = [n - good for n, good in zip(drawn, passed, strict=True)]
    below = _chance_below(sample, drawn, passed, floor)
    above = _chance_below(sample, drawn, failed, 1 - floor)
    if min(below, above) > 2 * tail:
        return UNDECIDED
    if min(below, above) < tail / 5:
        return Decision.PASS if below < above else Decision.FAIL
    return None


def _chance_below(sample, drawn, passed, floor) -> float:
    total = sum(band.size for band in sample.strata) + 1
    mean = square = variance = 0.0
    for band, n, good in zip(sample.strata, drawn, passed, strict=True):
        values = n if sample.until_decided and n == band.size else n + 1
        weight = band.size / total
        rate = good / values
        mean += weight * rate
        square += weight * rate**2
        variance += weight * (band.size + 1) / (total + 1) * rate * (1 - rate) / (values + 1)
    if not mean:
        return 1.0
    variance += (square - mean**2) / (total + 1)
    scale = mean * (1 - mean) / variance - 1
    return float(special.betainc(mean * scale, (1 - mean) * scale, floor))


remembered_decision = cache(decide)


def band_of(score, size):
    return Band(BandKind.SCORES, int(size), float(score), float(score))


class GrowingSample:
    """One criterion's sample, of cases given in the order of their ranks."""

    def __init__(self, ranked, people, scores, carried, floor, screen):
        self.people = people
        self.floor = floor
        self.screen = screen
        self.known = [int(people[carried].sum())] if carried.any() else []
        self.members = [ranked[scores[ranked] == score] for score in np.unique(scores[ranked])]
        strata = [band_of(scores[cases[0]], len(cases)) for cases in self.members]
        if self.known:
            strata.append(Band(BandKind.CARRIED, int(carried.sum())))
        self.schedule = Schedule(tuple(strata), None)
        self.step = 0
        self.decision = UNDECIDED

    def drawn(self, step):
        counts = self.schedule.counts(step)
        return [cases[:n] for cases, n in zip(self.members, counts, strict=True)]

    def cases(self, step) -> set[int]:
        return {case for cases in self.drawn(step) for case in cases.tolist()}

    def grow(self) -> set[int]:
        """Take the next step and decide on it. Gives the sample's cases."""
        self.step += 1
        strata = self.schedule.strata
        drawn = self.drawn(self.step)
        sizes = [*map(len, drawn), *(band.size for band in strata if band.is_known)]
        passed = [*(int(self.people[cases].sum()) for cases in drawn), *self.known]
        look = (strata, sizes, passed, None, self.step)
        self.decision = decide(*look, self.floor, screen=self.screen)
        return self.cases(self.step)

    def state(self, number, read) -> SampleState:
        if self.decision != UNDECIDED:
            return SampleState(number, Need.MET, None)
        can_grow = self.schedule.size(self.step + 1) > self.schedule.size(self.step)
        return SampleState(
            number, Need.MORE, self.cases(self.step + 1) - read if can_grow else None
        )


def release(random, people, scores, carried, floors, budget=BUDGET, *, screen=True):
    """Which cases are read until the queue stops, and each rule's decision."""
    ranked = random.permutation(np.flatnonzero(~carried))
    samples = [
        GrowingSample(ranked, people[:, at], scores[:, at], carried, floor, screen)
        for at, floor in enumerate(floors)
    ]
    read = set()
    growing = range(len(samples))
    while growing:
        read = read.union(*(samples[at].grow() for at in growing))
        states = [sample.state(at, read) for at, sample in enumerate(samples)]
        growing = choose(states, QueueState(len(read), budget)).grow
    was_read = np.zeros(len(people), bool)
    was_read[list(read)] = True
    return was_read, [sample.decision for sample in samples]


@dataclass(frozen=True)
class Season:
    size: int
    # The share of answers that are new each week.
    changed: float
    answers: Answers
    rates: Sequence[float]
    floors: Sequence[float]

    def weeks(self, random) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """People's verdicts, the judge's scores, and which answers are new."""
        people, scores = self.answers(random, self.size)
        for _ in range(WEEKS):
            new = random.random(self.size) < self.changed
            people[new], scores[new] = self.answers(random, int(new.sum()))
            yield people, scores, new

    def read_once(self, random, *, carry=True) -> tuple[int, list[Decision]]:
        """The answers read in a season, and every rule's decision in every week."""
        labelled = np.zeros(self.size, bool)
        total = 0
        decisions = []
        for people, scores, new in self.weeks(random):
            labelled &= ~new if carry else False
            read, decided = release(random, people, scores, labelled, self.floors)
            labelled |= read
            total += int(read.sum())
            decisions += decided
        return total, decisions


def passes_below_floor(random, releases, *, size=400, floor=0.8, others=(), mend=False) -> float:
    """The share of releases that pass, of a suite that is one answer short of its floor.

    `others` are the rates of more criteria with the same floor, whose draws are read too. With
    `mend`, the team mends every failure that it is shown, while as many unread answers break.
    """
    floors = [floor] * (1 + len(others))
    passes = 0
    for week in range(releases):
        if not (mend and week % WEEKS):
            short = np.arange(size) < round(floor * size) - 1
            people = np.column_stack([short, random.random((size, len(others))) < others])
            scores = judged(random, people)
            labelled = np.zeros(size, bool)
        read, decisions = release(random, people, scores, labelled, floors, budget=size // 2)
        passes += decisions[0] == Decision.PASS
        if mend:
            labelled |= read
            labelled &= ~_mend(random, people, scores, labelled)
    return passes / releases


def _mend(random, people, scores, labelled) -> np.ndarray:
    """Change answers in place, keeping the first criterion's rate, and say which changed."""
    mended = np.flatnonzero(labelled & ~people[:, 0])
    # Unread answers break first, which is what an old sample cannot see.
    good = random.permutation(np.flatnonzero(people[:, 0]))
    broken = good[np.argsort(labelled[good], kind="stable")][: len(mended)]
    changed = np.isin(np.arange(len(people)), [*mended, *broken])
    people[changed, 0] ^= True
    scores[changed] = judged(random, people[changed])
    return changed
