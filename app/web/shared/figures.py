"""The geometry of an interval drawn against its threshold, in percentages of the width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from secondread import stats
from secondread.app.results.evidence.facts import Bounds, Unit


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]] = field(hash=False)

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(100 * min(max(share, 0), 1), 2)

    def down(self, value: float, top: float, height: float) -> float:
        """Where a value lies on an upright axis, in pixels from the top of the figure."""
        return round(top + height * (1 - self.at(value) / 100), 1)


def text_anchor(x: float, margin: float) -> str:
    """How a text at `x` is aligned, so that one within `margin` of an edge stays in the figure."""
    if x < margin:
        return "start"
    return "end" if x > 100 - margin else "middle"


def axis_around(values: Sequence[float], bounds: Bounds, unit: Unit) -> Axis:
    """An axis with round ticks and some room around the values, within the metric's range."""
    margin = max((max(values) - min(values)) * 0.3, (bounds[1] - bounds[0]) * 0.02)
    low, high = min(values) - margin, max(values) + margin
    magnitude = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(m * magnitude for m in (1, 2, 5, 10, 20) if (high - low) / (m * magnitude) <= 5)
    first, last = math.floor(low / step), math.ceil(high / step)
    low, high = max(first * step, bounds[0]), min(last * step, bounds[1])
    marks = [round(number * step, 12) for number in range(first, last + 1)]
    ticks = [(mark, _tick(mark, unit)) for mark in marks if low - 1e-9 <= mark <= high + 1e-9]
    return Axis(low, high, ticks)


def _tick(value: float, unit: Unit) -> str:
    if unit in ("share", "points"):
        value = round(value * 100, 9)
    sign = "+" if value > 0 and unit in ("points", "signed") else ""
    return f"{sign}{value:zg}{'%' if unit == 'share' else ''}"


@dataclass(frozen=True)
class IntervalFigure:
    axis: Axis
    # The stretch of the axis in which the whole interval must lie to pass.
    passing: tuple[float, float]


def interval_figure(
    interval: stats.Interval, bar: stats.Bar, bounds: Bounds, unit: Unit
) -> IntervalFigure:
    ends = [end for end in (interval.lower, interval.upper) if end is not None]
    axis = axis_around([*ends, *bar.thresholds], bounds, unit)
    start = 0.0 if bar.kind == "max" else axis.at(bar.thresholds[0])
    end = axis.at(bar.thresholds[-1]) if bar.kind in ("max", "equivalence") else 100.0
    return IntervalFigure(axis, (start, end))
