"""The exact interval for a pass rate.

It is worked out from its definition, since importing SciPy's beta quantile would take a third of
the time of a `gate` command. The tests hold the two equal.
"""

import math

from secondread.stats.quantities import NOTHING_OBSERVED, Interval, check_counts, tail_of


def rate_interval(
    passed: int, failed: int, *, missing: int = 0, confidence: float = 0.95
) -> Interval:
    """Clopper and Pearson's interval. Missing cases fail for one bound and pass for the other."""
    passed, failed, missing = check_counts(passed=passed, failed=failed, missing=missing)
    tail = tail_of(confidence)
    if not passed + failed:
        return Interval(None, 0.0, 1.0, confidence, "clopper_pearson", NOTHING_OBSERVED)
    total = passed + failed + missing
    lower = _least_rate(passed, total, tail) if passed else 0.0
    upper = 1 - _least_rate(failed, total, tail) if failed else 1.0
    return Interval(passed / (passed + failed), lower, upper, confidence, "clopper_pearson")


def _least_rate(hits: int, total: int, tail: float) -> float:
    """The rate at which `hits` or more of `total` has the chance `tail`, by Newton's method.

    That chance's log is concave in the rate's log. So each step lands on or below the answer,
    which is the safe side, and all but the first go up.
    """
    misses = total - hits
    log_ways = math.lgamma(total + 1) - math.lgamma(hits + 1) - math.lgamma(misses + 1)

    def step_from(log_rate: float) -> float:
        miss_rate = -math.expm1(log_rate)
        log_exactly = log_ways + hits * log_rate + misses * math.log(miss_rate)
        or_more = _or_more_over_exactly(hits, total, odds=math.exp(log_rate) / miss_rate)
        return (math.log(tail / or_more) - log_exactly) * or_more / hits

    log_rate = math.log(hits / (total + 1))
    log_rate += step_from(log_rate)
    while (step := step_from(log_rate)) > 1e-13:
        log_rate += step
    return math.exp(log_rate + step)


def _or_more_over_exactly(hits: int, total: int, odds: float) -> float:
    """The binomial chance of `hits` or more, as a multiple of the chance of exactly `hits`."""
    term = found = 1.0
    for count in range(hits, total):
        term *= odds * (total - count) / (count + 1)
        found += term
        if term < 1e-17:
            break
    return found
