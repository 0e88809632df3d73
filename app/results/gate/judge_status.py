"""Whether a judge counts as checked, and which of its checks a run reads."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from secondread.app.memory import remembered
from secondread.app.results.evidence.facts import CheckFacts
from secondread.app.results.gate import judge_checks
from secondread.app.results.gate.judge_checks import Check, Outcome
from secondread.app.results.policy.schema import Policy

# A version may have been fitted to the answers that people labelled before it. Where those are
# more than this share of a run, any sample of that run flatters it.
MOST_TUNED_ON = 0.25


@dataclass(frozen=True)
class Standing:
    # What a run stored now would read. None unless the judge counts as checked.
    largest: Check | None
    # The check that last withdrew the judge, or showed it below the bar.
    set_back_by: Check | None
    # Every check as it was read, oldest first.
    checks: list[Check]

    @property
    def attempts(self) -> int:
        return sum(check.facts.attempt is not None for check in self.checks)

    def was_tuned_on(self, run: str) -> bool:
        return run in _tuned_on([check.facts for check in self.checks])


@dataclass(frozen=True)
class Reliance:
    """The check that one run reads, if it has one that no later check has withdrawn."""

    check: Check | None
    withdrawn_by: Check | None


def standing(samples: Sequence[CheckFacts], policy: Policy) -> Standing:
    """Read a judge's checks in order. Only one taken while it is not checked is an attempt to pass.

    If every sample were one, a team that samples each release would soon read them so strictly
    that no drift could withdraw the judge.
    """
    key = ("standing", reading_key(samples, policy))
    return remembered(key, lambda: _read_in_order(samples, policy), large=True)


def reading_key(samples: Sequence[CheckFacts], policy: Policy) -> Hashable:
    """Equal wherever these checks come to the same under this policy."""
    checks = tuple((facts.digest, facts.attempt, facts.rounds_before) for facts in samples)
    return checks, policy.confidence_level, policy.candidates, policy.minimum_evaluator_agreement


def _read_in_order(samples: Sequence[CheckFacts], policy: Policy) -> Standing:
    largest: Check | None = None
    set_back_by: Check | None = None
    read: list[Check] = []
    attempts = 0
    tuned_on = _tuned_on(samples)
    for facts in samples:
        # Such a sample cannot speak for the judge, but it can against it.
        if facts.run in tuned_on and not _is_below_bar(facts, policy):
            facts = replace(facts, fresh=False)
        if facts.fresh and facts.sample.checks_judge and largest is None:
            attempts += 1
            facts = replace(facts, attempt=attempts)
        check = judge_checks.check_judge(facts, policy)
        read.append(check)
        if not facts.fresh:
            continue
        if _withdraws(check, largest, policy):
            largest = None
            set_back_by = check
        elif facts.sample.checks_judge and (largest or check.outcome == Outcome.PASSED):
            # Its size picks a check. Picking by result would favour those that flatter the judge.
            looks = [largest, judge_checks.last_finished(facts, policy)]
            largest = max(filter(None, reversed(looks)), key=lambda one: one.size, default=check)
    return Standing(largest, set_back_by, read)


def reliance(samples: Sequence[CheckFacts], policy: Policy) -> Reliance:
    """The largest check finished before the run was stored, or else the first to pass after.

    Later checks can only withdraw it, so taking more of them never turns the run to PASS.
    """
    key = ("reliance", reading_key(samples, policy))
    return remembered(key, lambda: _reliance(samples, policy), large=True)


def _reliance(samples: Sequence[CheckFacts], policy: Policy) -> Reliance:
    now = standing(samples, policy)
    then = standing(_before_the_run(samples), policy)
    fresh = [check for check in now.checks if check.facts.fresh]
    chosen = then.largest or _first_to_pass(_after(then.set_back_by, fresh), policy)
    if chosen is None:
        return Reliance(None, now.set_back_by)
    later = _after(chosen, fresh)
    if then.largest:
        # A check may have been opened first and labelled last.
        later += [one for one in fresh if one.facts.rounds_before < one.facts.sample.round]
    for check in later:
        if _withdraws(check, chosen, policy):
            return Reliance(None, check)
    return Reliance(chosen, None)


def _tuned_on(samples: Sequence[CheckFacts]) -> set[str]:
    """The runs of which people had labelled too much before this version of the judge."""
    shares: dict[str, float] = defaultdict(float)
    for facts in samples:
        if not facts.fresh:
            labelled = sum(tally.count for tally in facts.sample.tallies if tally.filled)
            shares[facts.run] += labelled / sum(band.size for band in facts.sample.strata)
    return {run for run, share in shares.items() if share > MOST_TUNED_ON}


def _is_below_bar(facts: CheckFacts, policy: Policy) -> bool:
    """At one candidate's level: a stricter one would keep a judge that it should withdraw."""
    return judge_checks.check_judge(facts, policy.for_one_candidate).outcome == Outcome.BELOW_BAR


def _withdraws(check: Check, relied_on: Check | None, policy: Policy) -> bool:
    alone = policy.for_one_candidate
    read_alone = check if alone is policy else judge_checks.check_judge(check.facts, alone)
    if read_alone.outcome == Outcome.BELOW_BAR:
        return True
    return relied_on is not None and judge_checks.errs_differently(check.facts, relied_on, alone)


def _after(mark: Check | None, among: list[Check]) -> list[Check]:
    queues = [check.facts.sample.queue_id for check in among]
    return among[queues.index(mark.facts.sample.queue_id) + 1 :] if mark else among


def _first_to_pass(among: list[Check], policy: Policy) -> Check | None:
    looks = (
        look
        for check in among
        if check.outcome == Outcome.PASSED and check.facts.sample.checks_judge
        for look in judge_checks.rounds_of(check.facts, policy)
    )
    return next((look for look in looks if look.outcome == Outcome.PASSED), None)


def _before_the_run(samples: Sequence[CheckFacts]) -> list[CheckFacts]:
    """A check that was labelled later keeps its place among the attempts, with no labels."""

    def as_it_stood(facts: CheckFacts) -> CheckFacts:
        sample = facts.sample
        rounds = facts.rounds_before
        if rounds >= sample.round:
            return facts
        tallies = [tally for tally in sample.tallies if tally.round <= rounds]
        return replace(facts, sample=replace(sample, tallies=tallies, round=max(rounds, 1)))

    last = max((place for place, one in enumerate(samples, 1) if one.rounds_before), default=0)
    return list(map(as_it_stood, samples[:last]))
