"""The strata of a measurement sample, fixed before anything is drawn."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from itertools import accumulate

from secondread.app.models import Sample
from secondread.app.runs.suite import Suite

# The round of a carried case. It is in every look, and no round drew it.
CARRIED_ROUND = 0


class BandKind(StrEnum):
    """Which cases a stratum holds. These values are stored, and written in decision records."""

    ALL = "all"
    UNSCORED = "unscored"
    UNANSWERED = "unanswered"
    # Labelled in an earlier queue.
    CARRIED = "carried"
    # With the same answer in both runs.
    TIED = "tied"
    # In a segment's part of a sample: groups whose picked case lies outside the segment.
    ELSEWHERE = "elsewhere"
    # By the judge's verdict,
    PASSED = "passed"
    FAILED = "failed"
    # by a range of its scores,
    SCORES = "scores"
    # or by how it scored the candidate beside the baseline.
    WORSE = "worse"
    LEVEL = "level"
    BETTER = "better"


BAND_NAMES = {
    BandKind.ALL: "all cases",
    BandKind.UNSCORED: "not scored",
    BandKind.UNANSWERED: "no answer",
    BandKind.CARRIED: "carried",
    BandKind.TIED: "identical answers",
    BandKind.ELSEWHERE: "picked outside the segment",
    BandKind.PASSED: "judge passes",
    BandKind.FAILED: "judge fails",
    BandKind.SCORES: "judge scores {low:g} to {high:g}",
    BandKind.WORSE: "judge prefers the baseline",
    BandKind.LEVEL: "judge sees no difference",
    BandKind.BETTER: "judge prefers the candidate",
}


@dataclass(frozen=True)
class Band:
    """A stratum. `low` and `high` are the ends of the judge's scores in it, if it has any."""

    kind: BandKind
    size: int
    low: float | None = None
    high: float | None = None
    # For ties, which have no draws to say so: the suite's cases that they were picked from.
    cases: int | None = None

    @property
    def is_known(self) -> bool:
        """Whether all its cases have their values without being read."""
        return self.kind in (BandKind.CARRIED, BandKind.TIED)

    @property
    def is_drawn(self) -> bool:
        return not self.is_known and self.kind not in (BandKind.UNANSWERED, BandKind.ELSEWHERE)

    @property
    def name(self) -> str:
        return BAND_NAMES[self.kind].format(low=self.low, high=self.high)

    def holds(self, judged: float | None) -> bool:
        if self.low is None or self.high is None:
            return self.kind == BandKind.ALL or (self.kind == BandKind.UNSCORED and judged is None)
        return judged is not None and self.low <= judged <= self.high


def strata_of(sample: Sample) -> list[Band]:
    return [
        Band(BandKind(band["kind"]), band["size"], band["low"], band["high"], band.get("cases"))
        for band in sample.strata
    ]


def as_stored(strata: Iterable[Band]) -> list[dict[str, object]]:
    return [asdict(band) for band in strata]


def stratum_index(strata: Sequence[Band], judged: float | None) -> int:
    return next(index for index, band in enumerate(strata) if band.holds(judged))


def plan_strata(
    suite: Suite,
    judged: Mapping[float | None, int],
    total: int,
    *,
    guided: bool,
    known: Sequence[Band] = (),
) -> list[Band]:
    """From the count of drawable cases per judge's score. The strata that are drawn come first."""
    answered = sum(judged.values())
    if guided:
        strata = [*judge_bands(suite, judged), Band(BandKind.UNSCORED, judged.get(None, 0))]
    else:
        strata = [Band(BandKind.ALL, answered)]
    unanswered = Band(BandKind.UNANSWERED, total - answered - sum(band.size for band in known))
    return [band for band in [*strata, *known, unanswered] if band.size]


def judge_bands(suite: Suite, judged: Mapping[float | None, int]) -> list[Band]:
    """Up to three bands of the judge's scores, lowest first."""
    counts = {value: count for value, count in judged.items() if value is not None and count}
    values = sorted(counts)
    criterion = suite.run.criterion(suite.criterion)
    if suite.baseline:
        parts = [
            (BandKind.WORSE, [value for value in values if value < 0]),
            (BandKind.LEVEL, [value for value in values if value == 0]),
            (BandKind.BETTER, [value for value in values if value > 0]),
        ]
    elif criterion and criterion.numeric:
        parts = [(BandKind.SCORES, part) for part in thirds(values, counts)]
    else:
        parts = [(BandKind.PASSED if value else BandKind.FAILED, [value]) for value in values]
    return [
        Band(kind, sum(counts[value] for value in part), part[0], part[-1])
        for kind, part in parts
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


def size_of(strata: Iterable[Band], kind: BandKind) -> int:
    return sum(band.size for band in strata if band.kind == kind)


def drawable_sizes(strata: Sequence[Band]) -> list[int]:
    return [band.size for band in strata if band.is_drawn]
