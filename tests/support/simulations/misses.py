"""How often an interval misses the truth on its worse side, by enumeration or by simulation.

Each function takes the interval to examine, so that a test can hand it one that is too narrow.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.stats import binom, multinomial

from secondread import stats
from tests.support.simulations.suites import Suite

RATES = np.concatenate([[0.0005, 0.002], np.linspace(0.005, 0.995, 100), [0.998, 0.9995]])


def worse_side(chances: np.ndarray, intervals: list[stats.Interval], truths: np.ndarray) -> float:
    """`chances` has a row for each truth and a column for each outcome's interval."""
    lower, upper = np.array([(interval.lower, interval.upper) for interval in intervals]).T
    sides = (lower > truths[:, None], upper < truths[:, None])
    return max(float((chances * missed).sum(axis=1).max()) for missed in sides)


def of_a_rate(n: int, interval: Callable = stats.rate_interval) -> float:
    """Exactly, at the hardest rates: those just outside some outcome's interval."""
    intervals = [interval(passed, n - passed) for passed in range(n + 1)]
    truths = np.clip([(one.lower - 1e-9, one.upper + 1e-9) for one in intervals], 0, 1).ravel()
    return worse_side(binom.pmf(np.arange(n + 1), n, truths[:, None]), intervals, truths)


def of_three_points(points: tuple, n: int, interval: Callable = stats.mean_interval) -> float:
    """Exactly, over 2,704 distributions on three points of the range 0 to 1."""
    outcomes = np.array([(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)])
    intervals = [interval(np.repeat(points, counts), bounds=(0, 1)) for counts in outcomes]
    shares = np.array([(a, (1 - a) * b, (1 - a) * (1 - b)) for a in RATES[::2] for b in RATES[::2]])
    return worse_side(multinomial.pmf(outcomes, n, shares[:, None]), intervals, shares @ points)


def of_two_strata(
    sizes: tuple[int, int],
    n: int,
    interval: Callable = stats.stratified_interval,
    weights: tuple[float, float] | None = None,
) -> float:
    """Exactly, over 104 by 104 true rates, which take in useless and inverted judges.

    The truth is the two rates under `weights`, by default the strata's shares of the suite.
    """
    counts = stats.allocate(sizes, n)
    first, second = (
        [stats.Stratum(size, [1] * k + [0] * (count - k), (0, 1)) for k in range(count + 1)]
        for size, count in zip(sizes, counts, strict=True)
    )
    intervals = [interval([one, other]) for one in first for other in second]
    chances = np.kron(*(binom.pmf(np.arange(k + 1), k, RATES[:, None]) for k in counts))
    shares = weights or np.array(sizes) / sum(sizes)
    return worse_side(
        chances, intervals, np.add.outer(shares[0] * RATES, shares[1] * RATES).ravel()
    )


def of_separation(n: int, interval: Callable = stats.separation_interval) -> float:
    return of_two_strata((1600, 400), n, lambda bands: interval(bands[:1], bands[1:]), (1, -1))


def simulated(
    new_suite: Callable[[np.random.Generator], Suite],
    truth: float,
    n: int,
    trials: int,
    skips_fails: float = 0.0,
    interval: Callable = stats.stratified_interval,
) -> float:
    """Each trial has a fresh suite from the population whose mean is `truth`."""
    random = np.random.default_rng(n)

    def as_labelled(stratum: stats.Stratum) -> stats.Stratum:
        failing = stratum.values == stratum.bounds[0]
        skipped = failing & (random.random(len(failing)) < skips_fails)
        return replace(stratum, values=stratum.values[~skipped], missing=int(skipped.sum()))

    samples = (new_suite(random).draw(random, n) for _ in range(trials))
    intervals = [interval([as_labelled(stratum) for stratum in sample]) for sample in samples]
    return worse_side(np.full((1, trials), 1 / trials), intervals, np.array([truth]))


def allowed(nominal: float, trials: int) -> float:
    """The nominal rate plus three standard errors of the simulation."""
    return nominal + 3 * (nominal * (1 - nominal) / trials) ** 0.5
