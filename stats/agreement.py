"""How far people agree on categories, scores and sets. A row is a label; None is missing."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from secondread.stats.gaffke import Floats
from secondread.stats.intervals import mean_interval
from secondread.stats.labels import (
    NO_OVERLAP,
    NO_VARIATION,
    Column,
    Labels,
    Sets,
    pairs_within,
    total,
)
from secondread.stats.quantities import Interval
from secondread.stats.raters import Agreement, Measure, Paired, by_rater_pair

MOST_CATEGORIES = 2000
SCORE_MEASURES = (
    "agreement",
    "linear_kappa",
    "quadratic_kappa",
    "spearman",
    "pearson",
    "mean_absolute_difference",
)


@dataclass(frozen=True)
class Confusion:
    """Which categories people mistake for each other.

    `prevalence` is each category's share of all labels.

    `counts` is Krippendorff's coincidence matrix: symmetric, and each label on a case with several
    adds 1 to its row, shared among the labels that it met.
    """

    categories: tuple[Hashable, ...]
    prevalence: tuple[float, ...]
    counts: tuple[tuple[float, ...], ...]


def pair_agreement(cases: Column, values: Column, *, confidence: float = 0.95) -> Interval:
    """Each case's share of agreeing pairs, averaged over the cases with two or more labels."""
    shares = _agreeing_shares(Labels.of(cases, values).pairable())
    interval = mean_interval(shares, bounds=(0, 1), confidence=confidence)
    return interval if len(shares) else replace(interval, reason=NO_OVERLAP)


def confusion(cases: Column, values: Column) -> Confusion:
    labels = Labels.of(cases, values)
    width = len(labels.distinct)
    if width > MOST_CATEGORIES:
        raise ValueError(f"a confusion matrix takes {MOST_CATEGORIES:,} values, not {width:,}")
    case, value, count = labels.cells()
    weight = count / np.maximum(labels.sizes - 1, 1)[case]
    table = np.diag(total(value, weight * (count - 1)))
    for a, b in pairs_within(case):
        met = total(value[a] * width + value[b], weight[a] * count[b], width**2).reshape(width, -1)
        table += met + met.T
    prevalence = np.bincount(labels.values) / len(labels.values)
    rows = tuple(map(tuple, table.tolist()))
    return Confusion(tuple(labels.distinct.tolist()), tuple(prevalence.tolist()), rows)


def category_agreement(
    cases: Column, raters: Column, values: Column, *, categories: int = 2
) -> Agreement:
    """`agreement` and `cohen_kappa`, also by pair; `fleiss_kappa` and `gwet_ac1`.

    `categories` is how many the question offers, which AC1 needs when some were never chosen.
    """
    labels = Labels.of(cases, values)
    found = by_rater_pair(
        labels, raters, ("agreement", "cohen_kappa"), lambda p: (p.agreement, p.cohen_kappa())
    )
    fleiss, gwet = _fleiss_and_gwet(labels.pairable(), max(categories, len(labels.distinct), 2))
    return replace(found, measures={**found.measures, "fleiss_kappa": fleiss, "gwet_ac1": gwet})


def score_agreement(cases: Column, raters: Column, values: Column) -> Agreement:
    """The `SCORE_MEASURES`, also by pair; and `icc`. Kappas weigh by the distance on the scale."""
    labels = Labels.of(cases, values)
    numbers = labels.numbers() if len(labels.distinct) else np.zeros(0)

    def measure(paired: Paired) -> tuple[Floats, ...]:
        difference = paired.mean(np.abs(numbers[paired.first] - numbers[paired.second]))
        linear = paired.linear_kappa(numbers, difference)
        quadratic, pearson = paired.quadratic_kappa_and_pearson(numbers)
        return paired.agreement, linear, quadratic, paired.spearman(), pearson, difference

    found = by_rater_pair(labels, raters, SCORE_MEASURES, measure)
    return replace(found, measures={**found.measures, "icc": _icc(labels.pairable())})


def set_agreement(cases: Column, raters: Column, values: Column) -> Agreement:
    """`agreement` (the very same set) and mean `jaccard` of frozensets, also by pair."""
    labels = Labels.of(cases, values)
    sets = Sets(labels.distinct)
    return by_rater_pair(
        labels,
        raters,
        ("agreement", "jaccard"),
        lambda paired: (paired.agreement, paired.mean(sets.jaccard(paired.first, paired.second))),
    )


def _agreeing_shares(labels: Labels) -> Floats:
    if not len(labels.cases):
        return np.zeros(0)
    return labels.agreeing_pairs() / (labels.sizes * (labels.sizes - 1))


def _fleiss_and_gwet(labels: Labels, categories: int) -> tuple[Measure, Measure]:
    """Fleiss (1971) and Gwet (2008). With uneven counts each case weighs the same."""
    if not len(labels.cases):
        return Measure(None, NO_OVERLAP), Measure(None, NO_OVERLAP)
    if len(labels.distinct) == 1:
        return Measure(None, NO_VARIATION), Measure(1.0)
    disagreement = 1 - float(_agreeing_shares(labels).mean())
    shares = total(labels.values, 1 / labels.sizes[labels.cases]) / len(labels.sizes)
    spread = 1 - float(shares @ shares)
    fleiss = 1 - disagreement / spread
    gwet = 1 - disagreement / (1 - spread / (categories - 1))
    return Measure(fleiss), Measure(gwet)


def _icc(labels: Labels) -> Measure:
    """One-way ICC(1,1) (Shrout and Fleiss 1979), which lets each case have its own raters."""
    count = len(labels.cases)
    cases = len(labels.sizes)
    if cases < 2:
        return Measure(None, "fewer than two cases have two labels")
    if len(labels.distinct) == 1:
        return Measure(None, NO_VARIATION)
    scores = labels.numbers()[labels.values]
    means = labels.per_case(scores) / labels.sizes
    between = labels.sizes @ (means - scores.mean()) ** 2 / (cases - 1)
    within = ((scores - means[labels.cases]) ** 2).sum() / (count - cases)
    per_case = (count - labels.sizes @ labels.sizes / count) / (cases - 1)
    return Measure(float((between - within) / (between + (per_case - 1) * within)))
