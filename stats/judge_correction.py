"""A judge's scores on one run, read through how it did against people on another.

Two things may carry over from a check: how often the judge passes good and bad answers (Rogan and
Gladen 1978), or how often people pass the answers that it passes and fails. The first holds when a
system drifts, and the second when it is mended where the judge flagged. Each bound is the worse.

The bounds meld exact ones, after Fay, Proschan and Brittain (2015). They have no proof, and
docs/statistics.md gives their simulated coverage.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from secondread.stats.gaffke import Floats
from secondread.stats.intervals import Sample, estimate_of, lower_distribution, samples_of, span_of
from secondread.stats.melded_bound import SMALLEST_TAIL
from secondread.stats.quantities import NOTHING_OBSERVED, Bounds, Interval, Stratum, tail_of

METHOD = "carried_rates"
POINTS = 4096
# The share of the tail given up to outweigh the error of summing over so few points.
MARGIN = 0.03
# Steps by the powers of this root of x^5 = x + 1 fill four dimensions evenly, and need no seed.
LATTICE_ROOT = 1.1673039782614187

# What a run's figure is, from the judge's figure on it and a check's three rates.
Reading = Callable[[Floats, Floats, Floats, Floats], Floats]


@dataclass(frozen=True)
class JudgeCheck:
    """People's verdicts, as strata, on the cases that the judge passed and those that it failed."""

    passed: Sequence[Stratum]
    failed: Sequence[Stratum]


@dataclass(frozen=True)
class PassRates:
    """How often a judge passes the answers that people pass, and those that they fail."""

    good: Interval
    bad: Interval

    def differ_from(self, other: "PassRates") -> bool:
        return _disjoint(self.good, other.good) or _disjoint(self.bad, other.bad)


def pass_rates(check: JudgeCheck, *, confidence: float = 0.95) -> PassRates:
    """The judge's sensitivity and its false-pass rate."""
    unread = Stratum(1, [0.0], (0, 1))

    def rate(formula: Callable[[Floats, Floats, Floats], Floats]) -> Interval:
        return _melded(unread, check, [lambda _, *rates: formula(*rates)], confidence)

    return PassRates(rate(_passes_good), rate(_passes_bad))


def carried_rate(judged: Stratum, check: JudgeCheck, *, confidence: float = 0.95) -> Interval:
    """The share of a run that people would pass, from the judge's verdicts on it."""

    def drifted(q: Floats, r: Floats, a: Floats, b: Floats) -> Floats:
        return (q - _passes_bad(r, a, b)) / _discernment(r, a, b)

    def mended(q: Floats, _: Floats, a: Floats, b: Floats) -> Floats:
        return q * a + (1 - q) * b

    # An unscored case may be worse than those that the judge fails, or better than the rest.
    def unscored_fail(q: Floats, r: Floats, a: Floats, b: Floats) -> Floats:
        return mended(q, r, a, b) - unscored * b

    def unscored_pass(q: Floats, r: Floats, a: Floats, b: Floats) -> Floats:
        return mended(q, r, a, b) + unscored * (1 - a)

    unscored = _unscored_share(judged)
    readings = [drifted, mended, *([unscored_fail, unscored_pass] if unscored else [])]
    return _melded(judged, check, readings, confidence)


def carried_difference(judged: Stratum, check: JudgeCheck, *, confidence: float = 0.95) -> Interval:
    """How much more of one run than of another people would pass, from the judge's differences."""

    def drifted(q: Floats, r: Floats, a: Floats, b: Floats) -> Floats:
        return q / _discernment(r, a, b)

    def mended(q: Floats, _: Floats, a: Floats, b: Floats) -> Floats:
        return q * (a - b)

    def unscored_at(end: int) -> Reading:
        return lambda q, r, a, b: mended(q, r, a, b) + end * unscored * (1 - (a - b))

    unscored = _unscored_share(judged)
    readings = [drifted, mended, *([unscored_at(-1), unscored_at(1)] if unscored else [])]
    return _melded(judged, check, readings, confidence)


def _unscored_share(judged: Stratum) -> float:
    sample = Sample.of(judged)
    low, high = sample.bounds
    unscored = sample.missing + float((sample.highs - sample.lows).sum()) / (high - low)
    return unscored / max(sample.missing + len(sample.values), 1)


# r is the judge's rate on the checked run. a and b are people's, where it passed and failed.
def _passes_good(r: Floats, a: Floats, b: Floats) -> Floats:
    return r * a / (r * a + (1 - r) * b)


def _passes_bad(r: Floats, a: Floats, b: Floats) -> Floats:
    return _passes_good(r, 1 - a, 1 - b)


def _discernment(r: Floats, a: Floats, b: Floats) -> Floats:
    """NaN where the judge passes bad answers as often as good ones, and so says nothing."""
    gap = _passes_good(r, a, b) - _passes_bad(r, a, b)
    return np.where(gap > 0, gap, np.nan)


def _melded(
    judged: Stratum, check: JudgeCheck, readings: Sequence[Reading], confidence: float
) -> Interval:
    """The widest bounds over the readings, with the estimate of the first that has one."""
    tail = tail_of(confidence)
    bounds = judged.bounds
    passed = samples_of(check.passed)
    failed = samples_of(check.failed)
    if not passed or not failed:
        reason = "the judge gave every checked case the same verdict"
        return Interval(None, *bounds, confidence, METHOD, reason)
    rates = [[Sample.of(judged)], [_verdicts(passed, failed)], passed, failed]
    estimates = [estimate_of(samples) for samples in rates]
    if None in estimates:
        return Interval(None, *bounds, confidence, METHOD, NOTHING_OBSERVED)
    with np.errstate(invalid="ignore", divide="ignore"):
        found = np.array([read(*np.array(estimates)) for read in readings])
        found = found[~np.isnan(found)]
        lower, upper = _bounds(rates, readings, bounds, tail)
    if not len(found):
        return Interval(None, lower, upper, confidence, METHOD, "people gave one verdict only")
    return Interval(min(max(float(found[0]), lower), upper), lower, upper, confidence, METHOD)


def _verdicts(passed: Sequence[Sample], failed: Sequence[Sample]) -> Sample:
    counts = [sum(sample.size for sample in samples) for samples in (failed, passed)]
    return Sample.of(Stratum(1, np.repeat([0.0, 1.0], counts), (0, 1)))


def _bounds(
    rates: Sequence[Sequence[Sample]], readings: Sequence[Reading], bounds: Bounds, tail: float
) -> Bounds:
    """Each rate takes one uniform quantile and both its curves, which makes sixteen corners."""
    low, high = map(float, bounds)
    if tail < SMALLEST_TAIL:
        return low, high
    quantiles, weights = _points(tail)
    curves = [
        _curves(samples, quantiles[axis], tail).reshape(*_along(axis), POINTS)
        for axis, samples in enumerate(rates)
    ]
    lowers, uppers = [], []
    for read in readings:
        corners = read(*curves).reshape(-1, POINTS)
        lowers.append(_quantile(np.nan_to_num(corners.min(axis=0), nan=low), weights, tail))
        uppers.append(-_quantile(-np.nan_to_num(corners.max(axis=0), nan=high), weights, tail))
    return min(max(min(lowers), low), high), max(min(max(uppers), high), low)


def _along(axis: int) -> list[int]:
    return [2 if other == axis else 1 for other in range(4)]


@lru_cache(maxsize=32)
def _points(tail: float) -> tuple[Floats, Floats]:
    """Uniform quantiles and their weights, spread out so that a small tail has enough of them."""
    steps = LATTICE_ROOT ** -np.arange(1.0, 5.0)
    even = (0.5 + np.outer(steps, np.arange(1, POINTS + 1))) % 1
    spread = math.sqrt(1 + special.ndtri(tail) ** 2 / 6)
    normal = special.ndtri(even)
    weights = np.exp((1 - spread**2) / 2 * (normal**2).sum(axis=0))
    return special.ndtr(spread * normal), weights / weights.sum()


def _curves(samples: Sequence[Sample], quantiles: Floats, tail: float) -> Floats:
    """The mean's lower and upper bound at each quantile."""

    def lower(of: Sequence[Sample], at: Floats) -> Floats:
        low, high = span_of(of)
        spread = lower_distribution(of, (low, high), tail)
        share = np.interp(at - spread.lost, spread.cdf, spread.edges, left=0)
        return np.asarray(low + (high - low) * np.clip(share, 0, 1))

    mirrored = [sample.mirrored() for sample in samples]
    return np.stack([lower(samples, quantiles), 0.0 - lower(mirrored, 1 - quantiles)])


def _quantile(values: Floats, weights: Floats, tail: float) -> float:
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), tail * (1 - MARGIN))]])


def _disjoint(one: Interval, other: Interval) -> bool:
    if one.lower is None or one.upper is None or other.lower is None or other.upper is None:
        return False
    return one.upper < other.lower or other.upper < one.lower
