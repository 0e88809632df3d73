"""Krippendorff's alpha, from counts.

Alpha is 1 - observed / expected disagreement. Each level of measurement supplies two things: the
distances summed over each case's ordered pairs of labels, and each value's distance summed over
all labels.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from secondread.stats.gaffke import Floats
from secondread.stats.labels import (
    BATCH,
    NO_OVERLAP,
    NO_VARIATION,
    Codes,
    Column,
    Labels,
    Sets,
    pairs_within,
    total,
)
from secondread.stats.quantities import Interval, tail_of

Level = Literal["nominal", "ordinal", "interval", "ratio", "masi"]
Distance = Callable[[Codes, Codes], Floats]

CASES_FOR_INTERVAL = 300
RESAMPLES = 2000
MOST_PATTERNS = 150
MOST_GROUPS = 1000
MOST_RATIO_VALUES = 2048


def krippendorff_alpha(
    cases: Column, values: Column, *, level: Level, confidence: float = 0.95, interval: bool = True
) -> Interval:
    """Alpha of parallel arrays, a row a label. None and NaN are missing."""
    tail = tail_of(confidence)
    if level not in LEVELS:
        raise ValueError(f"level must be one of {', '.join(LEVELS)}, not {level!r}")

    def without_bounds(estimate: float | None, reason: str) -> Interval:
        return Interval(estimate, None, None, confidence, f"alpha_{level}", reason)

    labels = Labels.of(cases, values).pairable()
    if not len(labels.cases):
        return without_bounds(None, NO_OVERLAP)
    counts = np.bincount(labels.values).astype(float)
    within, to_all = LEVELS[level](labels, counts)
    if len(counts) == 1:
        return without_bounds(None, NO_VARIATION)
    observed = within / (labels.sizes - 1)
    estimate = 1 - (len(labels.cases) - 1) * float(observed.sum() / (counts @ to_all))
    if not interval:
        return without_bounds(estimate, "no interval was asked for")
    if len(observed) < CASES_FOR_INTERVAL:
        return without_bounds(
            estimate,
            f"an interval needs {CASES_FOR_INTERVAL} cases with two or more labels,"
            f" and there are {len(observed)}",
        )
    if estimate > 1 - 1e-12:
        return without_bounds(1.0, "no labels disagree, so resampling them shows no uncertainty")
    resampled = _bootstrap(labels.sizes, observed, labels.per_case(to_all[labels.values]))
    lower, upper = np.quantile(resampled, [tail, 1 - tail]).tolist()
    return Interval(estimate, lower, upper, confidence, f"alpha_{level}_bootstrap")


def _bootstrap(sizes: Codes, observed: Floats, expected: Floats) -> Floats:
    """Alpha in resamples of the cases, each case reduced to three sums.

    Distances stay as they are in the data, and the expected disagreement, a square in the counts,
    is taken to first order; so a resample costs the same at every level.
    """
    random = np.random.default_rng(0)
    labels = sizes.sum()
    scale = expected.sum()
    sums = np.stack([sizes / labels, observed * (labels - 1) / scale, expected / scale], axis=1)
    signature = np.round(sums @ np.sqrt([2, 3, 5]) * len(sums), 8)
    _, first, counts = np.unique(signature, return_index=True, return_counts=True)
    if len(counts) <= MOST_PATTERNS:
        drawn = random.multinomial(len(sums), counts / len(sums), RESAMPLES)
        size, disagreement, by_chance = (drawn @ sums[first]).T
    else:
        # Random groups of cases have the same spread in total, and are far fewer to resample.
        count = min(len(sums), MOST_GROUPS)
        groups = random.permutation(len(sums)) % count
        drawn = random.integers(0, count, (RESAMPLES, count))
        size, disagreement, by_chance = (
            total(groups, column)[drawn].sum(axis=1)
            for column in np.repeat(sums[first], counts, axis=0).T
        )
    return np.asarray(1 - disagreement / np.maximum(2 * by_chance - size, 1e-12))


def _nominal(labels: Labels, counts: Floats) -> tuple[Floats, Floats]:
    return labels.sizes * (labels.sizes - 1) - labels.agreeing_pairs(), counts.sum() - counts


def _ordinal(labels: Labels, counts: Floats) -> tuple[Floats, Floats]:
    # Only ranks are used, but values that are not numbers have no order to trust, and are refused.
    labels.numbers()
    mid_ranks = np.cumsum(counts) - counts / 2
    return _squared_differences(labels, counts, mid_ranks)


def _interval(labels: Labels, counts: Floats) -> tuple[Floats, Floats]:
    return _squared_differences(labels, counts, labels.numbers())


def _squared_differences(
    labels: Labels, counts: Floats, positions: Floats
) -> tuple[Floats, Floats]:
    centred = positions - counts @ positions / counts.sum()
    sums = labels.per_case(centred[labels.values])
    squares = labels.per_case((centred**2)[labels.values])
    within = 2 * np.maximum(labels.sizes * squares - sums**2, 0)
    return within, counts.sum() * centred**2 + counts @ centred**2


def _ratio(labels: Labels, counts: Floats) -> tuple[Floats, Floats]:
    numbers = labels.numbers()
    if numbers[0] < 0:
        raise ValueError("values on a ratio scale cannot be negative")

    def between(points: Floats) -> Distance:
        return lambda a, b: (
            ((points[a] - points[b]) / np.maximum(points[a] + points[b], 1e-300)) ** 2
        )

    within = _within_cases(labels, between(numbers))
    if len(numbers) <= MOST_RATIO_VALUES:
        return within, _to_all(counts, between(numbers))
    # The distance is smooth in the logarithm, so a fine grid stands in for very many values.
    grid = np.geomspace(numbers[numbers > 0][0], numbers[-1], MOST_RATIO_VALUES)
    grid = np.concatenate([[0.0], grid])
    nearest = np.rint(np.interp(numbers, grid, np.arange(len(grid)))).astype(np.intp)
    return within, _to_all(total(nearest, counts), between(grid))[nearest]


def _masi(labels: Labels, counts: Floats) -> tuple[Floats, Floats]:
    distance = Sets(labels.distinct).masi_distance
    return _within_cases(labels, distance), _to_all(counts, distance)


def _within_cases(labels: Labels, distance: Distance) -> Floats:
    cases, values, counts = labels.cells()
    within = np.zeros(len(labels.sizes))
    for a, b in pairs_within(cases):
        amounts = 2 * counts[a] * counts[b] * distance(values[a], values[b])
        within += total(cases[a], amounts, len(within))
    return within


def _to_all(counts: Floats, distance: Distance) -> Floats:
    values = np.arange(len(counts))
    blocks = np.array_split(values, len(values) ** 2 // BATCH + 1)
    return np.concatenate([distance(block[:, None], values) @ counts for block in blocks])


LEVELS = {
    "nominal": _nominal,
    "ordinal": _ordinal,
    "interval": _interval,
    "ratio": _ratio,
    "masi": _masi,
}
