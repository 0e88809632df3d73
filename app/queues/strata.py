"""The strata of a measurement sample, fixed before anything is drawn."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate

from secondread.app.models import Queue
from secondread.app.runs.suite import Suite

ALL, UNSCORED, NO_ANSWER = "all cases", "not scored", "no answer"


@dataclass(frozen=True)
class Band:
    """A stratum. `low` and `high` are the ends of the judge's scores in it, if it has any."""

    name: str
    size: int
    low: float | None = None
    high: float | None = None

    def holds(self, judged: float | None) -> bool:
        if self.low is None or self.high is None:
            return self.name == ALL or (self.name == UNSCORED and judged is None)
        return judged is not None and self.low <= judged <= self.high


def strata_of(queue: Queue) -> list[Band]:
    return [Band(**band) for band in queue.strata]


def as_stored(strata: Iterable[Band]) -> list[dict[str, object]]:
    return [asdict(band) for band in strata]


def stratum_index(strata: Sequence[Band], judged: float | None) -> int:
    return next(index for index, band in enumerate(strata) if band.holds(judged))


def plan_strata(
    suite: Suite, judged: Mapping[float | None, int], total: int, *, guided: bool
) -> list[Band]:
    """From the count of answered cases per judge's score. Cases with no answer come last."""
    answered = sum(judged.values())
    if guided:
        strata = [*judge_bands(suite, judged), Band(UNSCORED, judged.get(None, 0))]
    else:
        strata = [Band(ALL, answered)]
    return [band for band in [*strata, Band(NO_ANSWER, total - answered)] if band.size]


def judge_bands(suite: Suite, judged: Mapping[float | None, int]) -> list[Band]:
    """Up to three bands of the judge's scores, lowest first."""
    counts = {value: count for value, count in judged.items() if value is not None and count}
    values = sorted(counts)
    criterion = suite.run.criterion(suite.criterion)
    if suite.baseline:
        groups = {
            "judge prefers the baseline": [value for value in values if value < 0],
            "judge sees no difference": [value for value in values if value == 0],
            "judge prefers the candidate": [value for value in values if value > 0],
        }
    elif criterion and criterion.numeric:
        parts = filter(None, thirds(values, counts))
        groups = {f"judge scores {part[0]:g} to {part[-1]:g}": part for part in parts}
    else:
        groups = {"judge passes" if value else "judge fails": [value] for value in values}
    return [
        Band(name, sum(counts[value] for value in part), part[0], part[-1])
        for name, part in groups.items()
        if part
    ]


def thirds(values: list[float], counts: Mapping[float, int]) -> list[list[float]]:
    if len(values) <= 3:
        return [[value] for value in values]
    running = list(accumulate(counts[value] for value in values))
    # Each band keeps at least one distinct score, however lopsided the judge is.
    first = min(bisect_left(running, running[-1] / 3) + 1, len(values) - 2)
    second = min(max(bisect_left(running, 2 * running[-1] / 3), first) + 1, len(values) - 1)
    return [values[:first], values[first:second], values[second:]]


def drawable_sizes(strata: Sequence[Band]) -> list[int]:
    return [band.size for band in strata if band.name != NO_ANSWER]
