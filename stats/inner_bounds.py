"""A guess at an interval that takes a twentieth of the time and errs on the narrow side.

It decides nothing. It only says when the real interval is not worth working out.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from secondread.stats.intervals import Sample, samples_of
from secondread.stats.quantities import Interval, Stratum, tail_of

# The guess may miss this many times as often as the real bound, which covers its own error.
SLACK = 3
MOST_OF_THE_WAY = 0.6


def inner_interval(strata: Sequence[Stratum], *, confidence: float) -> Interval:
    """Inside `stratified_interval`: each bound from its curve's first three moments."""
    samples = samples_of(strata)
    tail = min(SLACK * tail_of(confidence), 0.5)
    lower = _lower(samples, tail)
    upper = -_lower([sample.mirrored() for sample in samples], tail)
    return Interval((lower + upper) / 2, lower, upper, confidence, "inner")


def _lower(samples: Sequence[Sample], tail: float) -> float:
    """By Cornish and Fisher's expansion, for means with uniform Dirichlet weights."""
    total = sum(sample.size for sample in samples)
    mean = least = variance = third = 0.0
    for sample in samples:
        at_worst = np.full(sample.missing + (not sample.is_whole), sample.bounds[0])
        values = np.append(sample.lows, at_worst) * sample.size / total
        mean += values.mean()
        least += values.mean() if sample.is_whole else values.min()
        if not sample.is_whole:
            gaps = values - values.mean()
            variance += np.mean(gaps**2) / (len(values) + 1)
            third += 2 * np.mean(gaps**3) / ((len(values) + 1) * (len(values) + 2))
    if variance < 1e-18:
        return float(mean)
    z = special.ndtri(tail)
    reach = -z * variance**0.5 - (z**2 - 1) * third / (6 * variance)
    # The expansion knows of no end to the range, which matters where a stratum has few cases.
    return float(mean - np.clip(reach, 0, MOST_OF_THE_WAY * (mean - least)))
