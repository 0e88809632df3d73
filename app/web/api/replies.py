"""The shapes of the API's replies, as its description promises them. Replies may hold more."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, Field, RootModel
from typing_extensions import TypedDict

from secondread.app.models import RunState
from secondread.app.review.queue_description import QueueDescription
from secondread.app.runs.description import Counts, RunDescription
from secondread.stats import Decision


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
    note: str
    reasons: str | None
    status: Literal["standing", "revised", "taken back"]
    labelled_at: str
    shown_as_a: Literal["candidate", "baseline"] | None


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


class Interval(BaseModel):
    estimate: float | None
    lower: float | None
    upper: float | None
    confidence: float
    method: str
    reason: str | None


class QuestionAgreement(BaseModel):
    question: str
    level: str
    cases: int
    labels: int
    alpha: Interval
    pair_agreement: Interval
    measures: dict[str, dict[str, Any]]
    pairs: list[dict[str, Any]]
    confusion: dict[str, Any] | None
    contested: list[dict[str, Any]]


class Agreement(BaseModel):
    id: int
    status: Literal["ready", "pending", "hidden"]
    questions: list[QuestionAgreement] | None


class Judge(BaseModel):
    criterion: str
    judge: str
    status: str
    sentence: str
    checks: list[dict[str, Any]]


class JudgeVersion(BaseModel):
    judge: str
    run: str
    fresh: bool = Field(description="False if it may have been tuned on these labels.")
    labelled: int
    agreement: Interval
    fails_caught: Interval | None
    passes_kept: Interval | None
    against: str | None = Field(description="The run of the version that it is set against.")
    fixed: list[dict[str, Any]] | None
    broke: list[dict[str, Any]] | None


class Judges(BaseModel):
    criterion: str
    queue: int | None
    versions: list[JudgeVersion]


class RuleCounts(Counts):
    # Only where the sample has labels from earlier queues, or identical answers.
    carried: NotRequired[int]
    tied: NotRequired[int]


class Rule(Interval):
    id: str
    metric: str
    decision: Decision
    counts: RuleCounts
    sentence: str
    next_step: dict[str, Any] | None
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
    notices: list[dict[str, Any]]


class RunDecision(BaseModel):
    run: str
    run_status: RunState
    decision: Decision | None
    sentence: str | None
    since: str | None = Field(description="When it was first found to be this decision.")
    hidden: str | None = Field(description="Why it has no rules, for someone who is blind to it.")
    rules: list[dict[str, Any]]


class Overview(BaseModel):
    project: str
    has_policy: bool
    latest: str | None = Field(description="The newest complete run on this page.")
    runs: list[RunDecision]
    next: str | None
