"""A decision as pages, the API and commands receive it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from secondread import stats
from secondread.app.models import RunState
from secondread.app.queues.blindfold import FEW_CASES
from secondread.app.results.evidence.facts import Bounds, SegmentFacts, Unit
from secondread.app.results.evidence.looks import Counts, Look
from secondread.app.wording import figure
from secondread.stats import Decision

# In the order in which they prevail.
EXIT_CODES = {Decision.FAIL: 1, Decision.MANUAL_REVIEW: 4, Decision.INSUFFICIENT_EVIDENCE: 3}
EXIT_INCOMPLETE = 5
# What a rule's figures tell a blind reviewer: of no verdict, of a total, or of single cases.
Tells = Literal["nothing", "total", "cases"]


def span(interval: stats.Interval, unit: Unit) -> str:
    lower = figure(interval.lower, unit).removesuffix(" points")
    return f"{lower} to {figure(interval.upper, unit)}"


def demand(bar: stats.Bar, unit: Unit) -> str:
    """What a rule asks for, such as "at least 75.0%"."""
    first, last = (figure(bar.thresholds[end], unit) for end in (0, -1))
    return {
        "min": f"at least {first}",
        "max": f"at most {first}",
        "superiority": "better than the baseline",
        "non_inferiority": f"no worse than {first}",
        "equivalence": f"within ±{last.lstrip('+')}",
    }[bar.kind]


@dataclass(frozen=True)
class NextStep:
    text: str
    action: Literal["resolve", "label", "extend", "sample"] | None = None
    queue_id: int | None = None
    round: int | None = None
    # For a new sample, which runs until decided: the cases that a fixed one would need, its
    # question, whether it should also check the judge, and whether there are earlier ones.
    size: int | None = None
    question: str | None = None
    check_judge: bool = False
    again: bool = False
    # The run to sample, where a comparison needs a judge checked on one of its two.
    run: str | None = None


@dataclass(frozen=True)
class RuleResult:
    id: str
    metric: str
    criterion: str
    bar: stats.Bar
    bounds: Bounds
    unit: Unit
    decision: Decision
    reason: str
    sentence: str
    # Whose figures these are: "people", "judge", "corrected judge" or "check".
    read_from: str
    look: Look
    next_step: NextStep | None = None
    # The judge's own figure, where the rule was read on something else.
    judge: str | None = None
    judge_estimate: float | None = None
    # The queue of the check that the judge relied on.
    check_queue_id: int | None = None
    # How often the judge passed good answers and bad ones in that check.
    judge_passes: stats.PassRates | None = None
    # Between the two versions, where the rule has a bar for it.
    judge_bias: stats.Interval | None = None
    notes: list[str] = field(default_factory=list)
    segment: SegmentFacts | None = None
    # The cases that failed, where the rule counts them.
    failures: int | None = None
    # Whether that count has carried cases, so that one label in another run's queue can move it.
    counts_carried: bool = False
    # Of its missing cases, the carried passes on which another run's reviewers have since split.
    split_elsewhere: int = 0
    # Whether its figures are withheld from a blind viewer.
    hidden: bool = False

    @property
    def is_waived(self) -> bool:
        """Whether the gate passes over it: it is too small ever to pass, and has not failed."""
        too_small = self.segment is not None and self.segment.only_fails
        # Any other cause of a manual review could be hiding a FAIL.
        is_open = self.decision == Decision.INSUFFICIENT_EVIDENCE or self.reason == "needs_people"
        return too_small and is_open

    @property
    def interval(self) -> stats.Interval:
        return self.look.interval

    @property
    def counts(self) -> Counts:
        return self.look.counts

    @property
    def tells(self) -> Tells:
        is_overall = self.segment is None and self.decision != Decision.MANUAL_REVIEW
        if self.read_from == "check" and is_overall:
            return "nothing"
        return "cases" if self.counts_carried or self.counts.observed < FEW_CASES else "total"

    def without_figures(self, why: str) -> RuleResult:
        blank = replace(self.interval, estimate=None, lower=None, upper=None, reason=why)
        look = replace(self.look, interval=blank)
        if split := self.split_elsewhere:
            # The counts would say on how many of these answers a colleague disagreed.
            missing = self.counts.missing - split
            counts = replace(self.counts, observed=self.counts.observed + split, missing=missing)
            look = replace(look, counts=counts, missing_fraction=missing / counts.total)
        figures = ["next_step", "judge_estimate", "judge_passes", "judge_bias", "failures"]
        nothing: dict[str, Any] = dict.fromkeys(figures)
        return replace(self, look=look, sentence=why, notes=[], hidden=True, **nothing)

    def as_json(self) -> dict[str, Any]:
        interval = self.interval
        sample = self.look.sample
        return {
            "id": self.id,
            "metric": self.metric,
            "decision": self.decision.value,
            "reason": self.reason,
            "estimate": interval.estimate,
            "lower": interval.lower,
            "upper": interval.upper,
            "confidence": interval.confidence,
            "method": interval.method,
            "counts": self.counts.as_json(),
            "missing_fraction": self.look.missing_fraction,
            "criterion": self.criterion,
            "asks": demand(self.bar, self.unit),
            "unit": self.unit,
            "sentence": self.sentence,
            "next_step": self.next_step and asdict(self.next_step),
            "read_from": self.read_from,
            "sample": sample
            and {
                "queue": sample.queue_id,
                "number": sample.number,
                "round": self.look.round,
                "local": sample.local,
            },
            "judge": self.judge
            and {
                "name": self.judge,
                "estimate": self.judge_estimate,
                "check": self.check_queue_id,
                "passes": self.judge_passes and asdict(self.judge_passes),
                "bias": self.judge_bias and asdict(self.judge_bias),
            },
            "notes": self.notes,
            "segment": self.segment
            and {
                "rule": self.segment.rule,
                "name": self.segment.name,
                "where": self.segment.where,
                "waived": self.is_waived,
            },
            "failures": self.failures,
        }


@dataclass(frozen=True)
class Notice:
    """A segment whose whole interval misses a rule that the suite passes."""

    rule: str
    criterion: str
    read_from: str
    where: dict[str, list[str | None]]
    estimate: float
    lower: float | None
    upper: float | None
    confidence: float
    # From the estimate to the threshold, as a share of the metric's range.
    shortfall: float
    sentence: str


@dataclass(frozen=True)
class GateResult:
    run: str
    baseline: str | None
    run_status: RunState
    # "workspace", or "workspace and local".
    evidence: str
    # None for a run that did not complete, which is an error and no result.
    decision: Decision | None
    exit_code: int
    sentence: str
    rules: list[RuleResult]
    notices: list[Notice] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {
            "run": self.run,
            **({"baseline": self.baseline} if self.baseline else {}),
            "run_status": self.run_status.value,
            "decision": self.decision and self.decision.value,
            "exit_code": self.exit_code,
            "sentence": self.sentence,
            "evidence": self.evidence,
            "rules": [rule.as_json() for rule in self.rules],
            "notices": list(map(asdict, self.notices)),
        }
