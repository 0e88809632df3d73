"""How far a look is from deciding. It decides nothing, and only says when to look again."""

from collections.abc import Sequence

import numpy as np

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
    moves = MOST_WEIGHTS * np.cumsum([0, *_weights_to_come(strata)])
    passes, fails = passes_and_fails(bar, guess.lower + moves, guess.upper - moves)
    could_decide = np.flatnonzero(passes | fails)
    return int(could_decide[0]) if could_decide.size else LONGEST_WAIT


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
