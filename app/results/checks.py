"""Whether a judge can stand in for people, from their labels on the answers that it scored."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import stats
from app.memory import remembered
from app.queues.strata import Band
from app.results.facts import Bounds, CheckFacts, Tally
from app.results.looks import Reach, reach_of, stratum_from, tallies_by, width
from app.results.policy import Policy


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


def _read(
    figure: Callable[[CheckFacts, int, float], stats.Interval],
    facts: CheckFacts,
    round_number: int,
    confidence: float,
) -> stats.Interval:
    """At that round's confidence. Remembered, because a gate reads every check of its judge."""
    number = max(facts.attempt or 1, facts.sample.number)
    level = stats.look_confidence(confidence, number, round_number)
    key = (figure, facts.digest, round_number, level)
    return remembered(key, lambda: figure(facts, round_number, level))


def _strata(
    facts: CheckFacts,
    round_number: int,
    measure: Callable[[float, Reach], Reach],
    bounds_of: Callable[[float, float], Bounds],
    band: Band | None = None,
) -> list[stats.Stratum]:
    """The draw's strata, kept to the cases that the judge scored, or scored within a band."""

    def within(judged: float | None) -> bool:
        return judged is not None and (band is None or band.holds(judged))

    def reach(tally: Tally) -> Reach | None:
        people = reach_of(facts.sample, tally, facts.bounds)
        return None if people is None or tally.judged is None else measure(tally.judged, people)

    sizes: Counter[int] = Counter()
    scores: dict[int, list[float]] = {}
    for stratum, judged, count in facts.cells:
        if within(judged):
            sizes[stratum] += count
            scores.setdefault(stratum, []).append(judged)
    return [
        stratum_from(
            size,
            bounds_of(min(scores[stratum]), max(scores[stratum])),
            (one for one in tallies_by(facts.sample, round_number, stratum) if within(one.judged)),
            reach,
        )
        for stratum, size in sorted(sizes.items())
    ]


def _through(strata: Sequence[stats.Stratum], level: float) -> stats.Interval:
    if not strata:
        return stats.Interval(None, None, None, level, "none", "the judge scored no case")
    return stats.stratified_interval(strata, confidence=level)


def _agreement(facts: CheckFacts, round_number: int, level: float) -> stats.Interval:
    span = facts.bounds[1] - facts.bounds[0]

    def closeness(judged: float, people: Reach) -> Reach:
        low, value, high = people
        farthest = max(abs(judged - low), abs(judged - high))
        nearest = abs(judged - min(max(judged, low), high))
        worst, now, best = (
            max(0, 1 - gap / span) for gap in (farthest, abs(judged - value), nearest)
        )
        return worst, now, best

    return _through(_strata(facts, round_number, closeness, lambda *_: (0.0, 1.0)), level)


def _bias(facts: CheckFacts, round_number: int, level: float) -> stats.Interval:
    """The mean of the judge's score less people's."""
    bottom, top = facts.bounds
    strata = _strata(
        facts,
        round_number,
        lambda judged, people: (judged - people[2], judged - people[1], judged - people[0]),
        lambda low, high: (low - top, high - bottom),
    )
    return _through(strata, level)


def biases(facts: CheckFacts, confidence: float) -> list[stats.Interval]:
    return [_read(_bias, facts, n, confidence) for n in range(1, facts.sample.round + 1)]


def _separation(facts: CheckFacts, round_number: int, level: float) -> stats.Interval:
    def people_in(band: Band) -> list[stats.Stratum]:
        return _strata(facts, round_number, lambda _, people: people, lambda *_: facts.bounds, band)

    if len(facts.bands) < 2:
        return stats.separation_interval([], [], confidence=level)
    top, bottom = people_in(facts.bands[-1]), people_in(facts.bands[0])
    return stats.separation_interval(top, bottom, confidence=level)


def _check_round(facts: CheckFacts, round_number: int, policy: Policy) -> Check:
    agrees = _read(_agreement, facts, round_number, policy.confidence_level)
    separation = _read(_separation, facts, round_number, policy.confidence_level)
    on_agreement = stats.decide(stats.Bar("min", policy.minimum_evaluator_agreement), agrees)
    tells_apart = stats.decide(stats.Bar("superiority"), separation) == stats.Decision.PASS
    outcome = Outcome.UNDECIDED
    if on_agreement == stats.Decision.FAIL:
        outcome = Outcome.BELOW_BAR
    elif on_agreement == stats.Decision.PASS and tells_apart:
        outcome = Outcome.PASSED
    return Check(facts, round_number, agrees, separation, tells_apart, outcome)


def check_judge(facts: CheckFacts, policy: Policy) -> Check:
    """The round that decided, else the narrowest. If two disagree, the judge gets the worse."""
    rounds = [_check_round(facts, n, policy) for n in range(1, facts.sample.round + 1)]
    order = [Outcome.BELOW_BAR, Outcome.PASSED, Outcome.UNDECIDED]
    return min(rounds, key=lambda check: (order.index(check.outcome), width(check.agreement)))


@dataclass(frozen=True)
class Standing:
    # The check whose bias corrects the judge, if the judge counts as checked.
    latest: Check | None
    withdrawn: bool
    # Every check as it was read, oldest first.
    checks: list[Check]
    # The attempts to pass so far, by whether they were local.
    attempts: Counter[bool]


def standing(checks: Sequence[CheckFacts], policy: Policy) -> Standing:
    """Only a sample taken while the judge is not checked is an attempt to pass.

    If every sample were one, a team that samples each release would soon read them so strictly
    that no drift could withdraw the judge, and its bias would correct nothing.
    """
    latest, withdrawn, read, attempts = None, False, [], Counter[bool]()
    for facts in checks:
        if facts.fresh and latest is None:
            attempts[facts.sample.local] += 1
            facts = replace(facts, attempt=attempts[facts.sample.local])
        check = check_judge(facts, policy)
        read.append(check)
        if not facts.fresh:
            continue
        finished = not facts.sample.labels_due and check.agreement.estimate is not None
        if check.outcome == Outcome.BELOW_BAR:
            latest, withdrawn = None, True
        # A check that people are still labelling does not yet replace the one before it.
        elif check.outcome == Outcome.PASSED or (latest and finished):
            latest, withdrawn = check, False
    return Standing(latest, withdrawn, read, attempts)
