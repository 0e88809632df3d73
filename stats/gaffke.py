"""The distribution of a Dirichlet-weighted mean, whose quantile is Gaffke's bound.

Gaffke (2005); Learned-Miller and Thomas, arXiv:1905.06208. Everything here is a lower bound on
the range 0 to 1; an upper bound is the lower bound of the mirrored values.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]

# Values are rounded down to this many steps, which holds the usual scales exactly.
STEPS = 3600


@dataclass(frozen=True)
class Quadrature:
    """How the inversion integral is summed. `step` is in widths of its peak."""

    step: float
    peak_nodes: int
    nodes: int
    negligible: float
    precision: type[np.floating]


FOR_QUANTILE = Quadrature(
    step=0.4, peak_nodes=24, nodes=512, negligible=1e-11, precision=np.float64
)
FOR_TABLE = Quadrature(step=0.55, peak_nodes=14, nodes=48, negligible=1e-6, precision=np.float32)


@dataclass(frozen=True)
class WeightedMean:
    """The mean of distinct, rising `values` under Dirichlet(`counts`) weights."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, missing: int) -> "WeightedMean":
        """Group the values; the missing ones and the bound's one extra value go to 0."""
        counts = np.bincount((values * STEPS + 1e-9).astype(np.intp), minlength=1)
        counts[0] += missing + 1
        steps = np.flatnonzero(counts)
        return cls(steps / STEPS, counts[steps].astype(float))

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(self.counts @ self.values) / self.total

    @property
    def variance(self) -> float:
        return float(self.counts @ (self.values - self.mean) ** 2) / self.total / (self.total + 1)

    def cdf(self, points: Floats, rule: Quadrature = FOR_TABLE) -> Floats:
        """P(mean <= point), for points strictly between 0 and the largest value."""
        if len(self.values) == 2:
            return np.asarray(special.betainc(*self.counts[::-1], points / self.values[1]))
        return _negative_sum_probability(self.values - points[:, None], self.counts, rule)

    def quantile(self, tail: float) -> float:
        top = float(self.values[-1])
        if len(self.values) == 1:
            return 0.0
        if len(self.values) == 2:
            return top * float(special.betaincinv(*self.counts[::-1], tail))
        # The integral is cut short only for a handful of values; this outweighs that error.
        return top * self._solve(tail * (1 - 1e-3 / self.total**2), top)

    def _solve(self, tail: float, top: float) -> float:
        """Secant steps on probit against logit, which is nearly a line, from a Beta's quantile."""
        share = self.mean / top
        variance = self.variance / top**2
        size = share * (1 - share) / variance - 1
        start = float(special.betaincinv(share * size, (1 - share) * size, tail))
        at = float(special.logit(max(start, 1e-12)))
        slope = share * (1 - share) / math.sqrt(variance)
        below, above = -60.0, 30.0
        previous: tuple[float, float] | None = None
        for _ in range(100):
            reached = self.cdf(np.array([top * special.expit(at)]), FOR_QUANTILE)[0]
            gap = float(special.ndtri(min(max(reached, 1e-300), 1 - 1e-12)) - special.ndtri(tail))
            if abs(gap) < 1e-7:
                return float(special.expit(at - gap / slope))
            below, above = (below, at) if gap > 0 else (at, above)
            if previous and (gap - previous[1]) * (at - previous[0]) > 0:
                slope = (gap - previous[1]) / (at - previous[0])
            previous = at, gap
            at -= gap / slope
            if not below < at < above:
                at = (below + above) / 2
        return float(special.expit(below))


def _negative_sum_probability(offsets: Floats, counts: Floats, rule: Quadrature) -> Floats:
    """P(sum of Gamma(count) * offset <= 0) for each row of offsets.

    This is Imhof's inversion, moved to the line through the saddle point, where the integrand
    is one smooth peak and the far tail keeps its relative accuracy.
    """
    tilt = _saddle_point(offsets, counts)
    scaled = tilt[:, None] * offsets
    rates = scaled / (1 + scaled)
    width = 1 / np.sqrt(1 + rates**2 @ counts)

    # The pole at the origin acts as one more value, of rate 1 and count 1.
    turn_rates = (width * np.vstack([rates.T, np.ones_like(width)])).astype(rule.precision)
    powers = np.append(counts, 1).astype(rule.precision)

    def terms(first: int, last: int) -> tuple[Floats, Floats]:
        index = np.arange(first, last) + 0.5
        turns = (rule.step * index).astype(rule.precision)[:, None, None] * turn_rates
        sizes = np.exp(-0.5 * (powers @ np.log1p(turns * turns)))
        # Fading out the last nodes sums a slowly dying oscillation far better than a cut does.
        fade = np.exp(-30 * (index / rule.nodes) ** 8)
        return sizes[-1], fade @ (sizes * np.cos(powers @ np.arctan(turns)))

    left, integral = terms(0, rule.peak_nodes)
    if left.max() > rule.negligible:
        integral = integral + terms(rule.peak_nodes, rule.nodes)[1]
    peak = np.exp(-(np.log1p(scaled) @ counts))
    return np.asarray(np.clip(peak * integral * width * rule.step / np.pi, 0, 1))


def _saddle_point(offsets: Floats, counts: Floats) -> Floats:
    """The u that maximises log(u) + sum(count * log(1 + u * offset)), by bracketed Newton steps."""
    pole = -1 / offsets[:, 0]
    first = offsets @ counts
    second = offsets**2 @ counts
    normal = (first + np.sqrt(first**2 + 4 * second)) / (2 * second)
    tilt = np.minimum(normal, 0.9 * pole)
    below, above = np.zeros_like(pole), pole
    for _ in range(100):
        rates = offsets / (1 + tilt[:, None] * offsets)
        slope = rates @ counts + 1 / tilt
        curve = rates**2 @ counts + 1 / tilt**2
        moving = slope**2 > 1e-4 * curve
        if not moving.any():
            break
        below, above = np.where(slope > 0, tilt, below), np.where(slope > 0, above, tilt)
        # Newton's step for slope * (pole - u), which stays smooth next to the pole.
        step = tilt + slope / np.maximum(curve + slope / (pole - tilt), 0.01 * curve)
        step = np.where((below < step) & (step < above), step, (below + above) / 2)
        tilt = np.where(moving, step, tilt)
    return np.asarray(tilt)
