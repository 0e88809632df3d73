"""Whether a judge can stand in for people, from their labels on the answers that it scored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TypeVar, cast

from secondread import stats
from secondread.app.memory import remembered
from secondread.app.queues.strata import Band, BandKind
from secondread.app.results.evidence.facts import Bounds, CheckFacts, Tally
from secondread.app.results.evidence.looks import (
    Reach,
    reach_of,
    stratum_from,
    tallies_by,
    ties,
    width,
)
from secondread.app.results.evidence.shortfall import labels_short
from secondread.app.results.policy.schema import Policy

T = TypeVar("T")


class Outcome(StrEnum):
    PASSED = "passed"
    BELOW_BAR = "below the bar"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Check:
    facts: CheckFacts
    round: int
    agreement: stats.Interval
    # How much more people pass where the judge passes than where it fails.
    separation: stats.Interval
    tells_apart: bool
    outcome: Outcome

    @cached_property
    def size(self) -> int:
        """The cases that have people's value."""
        read = (one for one in self.facts.sample.drawn if one.round <= self.round)
        return sum(tally.count for tally in read if tally.value is not None)


def _read(
    figure: Callable[[CheckFacts, int, float], T],
    facts: CheckFacts,
    round_number: int,
    confidence: float,
) -> T:
    """At that round's confidence. Kept, because a gate reads every check of its judge."""
    asked = (figure, round_number, confidence)
    if asked not in facts.at_hand:
        level = facts.sample.confidence(confidence, round_number, attempt=facts.attempt or 1)
        key = f"{figure.__name__} {round_number} {level} {facts.digest}"
        figures = facts.memo.figures
        if key not in figures:
            figures[key] = remembered(key, lambda: figure(facts, round_number, level))
        facts.at_hand[asked] = figures[key]
    return cast("T", facts.at_hand[asked])


def _strata(
    facts: CheckFacts,
    round_number: int,
    measure: Callable[[float, Reach], Reach],
    bounds_of: Callable[[float, float], Bounds],
    band: Band | None = None,
    *,
    with_known: bool = False,
) -> list[stats.Stratum]:
    """The draw's strata, kept to the cases that the judge scored, or scored within a band.

    Carried cases are left out unless asked for. The judge may have been tuned on their labels, and
    the failures among them are those that nobody chose to mend.
    """

    def within(judged: float | None) -> bool:
        return judged is not None and (band is None or band.holds(judged))

    def reach(tally: Tally) -> Reach | None:
        people = reach_of(facts.sample, tally, facts.bounds)
        return None if people is None or tally.judged is None else measure(tally.judged, people)

    def tallies(stratum: int) -> list[Tally]:
        if facts.sample.strata[stratum].kind == BandKind.TIED:
            return [ties(at, count, judged) for at, judged, count in facts.cells if at == stratum]
        return tallies_by(facts.sample, round_number, stratum)

    sizes: Counter[int] = Counter()
    scores: dict[int, list[float]] = {}
    for stratum, judged, count in facts.cells:
        if within(judged) and (with_known or facts.sample.strata[stratum].is_drawn):
            sizes[stratum] += count
            scores.setdefault(stratum, []).append(judged)
    return [
        stratum_from(
            size,
            bounds_of(min(scores[stratum]), max(scores[stratum])),
            (one for one in tallies(stratum) if within(one.judged)),
            reach,
        )
        for stratum, size in sorted(sizes.items())
    ]


def _through(strata: Sequence[stats.Stratum], level: float) -> stats.Interval:
    if not strata:
        return stats.Interval(None, None, None, level, "none", "the judge scored no case")
    return stats.stratified_interval(strata, confidence=level)


def _agreement(facts: CheckFacts, round_number: int, level: float) -> stats.Interval:
    return _through(_agreement_strata(facts, round_number), level)


def _agreement_strata(facts: CheckFacts, round_number: int) -> list[stats.Stratum]:
    span = facts.bounds[1] - facts.bounds[0]

    def closeness(judged: float, people: Reach) -> Reach:
        low, value, high = people
        farthest = max(abs(judged - low), abs(judged - high))
        nearest = abs(judged - min(max(judged, low), high))
        worst, now, best = (
            max(0, 1 - gap / span) for gap in (farthest, abs(judged - value), nearest)
        )
        return worst, now, best

    return _strata(facts, round_number, closeness, lambda *_: (0.0, 1.0))


def _bias(facts: CheckFacts, round_number: int, level: float) -> stats.Interval:
    """The mean of the judge's score less people's."""
    bottom, top = facts.bounds
    strata = _strata(
        facts,
        round_number,
        lambda judged, people: (judged - people[2], judged - people[1], judged - people[0]),
        lambda low, high: (low - top, high - bottom),
        with_known=True,
    )
    return _through(strata, level)


def biases(facts: CheckFacts, confidence: float) -> list[stats.Interval]:
    return [_read(_bias, facts, n, confidence) for n in range(1, facts.sample.round + 1)]


def _separation(facts: CheckFacts, round_number: int, level: float) -> stats.Interval:
    people = verdicts_by_band(facts, round_number)
    return stats.separation_interval(people.passed, people.failed, confidence=level)


def _check_round(facts: CheckFacts, round_number: int, policy: Policy) -> Check:
    """Kept, because a label in one check has all of a judge's gone through again."""
    key = (Check, round_number, policy.confidence_level, policy.minimum_evaluator_agreement)
    if key not in facts.at_hand:
        facts.at_hand[key] = _read_round(facts, round_number, policy)
    check: Check = facts.at_hand[key]
    return check


def _read_round(facts: CheckFacts, round_number: int, policy: Policy) -> Check:
    agrees = _read(_agreement, facts, round_number, policy.confidence_level)
    separation = _read(_separation, facts, round_number, policy.confidence_level)
    on_agreement = stats.decide(stats.Bar("min", policy.minimum_evaluator_agreement), agrees)
    tells_apart = stats.decide(stats.Bar("superiority"), separation) == stats.Decision.PASS
    outcome = Outcome.UNDECIDED
    if on_agreement == stats.Decision.FAIL:
        outcome = Outcome.BELOW_BAR
    elif on_agreement == stats.Decision.PASS and tells_apart:
        outcome = Outcome.PASSED
    return Check(
        facts=facts,
        round=round_number,
        agreement=agrees,
        separation=separation,
        tells_apart=tells_apart,
        outcome=outcome,
    )


def rounds_of(facts: CheckFacts, policy: Policy) -> list[Check]:
    return [_check_round(facts, number, policy) for number in range(1, facts.sample.round + 1)]


def check_judge(facts: CheckFacts, policy: Policy) -> Check:
    """The round that decided, else the narrowest. If two disagree, the judge gets the worse."""
    rounds = rounds_of(facts, policy)
    if len(rounds) == 1:
        return rounds[0]
    order = [Outcome.BELOW_BAR, Outcome.PASSED, Outcome.UNDECIDED]
    return min(rounds, key=lambda check: (order.index(check.outcome), width(check.agreement)))


def labels_short_of_a_check(facts: CheckFacts, policy: Policy) -> int:
    """A quick guess at the labels to come before `check_judge` is worth working out."""
    can_check = any(facts.sample.strata[stratum].is_drawn for stratum, *_ in facts.cells)
    rounds = range(1, facts.sample.round + 1) if can_check else ()
    return min((_short_in_round(facts, number, policy) for number in rounds), default=1)


def _short_in_round(facts: CheckFacts, round_number: int, policy: Policy) -> int:
    level = facts.sample.confidence(policy.confidence_level, round_number)
    bar = stats.Bar("min", policy.minimum_evaluator_agreement)
    strata = _agreement_strata(facts, round_number)
    if short := labels_short(bar, strata, level):
        return short
    decision = stats.decide(bar, stats.inner_interval(strata, confidence=level))
    return 0 if decision == stats.Decision.FAIL or _could_separate(facts, round_number) else 1


def _could_separate(facts: CheckFacts, round_number: int) -> bool:
    people = verdicts_by_band(facts, round_number)
    if not (people.passed and people.failed):
        return False
    # A difference is known better than its two ends are, so each is guessed at a low level.
    top, bottom = (
        stats.inner_interval(band, confidence=0.8) for band in (people.passed, people.failed)
    )
    return (top.lower or 0) > (bottom.upper or 0)


def last_finished(facts: CheckFacts, policy: Policy) -> Check | None:
    """The last round that nobody is still to label or resolve, if it saw both kinds of answer."""
    last = facts.sample.last_finished_round
    check = _check_round(facts, last, policy) if last else None
    return check if check and check.separation.estimate is not None else None


def verdicts_by_band(facts: CheckFacts, round_number: int) -> stats.JudgeCheck:
    """People's values in the judge's top band and in its bottom band."""

    def people_in(band: Band) -> list[stats.Stratum]:
        return _strata(facts, round_number, lambda _, people: people, lambda *_: facts.bounds, band)

    if len(facts.bands) < 2:
        return stats.JudgeCheck([], [])
    top = people_in(facts.bands[-1])
    bottom = people_in(facts.bands[0])
    return stats.JudgeCheck(top, bottom) if top and bottom else stats.JudgeCheck([], [])


def _pass_rates(facts: CheckFacts, round_number: int, level: float) -> stats.PassRates:
    return stats.pass_rates(verdicts_by_band(facts, round_number), confidence=level)


def pass_rates(check: Check, policy: Policy) -> stats.PassRates | None:
    """How often the judge passed good answers and bad ones. None for a numeric judge."""
    if check.facts.sample.question != "verdict":
        return None
    return _read(_pass_rates, check.facts, check.round, policy.confidence_level)


def errs_differently(facts: CheckFacts, other: Check, policy: Policy) -> bool:
    """Whether any round shows the judge passing good or bad answers at another rate."""
    known = pass_rates(other, policy)
    return known is not None and any(
        _read(_pass_rates, facts, number, policy.confidence_level).differ_from(known)
        for number in range(1, facts.sample.round + 1)
    )
