"""What every method takes and gives, and the checks on it. This loads no NumPy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from secondread.stats.gaffke import Floats

Bounds = tuple[float, float]
NOTHING_OBSERVED = "no case has a value"


@dataclass(frozen=True)
class Interval:
    """An estimate and its bounds. Whatever is undefined is None, and `reason` says why."""

    estimate: float | None
    lower: float | None
    upper: float | None
    confidence: float
    method: str
    reason: str | None = None


@dataclass(frozen=True)
class Stratum:
    """`size` cases of the suite, and what was drawn from them.

    `partial` holds drawn cases that are still owed labels, as (low, value, high): the lower bound
    reads low, the upper bound high, and the estimate value.
    """

    size: int
    values: Sequence[float] | Floats
    bounds: Bounds
    missing: int = 0
    partial: Sequence[tuple[float, float, float]] = ()


def tail_of(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, not {confidence}")
    return (1 - confidence) / 2


def check_bounds(bounds: Bounds) -> Bounds:
    low, high = bounds
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"bounds must be finite and rising, not {low} to {high}")
    return float(low), float(high)


def check_counts(**counts: int) -> list[int]:
    """As Python's integers, which cannot overflow as NumPy's small ones do."""
    for name, count in counts.items():
        if not isinstance(count, Real) or not 0 <= count < math.inf or count % 1:
            raise ValueError(f"{name} must be a whole number, 0 or more, not {count!r}")
    return [int(count) for count in counts.values()]
