"""How many labels a decision needs.

A plan decides nothing, so it may approximate: it simulates samples of each size from a fixed seed,
and reads each bound from the Beta distribution with the mean and variance of the exact one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from secondread.stats.draws import allocate
from secondread.stats.gaffke import Floats
from secondread.stats.gates import Bar, Decision, decide, passes_and_fails
from secondread.stats.intervals import Sample, span_of, stratified_interval
from secondread.stats.judges import ONE_VERDICT
from secondread.stats.quantities import Bounds, Stratum, tail_of

FEW = 100
TRIALS = 1200
MOST_VALUES = 16
TOO_CLOSE = "the result is too close to the bar for even the whole suite to be likely to decide it"


@dataclass(frozen=True)
class PlannedStratum:
    """The distribution assumed in a stratum. With no values it has no answers to draw."""

    size: int
    bounds: Bounds
    values: Sequence[float]
    weights: Sequence[float]


@dataclass(frozen=True)
class Plan:
    """The number of cases to label and the decision to expect, or the reason that none will do."""

    size: int | None
    expected: Decision | None
    reason: str | None = None


class _Moments(NamedTuple):
    """Of the distribution behind a lower bound on the range 0 to 1, in each trial."""

    mean: Floats
    variance: Floats

    def bound(self, tail: float) -> Floats:
        mean = np.clip(self.mean, 1e-12, 1 - 1e-12)
        size = np.maximum(mean * (1 - mean) / np.maximum(self.variance, 1e-18) - 1, 1e-9)
        return np.asarray(special.betaincinv(mean * size, (1 - mean) * size, tail))


def labels_to_decide(
    bar: Bar, strata: Sequence[PlannedStratum], *, confidence: float = 0.95, power: float = 0.8
) -> Plan:
    """The smallest sample, shared out by `allocate`, that decides the bar with that probability."""
    tail = tail_of(confidence)
    strata = [stratum for stratum in strata if stratum.size]
    samples = [Sample.of(Stratum(s.size, s.values, s.bounds)) for s in strata]
    drawable = [sample.size if len(sample.values) else 0 for sample in samples]
    if not any(drawable):
        return Plan(None, None, "no case has an answer to label")
    low, high = span_of(samples)
    sizes = [sample.size for sample in samples]
    assumed = [_assumed(sample, s.weights) for sample, s in zip(samples, strata, strict=True)]

    def limit(end: int) -> float:
        means = [
            float(values @ chances) if count else sample.bounds[end]
            for sample, count, (values, chances) in zip(samples, drawable, assumed, strict=True)
        ]
        return float(np.average(means, weights=sizes))

    passes, fails = passes_and_fails(bar, limit(0), limit(1))
    if not passes and not fails:
        return Plan(None, None, "the cases with no answer leave it open however many are labelled")

    def chance(n: int) -> float:
        random = np.random.default_rng(0)
        from_below, from_above = [], []
        for sample, count, (values, chances) in zip(
            samples, allocate(drawable, n), assumed, strict=True
        ):
            counts = random.multinomial(count, chances, TRIALS)
            bottom, top = (np.array(sample.bounds) - low) / (high - low)
            scaled = (values - low) / (high - low)
            from_below.append(_stratum_moments(counts, scaled, bottom))
            from_above.append(_stratum_moments(counts, 1 - scaled, 1 - top))
        lower = low + (high - low) * _melded_moments(sizes, from_below).bound(tail)
        upper = high - (high - low) * _melded_moments(sizes, from_above).bound(tail)
        passing, failing = passes_and_fails(bar, lower, upper)
        return float((passing if passes else failing).mean())

    def typical_sample_decides(n: int) -> bool:
        typical = [
            Stratum(sample.size, values[_typical(chances, count)], sample.bounds)
            for sample, count, (values, chances) in zip(
                samples, allocate(drawable, n), assumed, strict=True
            )
        ]
        interval = stratified_interval(typical, confidence=confidence)
        return decide(bar, interval) != Decision.INSUFFICIENT_EVIDENCE

    size = _smallest(chance, power, sum(drawable))
    # The beta curve is too hopeful for a few values that hardly vary, so the real bound is asked.
    while size is not None and size < FEW and not typical_sample_decides(size):
        size = min(size + 1 + size // 20, sum(drawable)) if size < sum(drawable) else None
    if size is None:
        return Plan(None, None, TOO_CLOSE)
    return Plan(size, Decision.PASS if passes else Decision.FAIL)


def _typical(chances: Floats, count: int) -> NDArray[np.intp]:
    """Indices that fall at the evenly spaced quantiles of a distribution."""
    return np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / max(count, 1))


def judge_check_size(
    sizes: Sequence[int], bar: float, *, confidence: float = 0.95, guided: bool = True
) -> Plan:
    """The sample with which a judge halfway between the bar and 1 passes its check 80% of the time.

    `sizes` are the judge's bands, bottom first. The judge is taken to be as good in each band.
    """
    tail = tail_of(confidence)
    if not 0 <= bar <= 1:
        raise ValueError(f"the agreement bar must be from 0 to 1, not {bar}")
    sizes = [size for size in sizes if size]
    if len(sizes) < 2:
        return Plan(None, None, ONE_VERDICT)

    def agreement(agreed: Floats, drawn: Floats) -> _Moments:
        return _stratum_moments(np.stack([drawn - agreed, agreed], axis=1), np.array([0.0, 1.0]), 0)

    def chance(n: int) -> float:
        random = np.random.default_rng(0)
        if guided:
            drawn = np.tile(allocate(sizes, n), (TRIALS, 1)).T
        else:
            drawn = random.multivariate_hypergeometric(sizes, n, TRIALS).T
        agreed = np.asarray(random.binomial(drawn, (1 + bar) / 2))
        bands = [agreement(*band) for band in zip(agreed, drawn, strict=True)]
        overall = (
            _melded_moments(sizes, bands) if guided else agreement(agreed.sum(0), drawn.sum(0))
        )
        # People pass more of the top band exactly when the two bands' agreement averages over 1/2.
        ends = _Moments(
            (bands[0].mean + bands[-1].mean) / 2, (bands[0].variance + bands[-1].variance) / 4
        )
        return float(((overall.bound(tail) >= bar) & (ends.bound(tail) > 0.5)).mean())

    size = _smallest(chance, 0.8, sum(sizes))
    if size is None:
        return Plan(None, None, "the run has too few cases for a good judge to be likely to pass")
    return Plan(size, Decision.PASS)


def _assumed(sample: Sample, weights: Sequence[float]) -> tuple[Floats, Floats]:
    """Values and their chances, with near values pooled when there are many."""
    values = sample.values
    chances = np.asarray(weights, dtype=float)
    if not len(values):
        return np.zeros(1), np.ones(1)
    if chances.shape != values.shape or not (chances >= 0).all() or not 0 < chances.sum() < np.inf:
        raise ValueError("each value needs a weight of 0 or more, and the weights a positive sum")
    if len(values) > MOST_VALUES:
        pooled = np.histogram(values, MOST_VALUES, weights=chances)[0]
        sums = np.histogram(values, MOST_VALUES, weights=chances * values)[0]
        values = sums[pooled > 0] / pooled[pooled > 0]
        chances = pooled[pooled > 0]
    return values, chances / chances.sum()


def _stratum_moments(counts: np.ndarray, values: Floats, extra: float) -> _Moments:
    total = counts.sum(axis=1) + 1
    mean = (counts @ values + extra) / total
    return _Moments(mean, ((counts @ values**2 + extra**2) / total - mean**2) / (total + 1))


def _melded_moments(sizes: Sequence[int], strata: Sequence[_Moments]) -> _Moments:
    if len(strata) == 1:
        return strata[0]
    total = sum(sizes) + 1
    shares = np.array(sizes) / total
    means, variances = np.array(strata).transpose(1, 0, 2)
    mean = shares @ means
    between = (shares @ means**2 - mean**2) / (total + 1)
    return _Moments(mean, between + (shares * (np.array(sizes) + 1) / (total + 1)) @ variances)


def _smallest(chance: Callable[[int], float], power: float, most: int) -> int | None:
    """Bisect on the logarithm of the size, to within 2%: the simulation is no finer."""
    if not 0 < power < 1:
        raise ValueError(f"power must be between 0 and 1, not {power}")
    if chance(most) < power:
        return None
    short, enough = 0, most
    while enough - short > max(1, 0.02 * enough):
        middle = max(int((max(short, 1) * enough) ** 0.5), short + 1)
        short, enough = (short, middle) if chance(middle) >= power else (middle, enough)
    return enough
