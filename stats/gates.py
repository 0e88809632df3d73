"""From an interval and a bar to a decision, and the confidence at which each look is read."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, get_args

from secondread.stats.quantities import Interval, tail_of

if TYPE_CHECKING:
    from secondread.stats.gaffke import Floats

BarKind = Literal["min", "max", "superiority", "non_inferiority", "equivalence"]


class Decision(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"


@dataclass(frozen=True)
class Bar:
    """What a rule asks. `value` is the threshold of min and max, or else the margin."""

    kind: BarKind
    value: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in get_args(BarKind):
            raise ValueError(f"kind must be one of {', '.join(get_args(BarKind))}")
        if not math.isfinite(self.value):
            raise ValueError(f"a bar must be a finite number, not {self.value}")
        if self.kind in ("non_inferiority", "equivalence") and self.value < 0:
            raise ValueError(f"a margin must be 0 or more, not {self.value}")

    @property
    def thresholds(self) -> tuple[float, ...]:
        """Where the bar stands on the metric's scale."""
        value = float(self.value)
        return {
            "superiority": (0.0,),
            "non_inferiority": (0.0 - value,),
            "equivalence": (0.0 - value, value),
        }.get(self.kind, (value,))


def decide(bar: Bar, interval: Interval) -> Decision:
    """PASS or FAIL when the whole interval says so. With nothing observed, neither."""
    if interval.estimate is None or interval.lower is None or interval.upper is None:
        return Decision.INSUFFICIENT_EVIDENCE
    passes, fails = passes_and_fails(bar, interval.lower, interval.upper)
    if passes:
        return Decision.PASS
    return Decision.FAIL if fails else Decision.INSUFFICIENT_EVIDENCE


def passes_and_fails(bar: Bar, lower: float | Floats, upper: float | Floats) -> tuple[Any, Any]:
    """The rule itself, for one interval or for arrays of simulated ones."""
    floor, ceiling = bar.thresholds[0], bar.thresholds[-1]
    match bar.kind:
        case "min" | "non_inferiority":
            return lower >= floor, upper < floor
        case "max":
            return upper <= ceiling, lower > ceiling
        case "superiority":
            return lower > floor, upper <= floor
        case "equivalence":
            return (lower >= floor) & (upper <= ceiling), (upper < floor) | (lower > ceiling)


def look_confidence(confidence: float, sample_number: int, round_number: int) -> float:
    """The confidence for a round of a sample, both counted from 1.

    The one-sided errors of all looks add up to (1 - confidence) / 2 * 4/3 * 3/2, which is
    1 - confidence.
    """
    tail = tail_of(confidence)
    if sample_number < 1 or round_number < 1:
        raise ValueError("samples and rounds are counted from 1")
    if sample_number == round_number == 1:
        return confidence
    spent = 2 * tail * 0.25 ** (sample_number - 1) * (1 / 3) ** (round_number - 1)
    return min(1 - spent, math.nextafter(1, 0))
