"""A judge's scores against people's, case by case, weighted to speak for the suite."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from secondread import stats
from secondread.app.queues.strata import CARRIED_ROUND
from secondread.app.results.evidence.facts import Bounds, CheckFacts
from secondread.app.results.evidence.looks import reach_of

MOST_POINTS = 7
FINE_SCALE_BINS = 5


@dataclass(frozen=True)
class Confusion:
    """The judge's categories are the rows and people's the columns, lowest first."""

    categories: list[str]
    # Of the suite's scored cases: a guided sample holds more of a small stratum than its share.
    shares: list[list[float]]
    # Of the sample itself.
    counts: list[list[int]]
    # With quadratic weights, for a score.
    kappa: float | None
    # For a score, a fail is one no higher than the judge's bottom band.
    fails_caught: float | None
    fail_at_most: float


def confusion_of(facts: CheckFacts, round_number: int) -> Confusion | None:
    """The judge's scores against people's, up to one round.

    None until people have given a value to a case that the judge scored.
    """
    pairs = [
        (tally.stratum, tally.judged, reach[1], tally.count)
        for tally in facts.sample.tallies
        if CARRIED_ROUND < tally.round <= round_number and tally.judged is not None
        if (reach := reach_of(facts.sample, tally, facts.bounds))
    ]
    if not pairs:
        return None
    sizes = Counter[int]()
    seen = Counter[int]()
    for stratum, _, count in facts.cells:
        sizes[stratum] += count
    for stratum, *_, count in pairs:
        seen[stratum] += count

    numeric = facts.sample.question == "score"
    names, category_of = _categories(facts.bounds) if numeric else (["fail", "pass"], round)
    fail_at_most = (facts.bands[0].high or 0.0) if numeric else 0.0
    weights = np.zeros((len(names),) * 2)
    counts = np.zeros((len(names),) * 2, dtype=int)
    fails = caught = 0.0
    for stratum, judged, people, count in pairs:
        weight = count * sizes[stratum] / seen[stratum]
        cell = (category_of(judged), category_of(people))
        weights[cell] += weight
        counts[cell] += count
        if people <= fail_at_most:
            fails += weight
            caught += weight * (judged <= fail_at_most)
    return Confusion(
        categories=names,
        shares=(weights / weights.sum()).tolist(),
        counts=counts.tolist(),
        kappa=stats.kappa_from_table(weights, "quadratic" if numeric else None),
        fails_caught=caught / fails if fails else None,
        fail_at_most=fail_at_most,
    )


def _categories(bounds: Bounds) -> tuple[list[str], Callable[[float], int]]:
    """A scale's points if it has few, and else equal stretches of it."""
    low, high = bounds
    if low % 1 == high % 1 == 0 and 2 <= high - low < MOST_POINTS:
        points = [f"{point:g}" for point in range(int(low), int(high) + 1)]
        return points, lambda value: int(value - low + 0.5)
    edges = np.linspace(low, high, FINE_SCALE_BINS + 1).round(9)
    names = [f"{start:g} to {stop:g}" for start, stop in pairwise(edges)]
    return names, lambda value: int(np.searchsorted(edges[1:-1], value, side="right"))
