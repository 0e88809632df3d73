"""The steps of a sample that grows until it decides, and the confidence at which each is read.

Decision records are replayed through these numbers, so they must never change.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from secondread.stats.draws import apportion
from secondread.stats.quantities import check_counts, tail_of

# Cases in all, and the percentage of the sample's error that the step may spend. Most goes where
# most rules are decided, and several criteria's draws of 300 still fit the default budget.
FIRST_STEPS = ((30, 16), (45, 9), (70, 14), (100, 18), (140, 16), (200, 11), (300, 9))
LATER_GROWTH = Fraction(3, 2)
LATER_SHARE_OF_REST = Fraction(1, 3)
FEWEST_CASES = 4


@dataclass(frozen=True)
class Step:
    """The cases drawn so far from each stratum, and this step's share of the sample's error."""

    counts: tuple[int, ...]
    share: float

    @property
    def size(self) -> int:
        return sum(self.counts)


def sample_steps(sizes: Sequence[int], total: int) -> list[Step]:
    """Every step, from the first to the one that uses up the strata. Their shares add up to 1.

    `sizes` are the cases that can be drawn from each stratum, so 0 for one that is carried, tied
    or unanswered. `total` counts those cases too. Steps shrink with the share that can be drawn,
    and steps that come to the same size are one step with all their shares.
    """
    sizes = [check_counts(size=size)[0] for size in sizes]
    drawable = sum(sizes)
    if drawable > check_counts(total=total)[0]:
        raise ValueError(f"the strata hold {drawable} cases, more than the total of {total}")
    shares: dict[int, Fraction] = defaultdict(Fraction)
    for full_size, share in _schedule():
        size = max(round(full_size * drawable / max(total, 1)), FEWEST_CASES)
        if size >= drawable:
            break
        shares[size] += share
    shares[drawable] = Fraction(1) - sum(shares.values())
    # The power 3/4, by square roots because every machine rounds those alike.
    weights = [math.sqrt(size * math.sqrt(size)) for size in sizes]
    return [Step(tuple(apportion(sizes, weights, n)), float(share)) for n, share in shares.items()]


def _schedule() -> Iterator[tuple[Fraction, Fraction]]:
    """Sizes and shares without end, for a suite in which every case can be drawn."""
    steps = [(Fraction(size), Fraction(percent, 100)) for size, percent in FIRST_STEPS]
    yield from steps
    size = steps[-1][0]
    rest = Fraction(1) - sum(share for _, share in steps)
    while True:
        size *= LATER_GROWTH
        share = rest * LATER_SHARE_OF_REST
        rest -= share
        yield size, share


def step_confidence(confidence: float, sample_number: int, share: float) -> float:
    """The confidence for a step with this share, in a sample counted from 1.

    A sample's steps may miss on each side as often as a fixed sample's rounds, so the two kinds
    are numbered in one sequence. No step is read below the policy's `confidence`.
    """
    tail = tail_of(confidence)
    if sample_number < 1:
        raise ValueError("samples are counted from 1")
    if not 0 < share <= 1:
        raise ValueError(f"a step's share must be above 0 and at most 1, not {share}")
    step_tail = 1.5 * tail * 0.25 ** (sample_number - 1) * share
    return min(max(1 - 2 * step_tail, confidence), math.nextafter(1, 0))
