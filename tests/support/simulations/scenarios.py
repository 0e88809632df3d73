"""Synthetic teams, judges and raters that could lead to a wrong conclusion."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from secondread import stats
from tests.support.simulations.suites import Suite

FLOOR = stats.Bar("min", 0.75)


def passes(bar: stats.Bar, interval: stats.Interval) -> bool:
    return stats.decide(bar, interval) is stats.Decision.PASS


def persistent_team(
    suite: Suite, teams: int, look_confidence: Callable = stats.look_confidence
) -> float:
    """The share of teams that get a PASS from six samples, each extended from 25 labels to 800.

    They ignore every FAIL. A run that is imported again has the same answers, so its sample is
    simply the next one.
    """
    random = np.random.default_rng(0)
    rounds = [stats.round_allocation(suite.sizes, 25, number) for number in range(1, 7)]

    @cache
    def look_passes(drawn: tuple[tuple[int, int], ...], confidence: float) -> bool:
        strata = [
            stats.Stratum(size, np.arange(count) < passed, (0, 1))
            for size, (passed, count) in zip(suite.sizes, drawn, strict=True)
        ]
        return passes(FLOOR, stats.stratified_interval(strata, confidence=confidence))

    def sample_passes(sample: int) -> bool:
        bands = zip(suite.bands, rounds[-1], strict=True)
        labels = [random.choice(band, count, replace=False) for band, count in bands]
        for number, counts in enumerate(rounds, 1):
            passed = [int(band[:count].sum()) for band, count in zip(labels, counts, strict=True)]
            # A lower bound is below its estimate, so half of the looks need no interval.
            if np.average(np.divide(passed, counts), weights=suite.sizes) < FLOOR.value:
                continue
            drawn = tuple(zip(passed, counts, strict=True))
            if look_passes(drawn, look_confidence(0.95, sample, number)):
                return True
        return False

    return sum(any(map(sample_passes, range(1, 7))) for _ in range(teams)) / teams


def judge_check(suite: Suite, n: int, trials: int) -> tuple[float, float]:
    """How often the judge reaches an agreement of 0.7, and how often it also separates."""
    random = np.random.default_rng(0)
    agrees = validates = 0
    for _ in range(trials):
        failed, passed = suite.draw(random, n)
        agreement = stats.stratified_interval([replace(failed, values=1 - failed.values), passed])
        if agreement.lower >= 0.7:
            agrees += 1
            validates += stats.separation_interval([passed], [failed]).lower > 0
    return agrees / trials, validates / trials


def alpha_coverage(shares: list[float], level: str, cases: int, trials: int) -> float:
    """Two raters each give a case's true value 85% of the time, or else guess by prevalence.

    True alpha is then 0.85 squared at every level. A result with no interval counts as a miss.
    """
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(trials):
        truth, *guesses = random.choice(len(shares), (3, cases), p=shares)
        values = np.where(random.random((2, cases)) < 0.85, truth, guesses).ravel()
        alpha = stats.krippendorff_alpha(np.tile(np.arange(cases), 2), values, level=level)
        covered += alpha.lower is not None and alpha.lower <= 0.85**2 <= alpha.upper
    return covered / trials
