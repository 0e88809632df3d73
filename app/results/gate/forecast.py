"""How large a sample would decide a rule, on a stated guess at what people will say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from secondread import stats
from secondread.app.queues.strata import Band, BandKind
from secondread.app.results.evidence.facts import Bounds, RuleFacts, SampleFacts
from secondread.app.results.evidence.looks import reach_of, tallies_up_to
from secondread.app.wording import counted, figure

# How well a judge is taken to agree with people before anyone has labelled its answers.
ASSUMED_KAPPA = 0.7
# Fewer labelled cases than this say less than the judge does.
TELLING_CASES = 20
# Where no size will do, a suite this many times as large is tried.
LARGER_SUITE = 1_000
SUITE_GROWTH = 1.25
LEFT_OPEN = "the cases that people cannot tell leave it open however many are labelled"

# The weight of each value that people may give. None is a case that they cannot tell.
Spread = Mapping[float | None, float]
# A stratum's cases in the suite and their spread, which is empty if they have no answer.
Guess = list[tuple[int, Spread]]


@dataclass(frozen=True)
class Forecast:
    """With no size, `reason` says why none would do."""

    size: int | None
    expected: stats.Decision | None
    reason: str | None
    confidence: float
    assumption: str
    # With no size, how large a suite like this one would have to be, if that is all that is amiss.
    suite_needed: int | None = None


def forecast(
    bar: stats.Bar,
    facts: RuleFacts,
    confidence: float,
    *,
    sample: SampleFacts | None = None,
    guided: bool = True,
    mean: float | None = None,
    kappa: float = ASSUMED_KAPPA,
) -> Forecast | None:
    """For a sample that grows, or else a new one. None if nothing says where the system stands.

    `mean` is where people are expected to put the system, if that is known better than the judge
    knows it.
    """
    best = max([sample] if sample else facts.samples, key=_labelled, default=None)
    judged = _judged(facts)
    if best and _labelled(best) >= (TELLING_CASES if judged and not sample else 1):
        guess = _as_labelled(best, facts.bounds)
        assumption = f"people go on as in the {counted(_labelled(best), 'case')} labelled so far"
    elif judged:
        guess = _as_judged(facts, judged, kappa)
        mean = _mean(_pooled(guess)) if mean is None else mean
        guess = _moved_to(mean, guess, facts.bounds)
        assumption = f"people put the system at {figure(mean, facts.unit)}"
        if guided and sum(bool(spread) for _, spread in guess) > 1:
            how_well = "fairly well" if kappa == ASSUMED_KAPPA else "as you expect"
            assumption += f" and agree with the judge {how_well} (a kappa of {kappa:g})"
    else:
        return None
    if not guided:
        answered = sum(size for size, spread in guess if spread)
        guess = [(answered, _pooled(guess)), (facts.total - answered, {})]
    plan = _plan(bar, guess, facts.bounds, confidence)
    return Forecast(
        size=plan.size,
        expected=plan.expected,
        reason=plan.reason,
        confidence=confidence,
        assumption=assumption,
        suite_needed=None if plan.size else _suite_needed(bar, guess, facts.bounds, confidence),
    )


def _suite_needed(bar: stats.Bar, guess: Guess, bounds: Bounds, confidence: float) -> int | None:
    def size_in(times: float) -> int | None:
        larger: Guess = [(round(size * times), spread) for size, spread in guess]
        return _plan(bar, larger, bounds, confidence).size

    if (fewest := size_in(LARGER_SUITE)) is None:
        return None
    # A suite of just that many may not do, because it knows its strata's weights less well.
    times = max(fewest / sum(size for size, spread in guess if spread), SUITE_GROWTH)
    while times < LARGER_SUITE and size_in(times) is None:
        times *= SUITE_GROWTH
    return round(times * sum(size for size, _ in guess))


def _labelled(sample: SampleFacts) -> int:
    return sum(tally.count for tally in sample.drawn if tally.value is not None)


def _as_labelled(sample: SampleFacts, bounds: Bounds) -> Guess:
    seen: list[Counter[float | None]] = [Counter() for _ in sample.strata]
    for tally in tallies_up_to(sample, sample.round):
        if reach := reach_of(sample, tally, bounds):
            seen[tally.stratum][reach[1]] += tally.count
        elif not (tally.wanted or tally.split):
            seen[tally.stratum][None] += tally.count
    overall = sum(seen, Counter())
    guess: Guess = [
        (band.size, {} if band.kind == BandKind.UNANSWERED else own or overall)
        for band, own in zip(sample.strata, seen, strict=True)
    ]
    # A few labels that all side with the judge do not show that the next hundred will. So each
    # stratum takes one more case, spread like the whole suite, and the mean is then put back.
    whole = _pooled(guess)
    doubted = [(size, own and _mix([(sum(own.values()), own), (1, whole)])) for size, own in guess]
    return _moved_to(_mean(whole), doubted, bounds)


def _judged(facts: RuleFacts) -> Guess:
    """The judge's bands, on the rule's scale. Empty if its scores say nothing on that scale."""
    scores = facts.scores
    by_sign = facts.question == "preference"
    if not (scores and scores.observed and (by_sign or scores.bounds == facts.bounds)):
        return []
    guess: Guess = []
    for band in scores.bands or [Band(BandKind.ALL, scores.observed)]:
        spread: Counter[float | None] = Counter()
        for value, count in scores.histogram:
            if band.holds(value):
                # Rounded, so that a million distinct scores are no more work than a hundred.
                spread[(value > 0) - (value < 0) if by_sign else _coarse(value, facts)] += count
        guess.append((band.size, spread))
    return guess


def _coarse(value: float, facts: RuleFacts) -> float:
    low, high = facts.bounds
    return min(low + round((value - low) / (high - low), 3) * (high - low), high)


def _as_judged(facts: RuleFacts, judged: Guess, kappa: float) -> Guess:
    """People side with the judge on a share `kappa` of cases, and are unrelated on the rest.

    That gives the two the same mean, and that kappa.
    """
    overall = _pooled(judged)
    unscored = facts.answered - sum(size for size, _ in judged)
    bands: Guess = [(size, _mix([(kappa, own), (1 - kappa, overall)])) for size, own in judged]
    rest: Guess = [(unscored, overall), (facts.total - facts.answered, {})]
    return [(size, spread) for size, spread in bands + rest if size]


def _moved_to(mean: float, guess: Guess, bounds: Bounds) -> Guess:
    now = _mean(_pooled(guess))
    if abs(mean - now) < 1e-9:
        return guess
    end = bounds[mean > now]
    share = min((mean - now) / (end - now), 1)
    return [(size, own and _mix([(1 - share, own), (share, {end: 1})])) for size, own in guess]


def _mix(parts: Sequence[tuple[float, Spread]]) -> Spread:
    mixed: dict[float | None, float] = {}
    shares = sum(share for share, _ in parts)
    for share, spread in parts:
        total = shares * sum(spread.values())
        for value, weight in spread.items():
            mixed[value] = mixed.get(value, 0) + share * weight / total
    return mixed


def _pooled(guess: Guess) -> Spread:
    return _mix([(size, spread) for size, spread in guess if spread])


def _mean(spread: Spread) -> float:
    told = {value: weight for value, weight in spread.items() if value is not None}
    return fmean(told, told.values())


def _plan(bar: stats.Bar, guess: Guess, bounds: Bounds, confidence: float) -> stats.Plan:
    """What people cannot tell takes each end of the range in turn, as it does in the bounds."""

    def at(end: float) -> stats.Plan:
        strata = []
        for size, spread in guess:
            pairs = sorted((end if value is None else value, w) for value, w in spread.items())
            values, weights = zip(*pairs, strict=True) if pairs else ((), ())
            strata.append(stats.PlannedStratum(size, bounds, values, weights))
        return _labels_to_decide(bar, tuple(strata), confidence)

    low, high = map(at, bounds)
    if low.size and high.size:
        if low.expected != high.expected:
            return stats.Plan(None, None, LEFT_OPEN)
        return low if low.size > high.size else high
    return stats.Plan(None, None, LEFT_OPEN) if low.size or high.size else low


@lru_cache(maxsize=256)
def _labels_to_decide(
    bar: stats.Bar, strata: tuple[stats.PlannedStratum, ...], confidence: float
) -> stats.Plan:
    return stats.labels_to_decide(bar, strata, confidence=confidence)
