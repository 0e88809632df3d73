"""Two-sided, equal-tailed intervals for a rate, a bounded mean and a stratified mean."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from secondread.stats.gaffke import Floats, WeightedMean
from secondread.stats.melded_bound import Distribution, meld, tabulate

Bounds = tuple[float, float]
NOTHING_OBSERVED = "no case has a value"


@dataclass(frozen=True)
class Interval:
    """An estimate and its bounds. Whatever is undefined is None, and `reason` says why."""

    estimate: float | None
    lower: float | None
    upper: float | None
    confidence: float
    method: str
    reason: str | None = None


@dataclass(frozen=True)
class Stratum:
    """`size` cases of the suite, and what was drawn from them.

    `partial` holds drawn cases that are still owed labels, as (low, value, high): the lower bound
    reads low, the upper bound high, and the estimate value.
    """

    size: int
    values: Sequence[float] | Floats
    bounds: Bounds
    missing: int = 0
    partial: Sequence[tuple[float, float, float]] = ()


@dataclass(frozen=True)
class Sample:
    """A checked stratum: its cases as the lower bound, estimate and upper bound read them."""

    size: int
    bounds: Bounds
    missing: int
    lows: Floats
    values: Floats
    highs: Floats

    @classmethod
    def of(cls, stratum: Stratum) -> "Sample":
        low, high = check_bounds(stratum.bounds)
        size, missing = check_counts(size=stratum.size, missing=stratum.missing)
        # A mean of values at the range's end can pass it by a rounding error.
        slack = 1e-9 * (high - low)

        def checked(given: Iterable[float] | Floats) -> Floats:
            ordered = given if isinstance(given, np.ndarray | Sequence) else list(given)
            column = np.asarray(ordered, dtype=float)
            least, most = column.min(initial=low), column.max(initial=high)
            if column.ndim != 1 or not low - slack <= least <= most <= high + slack:
                raise ValueError(f"every value must be a number from {low:g} to {high:g}")
            return column if (least, most) == (low, high) else np.clip(column, low, high)

        whole = checked(stratum.values)
        if not len(stratum.partial):
            return cls(size, (low, high), missing, whole, whole, whole)
        partial = [checked(column) for column in zip(*stratum.partial, strict=True)]
        if len(partial) != 3 or (np.diff(partial, axis=0) < -slack).any():
            raise ValueError("a partial case must be given as low <= value <= high")
        return cls(size, (low, high), missing, *(np.append(whole, column) for column in partial))

    @property
    def is_whole(self) -> bool:
        return len(self.values) + self.missing == self.size

    def mirrored(self) -> "Sample":
        low, high = self.bounds
        values = -self.values
        ends = (values, values) if self.lows is self.values else (-self.highs, -self.lows)
        return Sample(
            size=self.size,
            bounds=(-high, -low),
            missing=self.missing,
            lows=ends[0],
            values=values,
            highs=ends[1],
        )

    def weighted_mean(self) -> WeightedMean:
        low, high = self.bounds
        return WeightedMean.of((self.lows - low) / (high - low), self.missing)


def rate_interval(
    passed: int, failed: int, *, missing: int = 0, confidence: float = 0.95
) -> Interval:
    """Clopper and Pearson's interval. Missing cases fail for one bound and pass for the other."""
    passed, failed, missing = check_counts(passed=passed, failed=failed, missing=missing)
    tail = tail_of(confidence)
    if not passed + failed:
        return Interval(None, 0.0, 1.0, confidence, "clopper_pearson", NOTHING_OBSERVED)
    lower = float(special.betaincinv(passed, failed + missing + 1, tail)) if passed else 0.0
    upper = 1 - float(special.betaincinv(failed, passed + missing + 1, tail)) if failed else 1.0
    return Interval(passed / (passed + failed), lower, upper, confidence, "clopper_pearson")


def mean_interval(
    values: Sequence[float] | Floats, *, bounds: Bounds, missing: int = 0, confidence: float = 0.95
) -> Interval:
    """Gaffke's interval. Missing cases take each end of the range in turn."""
    return stratified_interval([Stratum(1, values, bounds, missing)], confidence=confidence)


def stratified_interval(
    strata: Sequence[Stratum], *, confidence: float = 0.95, census: bool = False
) -> Interval:
    """The suite's mean from a uniform sample within each stratum, by melding Gaffke's bounds.

    With `census`, a stratum that lists all its cases (as values, partial or missing) has no extra
    value of its own, since none of it is unseen. Known ties are such a stratum, of zeros.
    """
    tail = tail_of(confidence)
    samples = samples_of(strata)
    if not samples:
        if not strata:
            raise ValueError("at least one stratum is needed")
        bounds = span_of([Sample.of(stratum) for stratum in strata])
        return Interval(None, *bounds, confidence, "gaffke", NOTHING_OBSERVED)
    method = "gaffke" if len(samples) == 1 else "stratified_gaffke"
    estimate = estimate_of(samples)
    if estimate is None:
        return Interval(None, *span_of(samples), confidence, method, NOTHING_OBSERVED)
    lower = _lower_bound(samples, tail, census)
    upper = 0.0 - _lower_bound([sample.mirrored() for sample in samples], tail, census)
    return Interval(estimate, lower, upper, confidence, method)


def _lower_bound(samples: Sequence[Sample], tail: float, census: bool) -> float:
    low, high = span_of(samples)
    pooled = census and any(sample.is_whole for sample in samples)
    if pooled:
        samples = _with_whole_strata_pooled(samples)
    if len(samples) == 1:
        return low + (high - low) * samples[0].weighted_mean().quantile(tail)
    melded = lower_distribution(samples, (low, high), tail, add_extra=not pooled)
    return low + (high - low) * melded.quantile(tail)


def _with_whole_strata_pooled(samples: Sequence[Sample]) -> list[Sample]:
    """For a lower bound. The pool's extra value is the suite's, so it adds 1 to the pool's size."""
    whole = [sample for sample in samples if sample.is_whole]
    lows = np.concatenate(
        [np.append(sample.lows, np.full(sample.missing, sample.bounds[0])) for sample in whole]
    )
    pool = Sample(
        size=len(lows) + 1, bounds=span_of(samples), missing=0, lows=lows, values=lows, highs=lows
    )
    return [pool, *(sample for sample in samples if not sample.is_whole)]


def lower_distribution(
    samples: Sequence[Sample], span: Bounds, tail: float, *, add_extra: bool = True
) -> Distribution:
    """The distribution whose quantile is the lower bound, with `span` scaled to 0 to 1."""

    def scaled(value: float) -> float:
        return (value - span[0]) / (span[1] - span[0])

    # A fixed order makes the last digits independent of the order in which strata were given.
    means = sorted(
        ((sample.size, sample.bounds, sample.weighted_mean()) for sample in samples),
        key=lambda part: (*part[:2], part[2].total, part[2].mean, part[2].variance),
    )
    parts = [
        (size, tabulate(mean, scaled(low), scaled(high), tail)) for size, (low, high), mean in means
    ]
    if add_extra and len(parts) > 1:
        parts.insert(0, (1, Distribution.point(scaled(span_of(samples)[0]))))
    return meld(parts, tail)


def samples_of(strata: Sequence[Stratum]) -> list[Sample]:
    return [Sample.of(stratum) for stratum in strata if stratum.size]


def span_of(samples: Sequence[Sample]) -> Bounds:
    return min(sample.bounds[0] for sample in samples), max(sample.bounds[1] for sample in samples)


def estimate_of(samples: Sequence[Sample]) -> float | None:
    """The size-weighted mean of the strata that have values. Sorted, so that order is moot."""
    seen = [sample for sample in samples if len(sample.values)]
    if not seen:
        return None
    total = math.fsum(s.size * np.sort(s.values).sum() / len(s.values) for s in seen)
    low, high = span_of(seen)
    return min(max(total / sum(sample.size for sample in seen), low), high)


def tail_of(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, not {confidence}")
    return (1 - confidence) / 2


def check_bounds(bounds: Bounds) -> Bounds:
    low, high = bounds
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"bounds must be finite and rising, not {low} to {high}")
    return float(low), float(high)


def check_counts(**counts: int) -> list[int]:
    """As Python's integers, which cannot overflow as NumPy's small ones do."""
    for name, count in counts.items():
        if not isinstance(count, int | float | np.number) or not 0 <= count < math.inf or count % 1:
            raise ValueError(f"{name} must be a whole number, 0 or more, not {count!r}")
    return [int(count) for count in counts.values()]
