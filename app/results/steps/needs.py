"""Whether a rule, or a judge's check, needs more of a sample. Nothing here reads the database."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol

from secondread import stats
from secondread.app.results.evidence.facts import CheckFacts, RuleFacts, SampleFacts
from secondread.app.results.evidence.looks import Look, look_at, strata_at
from secondread.app.results.evidence.shortfall import labels_short
from secondread.app.results.gate import judge_checks
from secondread.app.results.gate.failure_count import splits_in_the_way
from secondread.app.results.gate.judge_status import standing
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.schema import Policy, Rule
from secondread.stats import Decision

UNDECIDED = Decision.INSUFFICIENT_EVIDENCE


class Need(IntEnum):
    """What is wanted of a sample. Of several goals' needs, the highest counts."""

    # No goal reads it.
    UNREAD = 0
    MET = 1
    # Missing cases leave no decision possible.
    HOPELESS = 2
    MORE = 3


class Goal(Protocol):
    """Something that a sample grows to decide."""

    @property
    def samples(self) -> Sequence[SampleFacts]:
        """Those that it reads."""

    def labels_short(self) -> int:
        """A quick guess at the labels that must still come. If too high, people read too many."""

    def need(self, sample: SampleFacts) -> Need: ...


def need_of(sample_id: int, goals: Iterable[Goal]) -> Need:
    needs = (goal.need(one) for goal in goals for one in goal.samples if one.id == sample_id)
    return max(needs, default=Need.UNREAD)


@dataclass(frozen=True)
class RuleGoal:
    policy: Policy
    rule: Rule
    facts: RuleFacts

    @property
    def samples(self) -> Sequence[SampleFacts]:
        return self.facts.samples or [check.sample for check in self.facts.bias_checks]

    def labels_short(self) -> int:
        if self.rule.max_failures is not None or self._can_only_fail:
            return 0
        guesses = (
            labels_short(
                self.rule.bar,
                strata_at(sample, step, self.facts.bounds),
                sample.confidence(self.policy.confidence_level, step),
            )
            for sample in self.facts.samples
            for step in range(1, sample.round + 1)
        )
        return min(guesses, default=1)

    @property
    def _can_only_fail(self) -> bool:
        return self.facts.segment is not None and self.facts.segment.only_fails

    def need(self, sample: SampleFacts) -> Need:
        # A split counts as missing here, so what is decided stays so however it is resolved.
        result = read_rule(self.policy, self.rule, replace(self.facts, splits=[]))
        if result.reason == "judge_bias_not_bounded":
            bar = stats.Bar("equivalence", self.rule.judge_bias_bar or 0)
            biased = result.judge_bias and stats.decide(bar, result.judge_bias) == Decision.FAIL
            return Need.MET if biased else Need.MORE
        if result.decision != UNDECIDED or not self.facts.samples:
            return Need.MET
        if self._can_only_fail:
            can_tell_more = sample.labels_due or sample.later_sizes
            return Need.MORE if can_tell_more and not sample.part else Need.MET
        # Any case that is still unread could be the failure that decides a count.
        if self.rule.max_failures is not None:
            if sample.labels_due or sample.later_sizes:
                return Need.MORE
            # A resolution in another queue will decide it, so this one has done its part.
            return Need.MET if splits_in_the_way(self.rule, result, self.facts) else Need.HOPELESS
        return Need.HOPELESS if self._too_much_is_missing(sample) else Need.MORE

    def _too_much_is_missing(self, sample: SampleFacts) -> bool:
        """Going by the last step that nobody is still to label or resolve."""
        step = sample.last_finished_round
        if step < 1:
            return False
        look = look_at(sample, step, self.facts.bounds, self.policy.confidence_level)
        total = sum(band.size for band in sample.strata)
        unanswered = sum(b.size for b in sample.strata if not (b.is_drawn or b.is_known)) / total
        limit = self.rule.max_missing_fraction
        if limit is not None and round(max(unanswered, _surely_missing(look)), 12) > limit:
            return True
        narrowest = self._narrowest_to_hope_for(sample, look, unanswered)
        return narrowest is not None and stats.decide(self.rule.bar, narrowest) == UNDECIDED

    def _narrowest_to_hope_for(
        self, sample: SampleFacts, look: Look, unanswered: float
    ) -> stats.Interval | None:
        """The gap that missing cases leave, less the sampling error. None if that closes it."""
        low, high = self.facts.bounds
        interval = look.interval
        if interval.estimate is None or interval.lower is None or interval.upper is None:
            return interval
        strata = strata_at(sample, look.round, self.facts.bounds)
        at_worst, at_best = _mean_filled(strata, 0), _mean_filled(strata, 1)
        gap = unanswered * (high - low)
        lower = min(2 * at_worst - interval.lower, high - gap)
        upper = max(2 * at_best - interval.upper, low + gap)
        return replace(interval, lower=lower, upper=upper) if lower < upper else None


def _surely_missing(look: Look) -> float:
    """The missing share, less three standard errors."""
    share = look.missing_fraction
    read = look.counts.observed - (look.counts.carried or 0) - (look.counts.tied or 0)
    return share - 3 * math.sqrt(max(0, share * (1 - share)) / max(read, 1))


def _mean_filled(strata: Sequence[stats.Stratum], end: int) -> float:
    """The suite's mean with each missing case at that end of its range."""

    def mean(stratum: stats.Stratum) -> float:
        values = [*stratum.values, *[stratum.bounds[end]] * stratum.missing]
        return math.fsum(values) / len(values) if values else stratum.bounds[end]

    return sum(one.size * mean(one) for one in strata) / sum(one.size for one in strata)


@dataclass(frozen=True)
class JudgeGoal:
    """The check that `own` makes of a judge. `checks` are all the judge's, oldest first."""

    policy: Policy
    own: CheckFacts
    checks: Sequence[CheckFacts]

    @property
    def samples(self) -> Sequence[SampleFacts]:
        return [self.own.sample]

    def labels_short(self) -> int:
        return judge_checks.labels_short_of_a_check(self.own, self.policy)

    def need(self, sample: SampleFacts) -> Need:
        read = standing(self.checks, self.policy).checks
        check = next(one for one in read if one.facts.sample.id == sample.id)
        if check.outcome != judge_checks.Outcome.UNDECIDED:
            return Need.MET
        # No number of labels passes a judge whose scores never differ, or that was tuned on them.
        can_pass = check.facts.fresh and len(check.facts.bands) > 1
        return Need.MORE if can_pass or sample.labels_due else Need.MET
