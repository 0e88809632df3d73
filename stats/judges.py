"""What people's labels say about a judge."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from secondread.stats.gaffke import Floats
from secondread.stats.intervals import Sample, estimate_of, lower_distribution, samples_of, span_of
from secondread.stats.melded_bound import average
from secondread.stats.quantities import NOTHING_OBSERVED, Interval, Stratum, tail_of

ONE_VERDICT = "the judge gave every case the same verdict"


def separation_interval(
    top: Sequence[Stratum], bottom: Sequence[Stratum], *, confidence: float = 0.95
) -> Interval:
    """People's mean in the judge's top band less their mean in its bottom band, by melding."""
    tail = tail_of(confidence)
    method = "melded_gaffke"
    above, below = samples_of(top), samples_of(bottom)
    if not above or not below:
        return Interval(None, None, None, confidence, method, ONE_VERDICT)
    lower = _lower_sum(above, [sample.mirrored() for sample in below], tail)
    upper = 0.0 - _lower_sum(below, [sample.mirrored() for sample in above], tail)
    high, low = estimate_of(above), estimate_of(below)
    if high is None or low is None:
        return Interval(None, lower, upper, confidence, method, f"in one band, {NOTHING_OBSERVED}")
    return Interval(high - low, lower, upper, confidence, method)


def _lower_sum(first: Sequence[Sample], second: Sequence[Sample], tail: float) -> float:
    spans = span_of(first), span_of(second)
    width = max(high - low for low, high in spans)
    one, other = (
        lower_distribution(samples, (low, low + width), tail)
        for samples, (low, _) in zip((first, second), spans, strict=True)
    )
    return spans[0][0] + spans[1][0] + 2 * width * average(one, other, tail).quantile(tail)


def kappa_from_table(
    table: ArrayLike, weights: Literal["linear", "quadratic"] | ArrayLike | None = None
) -> float | None:
    """Cohen's kappa (1960, 1968) of a square table of counts or shares.

    None when chance alone would give no disagreement: an empty table, or one category.
    """
    cells = np.asarray(table, dtype=float)
    if (
        cells.ndim != 2
        or len(cells) != cells.shape[1]
        or not (np.isfinite(cells) & (cells >= 0)).all()
    ):
        raise ValueError("the table must be square and hold numbers of 0 or more")
    costs = _disagreement_costs(len(cells), weights)
    by_chance = float(cells.sum(axis=1) @ costs @ cells.sum(axis=0))
    return 1 - float((costs * cells).sum() * cells.sum()) / by_chance if by_chance else None


def _disagreement_costs(size: int, weights: ArrayLike | None) -> Floats:
    steps = np.abs(np.subtract.outer(np.arange(size), np.arange(size))).astype(float)
    if weights is None:
        return np.asarray(np.sign(steps))
    if isinstance(weights, str):
        if weights not in ("linear", "quadratic"):
            raise ValueError(f"weights must be linear, quadratic or a matrix, not {weights!r}")
        return steps if weights == "linear" else steps**2
    costs = np.asarray(weights, dtype=float)
    if costs.shape != steps.shape:
        raise ValueError("the weights must have the table's shape")
    return costs
