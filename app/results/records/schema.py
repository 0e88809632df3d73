"""A record's JSON. docs/records.md describes each field."""

import json
from hashlib import sha256
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from secondread.app.files.settings import Settings
from secondread.app.models import CaseState
from secondread.app.queues.strata import Band
from secondread.app.results.evidence.facts import (
    Bounds,
    Grouping,
    JudgeFacts,
    ScoreFacts,
    SegmentFacts,
    Unit,
)
from secondread.app.results.gate.report import Notice

FORMAT: Final = "secondread-decision-record"
VERSION: Final = 2
# Two runs of a million cases, with no id in common.
MOST_CASES = 2_000_000
Count = Annotated[int, Field(ge=0, le=MOST_CASES)]
Round = Annotated[int, Field(ge=1, le=32)]


class Said(Settings):
    """A label or a resolution. Its note is left out, because a note may quote the case."""

    by: str
    at: str
    answer: Any


class DrawnCase(Settings):
    id: str
    stratum: Count
    # 0 if it is carried.
    round: int = Field(ge=0, le=32)
    required: Count
    labels: list[Said]
    resolution: Said | None
    # What the workspace made of those.
    state: CaseState
    value: float | None
    filled: Count
    wanted: Count
    group_size: Count = Field(1, ge=1)
    # The earlier queue that has its labels, which is among the sample's `origins`.
    carried_from: int | None = None


class Question(Settings):
    name: str
    type: Literal["verdict", "score", "preference", "paired_verdict"]
    # A score's lowest and highest.
    scale: Bounds | None


class Disputes(Settings):
    """A case is disputed if it has this many labels, and they agree less than this."""

    labels: Count
    agreement: float


class Reading(Settings):
    """How a case's labels become its value."""

    majority: bool
    labels_due: Count
    labels_needed: Count
    disputes: Disputes | None


class Origin(Settings):
    """A queue from which labels are carried."""

    queue: int
    name: str
    run: str
    reading: Reading
    reviewers: list[str]


class Sample(Settings):
    id: int
    queue: int
    name: str
    local: bool
    open: bool
    draw: str
    question: Question
    reading: Reading
    reviewers: list[str]
    strata: list[Band]
    # None if it runs until decided, and its rounds are steps.
    first_round_size: Count | None
    round: Round
    # Both are withheld while its queue can draw more: together they say which cases are next.
    seed: str | None
    case_ids: list[list[str]] | None
    # Ties this record to a later one that gives the seed.
    seed_sha256: str
    cases: list[DrawnCase]
    # The suite's case ids by group, if it has groups. They are given with the seed.
    groups: list[list[str]] | None = None
    # Drawn by case before its run had groups. Only its picked cases are recorded.
    thinned: bool = False
    # For ids that stand in for erased ones: their lots, which the seed no longer gives.
    kept_lots: dict[str, dict[str, str]] = Field(default_factory=dict)
    origins: list[Origin] = Field(default_factory=list)
    # Whether it can validate a judge.
    checks_judge: bool = True
    stopped: bool = False
    # The conditions and the digest of the segment that it is drawn from, if any.
    segment: dict[str, list[str | None]] | None = None
    segment_digest: str | None = None


class Within(Settings):
    """A sample's part in a segment."""

    strata: list[Band]
    # Its cases there, each with the size of its group there.
    cases: dict[str, Annotated[Count, Field(ge=1)]]


class Use(Settings):
    """A sample as one rule reads it."""

    sample: int
    number: int = Field(ge=1)
    # -1 if the queue had the two runs the other way round.
    sign: Literal[1, -1]
    within: Within | None = None


class CountedUse(Use):
    # Those of its cases whose values a rule on failures counts, or whose splits it waits for.
    cases: list[str]


class CheckUse(Use):
    run: str
    fresh: bool
    # Its first rounds that have had no label since the decided answers were first stored.
    rounds_before: int = Field(ge=0)
    bounds: Bounds
    cells: list[tuple[int, float, Count]]
    bands: list[Band]
    # The judge's score of each drawn case that it scored.
    judged: dict[str, float]


class AlikeRun(Settings):
    run: str
    samples: list[Use]


class Evidence(Settings):
    rule: str
    criterion: str
    question: str
    bounds: Bounds
    unit: Unit
    total: Count
    answered: Count
    reads_scores: bool
    scores: ScoreFacts | None
    samples: list[Use]
    checks: list[list[CheckUse]]
    judges: list[JudgeFacts]
    bias_checks: list[CheckUse]
    # In queues other than the rule's own samples, whose splits their labels show.
    other_splits: list[tuple[int, Count]]
    seconds_per_label: float | None
    labels_per_case: Count
    alike: list[AlikeRun]
    uncounted: Count
    superseded: list[int] = Field(default_factory=list)
    grouping: Grouping | None = None
    segment: SegmentFacts | None = None
    counted: list[CountedUse] = Field(default_factory=list)


class RunName(Settings):
    name: str
    digest: str


class RecordedPolicy(Settings):
    source: str
    text: str


class Record(Settings):
    format: Literal["secondread-decision-record"]
    version: Literal[2]
    secondread: str
    created_at: str
    project: str
    run: RunName
    baseline: RunName | None
    policy: RecordedPolicy
    result: dict[str, Any]
    evidence: list[Evidence]
    samples: list[Sample]
    # Taken as stated: they rest on metadata, which a record does not hold.
    notices: list[Notice] = Field(default_factory=list)
    digest: str

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def digest_of(content: dict[str, Any]) -> str:
    """Of everything but the digest itself, however the file is laid out."""
    rest = _plain_numbers({key: value for key, value in content.items() if key != "digest"})
    return text_digest(json.dumps(rest, sort_keys=True, separators=(",", ":")))


def _plain_numbers(content: Any) -> Any:
    """Many JSON tools write 1.0 as 1, which changes nothing."""
    if isinstance(content, dict):
        return {key: _plain_numbers(value) for key, value in content.items()}
    if isinstance(content, list):
        return [_plain_numbers(value) for value in content]
    return int(content) if isinstance(content, float) and content.is_integer() else content


def text_digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
