"""The shapes of the API's replies, as its description promises them.

A reply that is built as a dict is held to its shape, key for key, by `tests/web/test_api.py`.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, Field, RootModel
from typing_extensions import TypedDict

from secondread import stats
from secondread.app.models import RunState
from secondread.app.results.evidence.facts import Unit
from secondread.app.results.gate.judge_checks import Outcome
from secondread.app.results.gate.report import NextStep, Notice
from secondread.app.results.judges.confusion import Confusion
from secondread.app.results.judges.report import Status
from secondread.app.results.judges.versions import SideBySide
from secondread.app.review.queue_description import QueueDescription
from secondread.app.runs.description import Counts, RunDescription
from secondread.stats import Decision, Interval


class Problem(BaseModel):
    error: str
    problems: list[str]
    exit_code: Literal[2, 5]


class Project(BaseModel):
    name: str
    reviewers_per_case: int


class Projects(BaseModel):
    projects: list[Project]


class Run(RootModel[RunDescription]):
    pass


class Runs(BaseModel):
    runs: list[Run]
    next: str | None


class Imported(BaseModel):
    runs: list[Run]


class Case(BaseModel):
    id: str
    input: Any
    output: Any
    expected: Any
    context: Any
    steps: Any
    group: str | None
    error: str | None
    metadata: dict[str, Any]
    scores: dict[str, dict[str, Any]]


class Cases(BaseModel):
    cases: list[Case]
    next: str | None


class Queue(QueueDescription):
    pass


class OpenedQueue(Queue):
    notices: list[str]


class ClosingEffects(BaseModel):
    effects: list[str]


class ClosedQueue(Queue, ClosingEffects):
    pass


class Queues(BaseModel):
    queues: list[Queue]
    next: str | None


class Label(BaseModel):
    label_id: int
    case_id: str
    annotator: str
    value: Any = Field(None, description="Several questions or runs have `value.NAME` instead.")
    note: str
    reasons: str | None
    status: Literal["standing", "revised", "taken back"]
    labelled_at: str
    shown_as_a: Literal["candidate", "baseline"] | None
    seconds: float | None
    from_boost: bool
    replaces: int | None
    uploaded_by: str | None
    upload_sha256: str | None


class Labels(BaseModel):
    labels: list[Label]
    next: str | None


class CaseToLabel(TypedDict):
    item: int
    id: str
    input: Any
    expected: Any
    answers: list[Any]
    contexts: Sequence[Sequence[Mapping[str, Any]]]
    steps: Sequence[Sequence[Mapping[str, Any]]]
    metadata: dict[str, Any]
    images: dict[str, str]
    judged: list[dict[str, Any]]


class NextWork(TypedDict):
    case: CaseToLabel | None
    done: bool
    stopped: Annotated[
        bool, Field(description="Whether a queue that runs until decided has stopped.")
    ]
    labelled: int
    rubric: str
    reasons: Annotated[Sequence[str], Field(description="Those that can be given with a fail.")]
    questions: list[dict[str, Any]]


class Work(RootModel[NextWork]):
    pass


class QuestionAgreement(BaseModel):
    question: str
    type: str
    level: str
    cases: int
    shared_cases: int
    labels: int
    alpha: Interval
    pair_agreement: Interval
    measures: dict[str, dict[str, Any]]
    pair_measure: str
    pairs: list[dict[str, Any]]
    reviewers: list[dict[str, Any]]
    prevalence: dict[str, float] | None
    note: str | None
    confusion: dict[str, Any] | None
    contested: list[dict[str, Any]]


class Agreement(BaseModel):
    id: int
    name: str
    project: str
    status: Literal["ready", "pending", "hidden"]
    questions: list[QuestionAgreement] | None
    reason: str | None = Field(None, description="Why it is hidden.")
    earlier: dict[str, Any] | None = Field(None, description="While pending: the last figures.")


class JudgeCheck(BaseModel):
    queue: int
    name: str
    run: str
    local: bool
    opened_at: datetime
    fresh: bool
    attempt: int | None
    round: int
    drawn: int
    labelled: int
    outcome: Outcome
    agreement: stats.Interval
    separation: stats.Interval
    tells_apart: bool
    bias: stats.Interval
    passes: stats.PassRates | None
    confusion: Confusion | None


class Judge(BaseModel):
    run: str
    criterion: str
    judge: str
    numeric: bool
    minimum_agreement: float
    status: Status
    sentence: str
    next_step: NextStep | None
    check: JudgeCheck | None
    checks: list[JudgeCheck]
    notes: list[str]


class Judges(RootModel[SideBySide]):
    pass


class RuleCounts(Counts):
    # Only where the sample has labels from earlier queues, or identical answers.
    carried: NotRequired[int]
    tied: NotRequired[int]


class Rule(BaseModel):
    id: str
    metric: str
    criterion: str
    asks: str
    decision: Decision
    reason: str
    sentence: str
    estimate: float | None
    lower: float | None
    upper: float | None
    unit: Unit
    confidence: float
    method: str
    counts: RuleCounts
    missing_fraction: float
    read_from: str
    sample: dict[str, Any] | None
    judge: dict[str, Any] | None
    notes: list[str]
    next_step: NextStep | None
    # For a rule with `where` or `each`, and one with `max_failures`.
    segment: dict[str, Any] | None
    failures: int | None


class Gate(BaseModel):
    run: str
    run_status: RunState
    decision: Decision | None
    exit_code: int
    sentence: str
    evidence: str
    rules: list[Rule]
    notices: list[Notice]
    baseline: str | None = Field(None, description="Only in a comparison.")
    record: dict[str, Any] | None = Field(None, description="Only if it is asked for.")


class RunDecision(BaseModel):
    run: str
    run_status: RunState
    decision: Decision | None
    sentence: str | None
    since: str | None = Field(description="When it was first found to be this decision.")
    hidden: str | None = Field(description="Why it has no rules, for someone who is blind to it.")
    rules: list[dict[str, Any]]
    notices: list[str]


class Overview(BaseModel):
    project: str
    has_policy: bool
    latest: str | None = Field(description="The newest complete run on this page.")
    runs: list[RunDecision]
    next: str | None
