"""A look: one round of one sample, read at the confidence that its place allows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from statistics import fmean

from secondread import stats
from secondread.app.memory import remembered
from secondread.app.queues.strata import CARRIED_ROUND, Band, BandKind, size_of
from secondread.app.results.evidence.facts import Bounds, SampleFacts, ScoreFacts, Tally

# A case's value: the lowest that it could end at, where it stands, and the highest.
Reach = tuple[float, float, float]


@dataclass(frozen=True)
class Counts:
    total: int
    eligible: int
    observed: int
    missing: int
    # None unless some cases share a group.
    groups: int | None = None
    # Of the eligible cases, those that were not read for this sample. None if there are none.
    carried: int | None = None
    tied: int | None = None

    def as_json(self) -> dict[str, int]:
        return {name: count for name, count in asdict(self).items() if count is not None}


@dataclass(frozen=True)
class Look:
    interval: stats.Interval
    counts: Counts
    missing_fraction: float
    sample: SampleFacts | None = None
    round: int = 1


def reach_of(sample: SampleFacts, tally: Tally, bounds: Bounds) -> Reach | None:
    """On the scale of `bounds`. In an open queue each label still due takes the range's end."""
    if tally.value is None:
        return None
    low, high = bounds
    value = tally.value
    if sample.bounds != bounds:
        bottom, top = sample.bounds
        value = low + (value - bottom) / (top - bottom) * (high - low)
    value = min(max(value, low), high)
    if not (sample.is_open and tally.wanted) or sample.question == "verdict":
        return value, value, value
    open_share = tally.wanted / (tally.wanted + tally.filled)
    least, most = value - open_share * (value - low), value + open_share * (high - value)
    return max(least, low), value, min(most, high)


def stratum_from(
    size: int, bounds: Bounds, tallies: Iterable[Tally], reach: Callable[[Tally], Reach | None]
) -> stats.Stratum:
    values: list[float] = []
    partial: list[Reach] = []
    missing = 0
    for tally in tallies:
        reached = reach(tally)
        if reached is None:
            missing += tally.count
        elif reached[0] == reached[2]:
            values += [reached[1]] * tally.count
        else:
            partial += [reached] * tally.count
    return stats.Stratum(size=size, values=values, bounds=bounds, missing=missing, partial=partial)


def ties(stratum: int, count: int, judged: float | None = None) -> Tally:
    return Tally(
        stratum=stratum,
        round=CARRIED_ROUND,
        split=False,
        value=0.0,
        filled=0,
        wanted=0,
        judged=judged,
        count=count,
    )


def tallies_by(sample: SampleFacts, round_number: int, stratum: int) -> list[Tally]:
    band = sample.strata[stratum]
    if band.kind == BandKind.TIED:
        return [ties(stratum, band.size)] if band.size else []
    return [one for one in sample.tallies if one.stratum == stratum and one.round <= round_number]


def tallies_up_to(sample: SampleFacts, round_number: int) -> list[Tally]:
    """All that a look reads, known ties included."""
    places = range(len(sample.strata))
    return [tally for stratum in places for tally in tallies_by(sample, round_number, stratum)]


def strata_at(sample: SampleFacts, round_number: int, bounds: Bounds) -> list[stats.Stratum]:
    def stratum(index: int, band: Band) -> stats.Stratum:
        if band.kind == BandKind.TIED:
            return stats.Stratum(band.size, stats.counted_values({0: band.size}), bounds)
        tallies = tallies_by(sample, round_number, index)
        return stratum_from(band.size, bounds, tallies, lambda one: reach_of(sample, one, bounds))

    return [stratum(index, band) for index, band in enumerate(sample.strata)]


def look_at(sample: SampleFacts, round_number: int, bounds: Bounds, confidence: float) -> Look:
    """People's mean over the suite. `confidence` is the policy's."""
    strata = strata_at(sample, round_number, bounds)
    level = sample.confidence(confidence, round_number)
    total = sum(band.size for band in sample.strata)
    seen = [len(stratum.values) + len(stratum.partial) for stratum in strata]
    missing = size_of(sample.strata, BandKind.UNANSWERED) + sum(
        stratum.missing for stratum in strata
    )
    # Cases weigh their share of the suite, not of the sample.
    unseen = sum(
        stratum.size * (stratum.missing / (count + stratum.missing) if count else 1)
        for stratum, count in zip(strata, seen, strict=True)
    )
    counts = Counts(
        total=total,
        eligible=sum(seen) + missing,
        observed=sum(seen),
        missing=missing,
        carried=size_of(sample.strata, BandKind.CARRIED) or None,
        tied=size_of(sample.strata, BandKind.TIED) or None,
    )
    census = sample.is_census
    # By what it reads, so that a label in a later round does not have this one worked out again.
    key = ("look", sha256(repr(strata).encode()).digest(), level, census)
    interval = remembered(
        key, lambda: stats.stratified_interval(strata, confidence=level, census=census)
    )
    return Look(
        interval=interval,
        counts=counts,
        missing_fraction=unseen / total,
        sample=sample,
        round=round_number,
    )


def looks_at(samples: Sequence[SampleFacts], bounds: Bounds, confidence: float) -> list[Look]:
    return [
        look_at(sample, round_number, bounds, confidence)
        for sample in samples
        for round_number in range(1, sample.round + 1)
    ]


def stratum_of_scores(scores: ScoreFacts, total: int) -> stats.Stratum:
    if scores.groups:
        return stats.group_stratum(scores.groups, scores.bounds)
    values = stats.counted_values(dict(scores.histogram))
    return stats.Stratum(1, values, scores.bounds, total - scores.observed)


def look_at_scores(scores: ScoreFacts, total: int, confidence: float) -> Look:
    """A case that errored or was not scored widens the interval. It is never a zero."""
    missing = total - scores.observed
    counts = dict(scores.histogram)
    if scores.bounds == (0, 1) and set(counts) <= {0, 1} and not scores.groups:
        interval = stats.rate_interval(
            counts.get(1, 0), counts.get(0, 0), missing=missing, confidence=confidence
        )
    else:
        stratum = stratum_of_scores(scores, total)
        interval = stats.stratified_interval([stratum], confidence=confidence)
    counted = Counts(total, total, scores.observed, missing)
    return Look(interval, counted, _unscored(scores.groups) if scores.groups else missing / total)


def _unscored(groups: Sequence[stats.GroupMean]) -> float:
    """The share that is missing, by groups or by cases, whichever is more."""
    shares = [1 - group.observed / group.size for group in groups]
    by_groups = fmean(shares, [group.count for group in groups])
    return max(by_groups, fmean(shares, [group.count * group.size for group in groups]))


def width(interval: stats.Interval) -> float:
    if interval.estimate is None or interval.lower is None or interval.upper is None:
        return float("inf")
    return interval.upper - interval.lower
