"""Two-sided, equal-tailed intervals for a bounded mean and a stratified mean."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from secondread.stats.gaffke import Floats, WeightedMean
from secondread.stats.melded_bound import Distribution, meld, tabulate
from secondread.stats.quantities import (
    NOTHING_OBSERVED,
    Bounds,
    Interval,
    Stratum,
    check_bounds,
    check_counts,
    tail_of,
)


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


def counted_values(counts: Mapping[float, int]) -> Floats:
    """Each value as often as it was counted, as an array, since there may be a million."""
    values = np.array(list(counts), dtype=float)
    return values.repeat(np.array(list(counts.values()), dtype=int))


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
