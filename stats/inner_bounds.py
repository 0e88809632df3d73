"""A guess at an interval that takes microseconds and errs on the narrow side.

It decides nothing. It only says when the real interval is not worth working out.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from secondread.stats.intervals import Interval, Sample, Stratum, samples_of, span_of, tail_of

# The guess may miss this many times as often as the real bound, which covers its own error.
SLACK = 2.5


def inner_interval(strata: Sequence[Stratum], *, confidence: float) -> Interval:
    """Inside `stratified_interval`: a Beta curve with the mean and variance of each bound's own."""
    samples = samples_of(strata)
    tail = min(SLACK * tail_of(confidence), 0.5)
    lower = _lower(samples, tail)
    upper = -_lower([sample.mirrored() for sample in samples], tail)
    return Interval((lower + upper) / 2, lower, upper, confidence, "inner")


def _lower(samples: Sequence[Sample], tail: float) -> float:
    low, high = span_of(samples)
    total = sum(sample.size for sample in samples)
    mean = variance = 0.0
    for sample in samples:
        at_worst = np.full(sample.missing + (not sample.is_whole), sample.bounds[0])
        values = (np.append(sample.lows, at_worst) - low) / (high - low)
        weight = sample.size / total
        mean += weight * values.mean()
        if not sample.is_whole:
            variance += weight**2 * values.var() / (len(values) + 1)
    if variance > 1e-12:
        cases = mean * (1 - mean) / variance - 1
        mean = special.betaincinv(mean * cases, (1 - mean) * cases, tail)
    return float(low + (high - low) * mean)
