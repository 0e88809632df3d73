"""How far a look is from deciding. It decides nothing, and only says when to look again."""

from collections.abc import Sequence
from itertools import accumulate

from secondread import stats
from secondread.stats.gates import passes_and_fails

# Other things than labels can decide a rule too, so no wait is longer than this.
LONGEST_WAIT = 40
# A label moves a bound by its weight, and by some more as the interval narrows.
MOST_WEIGHTS = 2


def labels_short(bar: stats.Bar, strata: Sequence[stats.Stratum], confidence: float) -> int:
    """The labels that must still come before the look could decide. It errs on the low side."""
    guess = stats.inner_interval(strata, confidence=confidence)
    assert guess.lower is not None and guess.upper is not None
    for labels, weight in enumerate(accumulate(_weights_to_come(strata), initial=0.0)):
        move = MOST_WEIGHTS * weight
        if any(passes_and_fails(bar, guess.lower + move, guess.upper - move)):
            return labels
    return LONGEST_WAIT


def _weights_to_come(strata: Sequence[stats.Stratum]) -> list[float]:
    """How far each unfinished case could move the mean, largest first."""
    total = sum(stratum.size for stratum in strata)
    weights = []
    for stratum in strata:
        if unfinished := stratum.missing + len(stratum.partial):
            low, high = stratum.bounds
            drawn = unfinished + len(stratum.values)
            weight = (high - low) * stratum.size / total / drawn
            weights += [weight] * min(unfinished, LONGEST_WAIT)
    return sorted(weights, reverse=True)[:LONGEST_WAIT]
