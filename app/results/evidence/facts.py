"""Everything that a rule is decided from, as plain data: a decision replays with no database."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from statistics import fmean
from typing import Any, Literal

import orjson

from secondread.app.labels.stranded_samples import Stranding
from secondread.app.queues.schedule import step_confidence
from secondread.app.queues.strata import CARRIED_ROUND, Band
from secondread.app.runs.segments import Segment
from secondread.stats import GroupMean, look_confidence

Bounds = tuple[float, float]
# How a figure is written: 84.0%, +3.1 points, 3.92, +0.12 or 2 failures.
Unit = Literal["share", "points", "number", "signed", "failures"]


@dataclass(frozen=True)
class Tally:
    """Drawn cases that are alike in all that the statistics read."""

    stratum: int
    round: int
    split: bool
    value: float | None
    filled: int
    wanted: int
    judged: float | None
    count: int
    # The cases of the suite that each stands for.
    group_size: int = 1


@dataclass(frozen=True)
class Part:
    """What is left of a sample that is read within a segment, which it was not drawn for."""

    # Those of the whole sample, which set the sizes of its steps and their confidence.
    strata: list[Band]
    # Its cases in the segment, each with the size of its group there.
    cases: dict[str, int]


@dataclass(frozen=True)
class SampleFacts:
    queue_id: int
    name: str
    local: bool
    # Its place among the samples on the same answers, from 1.
    number: int
    is_open: bool
    question: str
    bounds: Bounds
    strata: list[Band]
    tallies: list[Tally]
    round: int
    # The sample's size after each round that can still be drawn.
    later_sizes: list[int]
    labels_per_case: int
    # It changes the advice, and never a decision.
    stranding: Stranding | None = None
    # Drawn by case before its run had groups, and read on its picked cases alone.
    thinned: bool = False
    # Of its row. A simulated sample has none.
    id: int = 0
    # Its rounds are then steps, and it grows by itself.
    until_decided: bool = False
    # Whether it can validate a judge. Any sample can withdraw one.
    checks_judge: bool = True
    # Whether its queue has stopped. That moves no interval.
    stopped: bool = False
    # Where this is set, `strata` and `tallies` are those within the segment.
    part: Part | None = None
    # People's values by case id. Only a rule that counts failures is given them. None is a
    # split, in another run's sample, on an answer whose first reading is carried.
    values: dict[str, float | None] = field(default_factory=dict)

    @property
    def whole_strata(self) -> list[Band]:
        return self.part.strata if self.part else self.strata

    def confidence(self, of_policy: float, round_number: int, *, attempt: int = 1) -> float:
        """At which a round is read. A judge's later `attempt` to pass is read more strictly."""
        number = max(attempt, self.number)
        if self.until_decided:
            return step_confidence(self.whole_strata, of_policy, number, round_number)
        return look_confidence(of_policy, number, round_number)

    @property
    def is_census(self) -> bool:
        """Whether a stratum whose cases are all in hand is read as having none unseen."""
        return self.until_decided or any(band.is_known for band in self.whole_strata)

    @property
    def drawn(self) -> list[Tally]:
        """Its tallies, less those of carried cases."""
        return [tally for tally in self.tallies if tally.round != CARRIED_ROUND]

    @property
    def last_finished_round(self) -> int:
        """Up to which nobody is still to label or resolve a case. 0 if the first is unfinished."""
        waiting = [one.round for one in self.drawn if one.split or (one.wanted and self.is_open)]
        return min(waiting, default=self.round + 1) - 1

    @property
    def size(self) -> int:
        return sum(tally.count for tally in self.drawn)

    @property
    def splits(self) -> int:
        return sum(tally.count for tally in self.drawn if tally.split)

    @property
    def labels_due(self) -> int:
        return sum(tally.count * tally.wanted for tally in self.tallies) if self.is_open else 0


@dataclass(frozen=True)
class ScoreFacts:
    """A run's scores on a criterion, or the differences between two runs' scores."""

    judge: str
    deterministic: bool
    bounds: Bounds
    # In a grouped suite, what one case picked from each group is expected to give.
    histogram: list[tuple[float, int]]
    # What a guided draw would take for its strata.
    bands: list[Band] = field(default_factory=list)
    # Both are empty unless the suite is grouped: the groups' means, and every case's score.
    groups: list[GroupMean] = field(default_factory=list)
    by_case: list[tuple[float, int]] = field(default_factory=list)
    # How the two runs were scored differently, if they were.
    scoring_gap: str | None = None

    @property
    def observed(self) -> int:
        return sum(count for _, count in self.histogram)

    @property
    def mean(self) -> float:
        means = [(group.mean, group.count) for group in self.groups if group.observed]
        values, counts = zip(*means or self.histogram, strict=True)
        return fmean(values, counts)


@dataclass(frozen=True)
class Grouping:
    cases: int
    answered_cases: int
    # The fields that made the groups.
    sources: list[str]
    # Whether the groups differ in size.
    unequal: bool


@dataclass
class Memo:
    """What has been worked out from samples. Each key has the digest of the facts behind it."""

    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class CheckFacts:
    """A sample, set beside one judge's scores of the same answers."""

    sample: SampleFacts
    run: str
    bounds: Bounds
    # (stratum of the draw, judge's score, cases in the suite), for cases that the judge scored.
    cells: list[tuple[int, float, int]]
    bands: list[Band]
    # False if the sample is older than the judge's version, which may have been tuned on it.
    fresh: bool = True
    # Its place among the judge's attempts to pass, if it is one. `standing` works it out.
    attempt: int | None = field(default=None, repr=False)
    # Its first rounds that have had no label since the answers being decided were first stored.
    rounds_before: int = field(default=0, repr=False)
    memo: Memo = field(default_factory=Memo, repr=False, compare=False)

    @cached_property
    def digest(self) -> str:
        """Equal for equal facts, so what is worked out from them can be remembered."""
        return _digest((self.sample, self.run, self.bounds, self.cells, self.bands, self.fresh))

    @cached_property
    def at_hand(self) -> dict[tuple[object, ...], Any]:
        """What it has come to. Quicker than `memo`, as it is not shared with a changed copy."""
        return {}


def _digest(facts: object) -> str:
    return sha256(orjson.dumps(facts, option=orjson.OPT_SERIALIZE_NUMPY)).hexdigest()


@dataclass(frozen=True)
class JudgeFacts:
    """Where a judge could be checked: a run that it scored, and the sizes of its bands there."""

    run: str
    question: str
    bands: list[int]


@dataclass(frozen=True)
class AlikeFacts:
    """People's samples of a run that has over half of the answers being decided."""

    run: str
    samples: list[SampleFacts]
    memo: Memo = field(default_factory=Memo, repr=False, compare=False)

    @cached_property
    def digest(self) -> str:
        return _digest(self.samples)


@dataclass(frozen=True)
class SegmentFacts:
    """The cases that a rule is limited to."""

    where: dict[str, list[str | None]]
    # Of their ids.
    digest: str
    # The id in the policy. With `each`, the result's own id names the value too.
    rule: str = ""
    # The values that the rule names and no case has, in words.
    absent: list[str] = field(default_factory=list)
    # Too small ever to pass, so that only a FAIL blocks.
    only_fails: bool = False

    @property
    def segment(self) -> Segment:
        return Segment.of(self.where)

    @property
    def name(self) -> str:
        return self.segment.name


@dataclass(frozen=True)
class RuleFacts:
    criterion: str
    question: str
    bounds: Bounds
    unit: Unit
    # In a grouped suite these count groups, as every stratum and band does.
    total: int
    answered: int
    # Whether the rule's metric is the scores, rather than a declared human metric.
    reads_scores: bool
    scores: ScoreFacts | None
    samples: list[SampleFacts] = field(default_factory=list)
    # For each judge that the rule relies on, its checks, oldest first.
    checks: list[list[CheckFacts]] = field(default_factory=list)
    judges: list[JudgeFacts] = field(default_factory=list)
    # People's paired verdicts, set beside the judge's differences.
    bias_checks: list[CheckFacts] = field(default_factory=list)
    # (queue, cases) for the splits on this criterion that wait for a resolver.
    splits: list[tuple[int, int]] = field(default_factory=list)
    seconds_per_label: float | None = None
    # In a sample that is yet to be opened.
    labels_per_case: int = 1
    alike: list[AlikeFacts] = field(default_factory=list)
    # Samples on these answers that have fewer reviewers per case than the project requires.
    uncounted: int = 0
    # The queues whose rubric a later sample has replaced. They can fail a rule, and not pass it.
    superseded: list[int] = field(default_factory=list)
    grouping: Grouping | None = None
    # Where this is set, every count, score and sample above is of the segment alone.
    segment: SegmentFacts | None = None
    # For a rule that counts failures, every sample with labels on its cases.
    counted: list[SampleFacts] = field(default_factory=list)

    def needs_people(self, judges_need_checks: bool) -> bool:
        """Whether it takes people's labels to decide a segment."""
        if not (self.reads_scores and self.scores):
            return True
        return judges_need_checks and not self.scores.deterministic

    @property
    def samples_read(self) -> list[SampleFacts]:
        checks = [*self.bias_checks, *(check for of_judge in self.checks for check in of_judge)]
        alike = (sample for run in self.alike for sample in run.samples)
        return [*self.samples, *(check.sample for check in checks), *alike, *self.counted]
