"""How often the interval of a reason's share, or of its change, misses the truth."""

from dataclasses import dataclass, replace

import numpy as np

from secondread.app.results.reasons.shares import DrawnStratum, Failures, change_of

REASON = "Wrong fact"


@dataclass(frozen=True)
class Design:
    """Two strata, as a judge's fails and passes make them. The first is drawn far more densely."""

    # Of each stratum: the share that fails for the reason, and the share that fails for another.
    rates: tuple = ((0.5, 0.3), (0.02, 0.04))
    sizes: tuple = (300, 1_700)
    drawn: tuple = (40, 60)
    # The chance that a failure is given no reason, if it has this one and if it has another.
    silence: tuple = (0.0, 0.0)
    # The share of each stratum that is in the segment. The draw takes no notice of it.
    segment: tuple = (1.0, 1.0)

    @property
    def truth(self):
        weights = np.multiply(self.sizes, self.segment)
        return np.average([rate for rate, _ in self.rates], weights=weights)

    def draw(self, rng):
        strata = []
        for (own, other), size, drawn, part in zip(
            self.rates, self.sizes, self.drawn, self.segment, strict=True
        ):
            inside = round(size * part)
            read = rng.hypergeometric(inside, size - inside, drawn)
            *counts, passed = rng.multinomial(read, [own, other, 1 - own - other])
            failed = [
                frozenset() if rng.random() < silence else frozenset([reason])
                for reason, count, silence in zip(
                    (REASON, "Other"), counts, self.silence, strict=True
                )
                for _ in range(count)
            ]
            strata.append(DrawnStratum(size=inside, passed=int(passed), missing=0, failed=failed))
        return Failures(strata, 0.95)


DESIGNS = {
    "every failure has its reason": Design(),
    "reviewers leave out this reason 7 times in 10": Design(silence=(0.7, 0.0)),
    "reviewers give only this reason": Design(silence=(0.0, 1.0)),
    "a segment of a tenth of the suite": Design(segment=(0.3, 0.065), silence=(0.2, 0.2)),
}


def _worse_side(intervals, truth):
    too_high = sum(interval.lower > truth for interval in intervals)
    too_low = sum(interval.upper < truth for interval in intervals)
    return max(too_high, too_low) / len(intervals)


def share_misses(design, trials, seed=0):
    rng = np.random.default_rng(seed)
    return _worse_side([design.draw(rng).share_of(REASON) for _ in range(trials)], design.truth)


def misses_if_silence_meant_no(design, trials, seed=0):
    """The same, had a failure with no reason been read as having another."""
    rng = np.random.default_rng(seed)
    intervals = []
    for _ in range(trials):
        strata = [
            replace(one, failed=[reasons or frozenset(["Other"]) for reasons in one.failed])
            for one in design.draw(rng).strata
        ]
        intervals.append(Failures(strata, 0.95).share_of(REASON))
    return _worse_side(intervals, design.truth)


def change_misses(design, trials, seed=0):
    rng = np.random.default_rng(seed)
    before = replace(design, rates=((0.2, 0.3), (0.01, 0.04)))
    changes = [change_of(REASON, design.draw(rng), before.draw(rng)) for _ in range(trials)]
    return _worse_side(changes, design.truth - before.truth)
