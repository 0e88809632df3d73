"""Answers read over eight weekly releases, beside exact samples of people alone."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from statistics import fmean, geometric_mean
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from bench.report import Row
from secondread import stats
from secondread.stats import Decision
from tests.support.simulations import suites
from tests.support.simulations.seasons import CONFIDENCE, UNDECIDED, WEEKS, Season, synthetic

SHARES_THE_MACHINE = True
RATES = (0.88, 0.92, 0.97)
FLOORS = (0.80, 0.85, 0.90)
POWER = 0.8
SEASONS = 80
OTHER_SEASONS = 30
BASELINE_SEASONS = 100


class Cost(NamedTuple):
    """The answers read for a release, and the share of rules decided."""

    read: float
    decided: float


def cost_of(seasons: Iterable[tuple[int, list[Decision]]]) -> Cost:
    reads, decisions = zip(*seasons, strict=True)
    return Cost(fmean(reads) / WEEKS, fmean(one != UNDECIDED for own in decisions for one in own))


def ours(season: Season, seasons: int, *, carry: bool = True) -> Cost:
    random = np.random.default_rng(0)
    return cost_of(season.read_once(random, carry=carry) for _ in range(seasons))


@cache
def exact_decision(passed: int, n: int, floor: float, round_number: int) -> Decision:
    level = stats.look_confidence(CONFIDENCE, 1, round_number)
    interval = stats.rate_interval(passed, n - passed, confidence=level)
    return stats.decide(stats.Bar("min", floor), interval)


@cache
def right_size(rate: float, floor: float) -> int:
    """The fewest labels with which Clopper and Pearson's interval decides 80% of the time."""
    good, bar = (rate, floor) if rate > floor else (1 - rate, 1 - floor)
    sizes = np.arange(1, 5_000)
    most_undecided = binom.isf((1 - CONFIDENCE) / 2, sizes, bar)
    return int(sizes[np.argmax(binom.sf(most_undecided, sizes, good) >= POWER)])


def people_only(season: Season, *, doubling: bool = True, shared: bool = False) -> Cost:
    """A uniform sample of the right size for each rule, doubled while it is undecided.

    With `shared`, the rules' samples overlap as far as they can, and a case is read once for all.
    """
    random = np.random.default_rng(0)

    def sample(verdicts: np.ndarray, rate: float, floor: float) -> tuple[int, Decision]:
        for number in count(1):
            n = min(right_size(rate, floor) << (number - 1), season.size)
            decision = exact_decision(int(verdicts[:n].sum()), n, floor, number)
            if decision != UNDECIDED or n == season.size or not doubling:
                break
        return n, decision

    def one_season() -> tuple[int, list[Decision]]:
        read = 0
        decisions = []
        for people, _, _ in season.weeks(random):
            drawn = random.permutation(people).T
            sizes, decided = zip(*map(sample, drawn, season.rates, season.floors), strict=True)
            read += max(sizes) if shared else sum(sizes)
            decisions += decided
        return read, decisions

    return cost_of(one_season() for _ in range(BASELINE_SEASONS))


def usual(size: int, changed: float, rates: tuple[float, ...] = RATES, **judge: float) -> Season:
    return Season(size, changed, synthetic(rates, **judge), rates, FLOORS)


def from_nq301() -> Season:
    """A changed answer takes the two verdicts, people's and the judge's, of a random real one."""
    real = suites.nq301()
    # Answers that the judge did not score form a stratum of their own.
    scores = np.nan_to_num(real.judge, nan=-1)

    def answers(random: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        picked = random.integers(len(real.people), size=(n, 1))
        return real.people[picked] > 0, scores[picked]

    return Season(len(real.people), 0.3, answers, [float(real.people.mean())], [0.45])


FOUR = {
    f"{size:,} cases, {changed:.0%} changed": usual(size, changed)
    for size in (500, 2_000)
    for changed in (0.3, 1.0)
}


def rows(name: str, cost: Cost, baseline: Cost, at_least: float | None = None) -> Iterator[Row]:
    yield Row(f"{name}: read", cost.read, "a release", baseline.read, "people only")
    decided = (100 * cost.decided, "%", 100 * baseline.decided, "people only")
    yield Row(f"{name}: rules decided", *decided, at_least=at_least)


def mean_of(costs: Iterable[Cost]) -> Cost:
    reads, decided = zip(*costs, strict=True)
    return Cost(geometric_mean(reads), fmean(decided))


def run() -> Iterable[Row]:
    costs = [ours(season, SEASONS) for season in FOUR.values()]
    baselines = [people_only(season) for season in FOUR.values()]
    for name, cost, baseline in zip(FOUR, costs, baselines, strict=True):
        yield from rows(name, cost, baseline)
    mean = mean_of(costs)
    read, decided = rows("Mean of the four", mean, mean_of(baselines), at_least=0.95)
    yield from (replace(read, at_most=0.35), decided)
    for name, how in {"one look": {"doubling": False}, "one reading": {"shared": True}}.items():
        other = mean_of(people_only(season, **how) for season in FOUR.values())
        yield from rows(f"The same, beside {name}", mean, other)

    others = {
        "A lenient judge": usual(2_000, 0.3, passes_good=0.98, passes_bad=0.6),
        "A noisy judge": usual(2_000, 0.3, passes_good=0.75, passes_bad=0.35),
        "Two judges": usual(2_000, 0.3, judges=2),
        "A failing release": usual(2_000, 0.3, rates=(0.70, 0.92, 0.97)),
        "100 cases": usual(100, 0.3),
    }
    if suites.DATA.is_dir():
        others["nq301, one criterion"] = from_nq301()
    for name, season in others.items():
        yield from rows(name, ours(season, OTHER_SEASONS), people_only(season))
