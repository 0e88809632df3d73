"""Melding: the distribution of a Dirichlet-weighted sum of several strata's means.

After Fay, Proschan and Brittain (2015). Dirichlet weights are independent Beta splits, so the
strata are blended two at a time, each blend a mixture of convolutions on a grid. Nothing is
simulated. The grid adds spread, and mass cut from the low end is charged to the tail, so the
bound errs outward.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from secondread.stats.gaffke import Floats, WeightedMean

MEAN_CELLS = 96
SPLIT_CELLS = 48
SUM_CELLS = 384
# What may be cut from a distribution: below, as a share of the tail; above, outright.
CUT_BELOW = 1e-4
CUT_ABOVE = 1e-4
# The share of the tail given up to outweigh the grid's error where a tail is concave.
MARGIN = 0.005
# A smaller tail would drown in the rounding errors of the Fourier transform.
SMALLEST_TAIL = 1e-13
# A point mass is a cell of this width, just below the point.
POINT = 1e-9


@dataclass(frozen=True)
class Distribution:
    """A piecewise linear CDF. `lost` is the mass that was cut off below the first edge."""

    edges: Floats
    cdf: Floats
    lost: float = 0.0

    @classmethod
    def point(cls, value: float) -> "Distribution":
        return cls(np.array([value - POINT, value]), np.array([0.0, 1.0]))

    @property
    def mean(self) -> float:
        return float(np.diff(self.cdf) @ (self.edges[1:] + self.edges[:-1])) / 2

    def quantile(self, tail: float) -> float:
        """The lower bound, on a range that starts at 0."""
        if tail < SMALLEST_TAIL:
            return 0.0
        return max(float(np.interp(tail * (1 - MARGIN) - self.lost, self.cdf, self.edges)), 0.0)

    def masses(self, edges: Floats) -> Floats:
        return np.diff(np.interp(edges, self.edges, self.cdf))


def tabulate(mean: WeightedMean, low: float, high: float, tail: float) -> Distribution:
    """One stratum's mean, with its range placed at `low` to `high`."""
    if len(mean.values) == 1:
        return Distribution.point(low)
    edges = _edges(mean, tail, MEAN_CELLS)
    cdf = np.concatenate([[0.0], np.maximum.accumulate(mean.cdf(edges[1:-1])), [1.0]])
    return Distribution(low + (high - low) * edges, cdf, tail * CUT_BELOW if edges[0] else 0.0)


def meld(strata: Sequence[tuple[int, Distribution]], tail: float) -> Distribution:
    """The sum of the distributions under Dirichlet(sizes) weights."""
    total, melded = strata[0]
    for size, stratum in strata[1:]:
        split = WeightedMean(np.array([0.0, 1.0]), np.array([total, size], dtype=float))
        edges = _edges(split, tail, SPLIT_CELLS)
        chances = np.diff(special.betainc(size, total, edges[1:-1]), prepend=0, append=1)
        shares = (edges[1:] + edges[:-1]) / 2
        melded = _blend(stratum, melded, shares, chances, edges[1] - edges[0], tail)
        total += size
    return melded


def average(first: Distribution, second: Distribution, tail: float) -> Distribution:
    return _blend(first, second, np.array([0.5]), np.array([1.0]), 0.0, tail)


def _edges(mean: WeightedMean, tail: float, cells: int) -> Floats:
    """Even cells over all but the far tails, whose reach is from Bernstein's inequality."""
    depth = -math.log(tail * CUT_BELOW)
    centre = mean.mean
    top = mean.values[-1]
    spread = math.sqrt(2 * depth * mean.variance)
    low = centre - spread - depth * centre / mean.total
    high = centre + spread + depth * (top - centre) / mean.total
    return np.linspace(max(low, 0.0), min(high, top), cells + 1)


def _blend(
    first: Distribution,
    second: Distribution,
    shares: Floats,
    chances: Floats,
    share_step: float,
    tail: float,
) -> Distribution:
    """share * first + (1 - share) * second, where each share has the given chance."""
    # Each share stands for a cell of shares, which smears the sum by this much.
    smear = max(share_step * abs(first.mean - second.mean), POINT)
    low = float((shares * first.edges[0] + (1 - shares) * second.edges[0]).min())
    high = float((shares * first.edges[-1] + (1 - shares) * second.edges[-1]).max())
    step = (high - low + smear) / (SUM_CELLS - 6)
    cells = step * (np.arange(SUM_CELLS + 1) - 0.5)
    share = shares[:, None]
    of_first = first.masses(first.edges[0] + cells / share)
    of_second = second.masses((low - share * first.edges[0] + cells) / (1 - share))
    of_smear = np.diff(np.clip(cells / smear, 0, 1))
    # A matrix product here would wake BLAS's threads, which then spin on the server's other cores.
    spectrum = (chances[:, None] * np.fft.rfft(of_first) * np.fft.rfft(of_second)).sum(axis=0)
    masses = np.maximum(np.fft.irfft(spectrum * np.fft.rfft(of_smear)), 0)
    # A part narrower than a cell is moved to the cell's middle: put the mean back where it is.
    share_mean = float(chances @ shares)
    mean = share_mean * first.mean + (1 - share_mean) * second.mean
    edges = cells + (mean - float(masses @ (cells[1:] - step / 2)))
    cdf = np.concatenate([[0.0], np.cumsum(masses)])
    start = max(int(np.searchsorted(cdf, tail * CUT_BELOW)) - 1, 0)
    stop = int(np.searchsorted(cdf, 1 - CUT_ABOVE)) + 1
    cdf = np.concatenate([[0.0], cdf[start + 1 : stop - 1], [1.0]])
    return Distribution(edges[start:stop], cdf, first.lost + second.lost + 2 * tail * CUT_BELOW)
