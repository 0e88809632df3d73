"""Whether samples that grow in steps, and strata read as a census, keep their guarantee."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.stats import binom

from secondread import stats
from tests.support.simulations.misses import RATES, worse_side
from tests.support.simulations.scenarios import FLOOR, passes
from tests.support.simulations.suites import Suite, verdicts

# A stratum's size, the cases drawn from it, and the passes among them.
Tally = tuple[int, int, int]


def stratum_of(size: int, drawn: int, passed: int) -> stats.Stratum:
    return stats.Stratum(size, np.arange(drawn) < passed, (0, 1))


def miss_beside_a_census(
    whole: int, size: int, drawn: int, interval: Callable = stats.stratified_interval
) -> float:
    """Exactly, over 104 by 104 true rates: all of `whole` cases, and `drawn` of `size` others."""
    intervals = [
        interval([stratum_of(whole, whole, one), stratum_of(size, drawn, other)], census=True)
        for one in range(whole + 1)
        for other in range(drawn + 1)
    ]
    chances = np.kron(*(binom.pmf(np.arange(n + 1), n, RATES[:, None]) for n in (whole, drawn)))
    truths = np.add.outer(whole * RATES, size * RATES).ravel() / (whole + size)
    return worse_side(chances, intervals, truths)


@cache
def look_passes(tallies: tuple[Tally, ...], confidence: float) -> bool:
    estimate = sum(size * passed / drawn for size, drawn, passed in tallies)
    # A lower bound is below its estimate, so half of the looks need no interval.
    if estimate < FLOOR.value * sum(size for size, _, _ in tallies):
        return False
    strata = [stratum_of(*tally) for tally in tallies]
    return passes(FLOOR, stats.stratified_interval(strata, confidence=confidence, census=True))


def some_step_passes(
    bands: Sequence[np.ndarray],
    carried: Sequence[float] = (),
    step_confidence: Callable = stats.step_confidence,
) -> bool:
    """Reads each band from its start. The team has no budget, and ignores every FAIL."""
    sizes = [len(band) for band in bands]
    known = [(len(carried), len(carried), int(sum(carried)))] if len(carried) else []
    for step in stats.sample_steps(sizes, sum(sizes) + len(carried)):
        tallies = [
            (len(band), count, int(band[:count].sum()))
            for band, count in zip(bands, step.counts, strict=True)
            if count
        ]
        if look_passes((*known, *tallies), step_confidence(0.95, 1, step.share)):
            return True
    return False


def stepping_team(
    new_suite: Callable[[np.random.Generator], Suite],
    teams: int,
    step_confidence: Callable = stats.step_confidence,
) -> float:
    """The share of teams that get a PASS from one sample, each on a suite of its own."""
    random = np.random.default_rng(0)
    suites = (new_suite(random) for _ in range(teams))
    draws = ([random.permutation(band) for band in suite.bands] for suite in suites)
    return sum(some_step_passes(bands, (), step_confidence) for bands in draws) / teams


def mending_team(size: int, shown: int, teams: int, *, keeps_seed: bool = False) -> float:
    """The share of teams that get a PASS after mending exactly the failures that they were shown.

    The passes that they were shown are carried, and the mended suite is one case short of the
    floor. With `keeps_seed` nothing is carried, and last week's cases are drawn first again.
    """
    random = np.random.default_rng(0)
    unseen_rate = (FLOOR.value * size - 1 - shown) / (size - shown)
    unseen = verdicts(unseen_rate, 1, 1, size - shown).people

    def team_passes() -> bool:
        carried = np.ones(random.binomial(shown, unseen_rate))
        mended = np.ones(shown - len(carried))
        if keeps_seed:
            return some_step_passes([np.concatenate([carried, mended, random.permutation(unseen)])])
        people = random.permutation(np.concatenate([mended, unseen]))
        judge = np.where(random.random(len(people)) < 0.9, people, 1 - people)
        return some_step_passes(Suite("", people, judge).bands, carried)

    return sum(team_passes() for _ in range(teams)) / teams
